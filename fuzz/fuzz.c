#include "fuzz.h"

#include "base/digest.h"
#include "store/log/segment.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED(arena_release) arena mem = {0};
    error err;
    err.text[0] = '\0';
    if (failed(fuzz_one(slice_of(data, size), &mem, &err)))
        INVARIANT(err.text[0] != '\0'); // Every refusal names its cause.
    return 0;
}

uint8_t fuzz_take_byte(slice *input) {
    uint8_t first = input->len ? input->ptr[0] : 0;
    *input = slice_drop(*input, 1);
    return first;
}

const char *fuzz_take_text(slice *input, arena *mem) {
    return arena_text(mem, slice_cut(input, '\0'));
}

static void release_exchange(void *exchange) {
    arena_release(&((http_exchange *)exchange)->mem);
}

http_exchange *fuzz_request(slice input, arena *mem) {
    http_exchange *x = ARENA_NEW(mem, http_exchange);
    arena_defer(mem, release_exchange, x);
    slice line = slice_cut(&input, '\n');
    x->method = arena_text(mem, slice_cut(&line, ' '));
    x->path = arena_text(mem, slice_cut(&line, '?'));
    x->query = arena_text(mem, line);
    while ((line = slice_cut(&input, '\n')).len) {
        const char *name = arena_text(mem, slice_cut(&line, ':'));
        VEC_PUSH_IN(&x->mem, &x->headers, (http_pair){name, arena_text(mem, line)});
    }
    buffer body = {0};
    buffer_reserve(&body, input.len);
    buffer_append(&body, input);
    x->body = arena_adopt(mem, &body);
    return x;
}

void fuzz_mend_batches(buffer *batches, size_t start, uint64_t salt, uint64_t offset) {
    for (size_t at = start; at + BATCH_HEADER_BYTES <= batches->len;) {
        cursor c = cursor_over(slice_drop(buffer_view(batches), at + 8));
        batch_header header = {0};
        header.body_bytes = cursor_le32(&c);
        header.count = cursor_le32(&c);
        header.first_position = cursor_le64(&c);
        header.previous_end = cursor_le64(&c);
        header.synced_bytes = cursor_le64(&c);
        header.arrival_ms = (int64_t)cursor_le64(&c);
        header.shard_mask = cursor_le64(&c);
        bool stays_broken = cursor_le64(&c) >> 32 == UINT32_MAX;
        header.body_checksum = crc32c_add(0, slice_take(c.rest, header.body_bytes));
        if (!stays_broken)
            batch_header_encode(&header, salt, offset + at, batches->ptr + at);
        at += batch_bytes(&header);
    }
}
