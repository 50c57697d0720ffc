#include "table/chunk_spool.h"

#include "format/json/scan.h"

// Comes before each chunk's text. It never leaves this process, so its pointers hold.
typedef struct {
    const char *source;
    json_chunk chunk;
} entry;

static status append_to_scratch(chunk_spool *s, slice bytes, error *err) {
    if (!s->scratch)
        TRY(runtime_scratch_file(s->rt, &s->scratch, err));
    TRY(file_write(s->scratch, s->scratch_bytes, bytes, err));
    s->scratch_bytes += bytes.len;
    return OK;
}

status chunk_spool_add(chunk_spool *s, const char *source, const json_chunk *chunk, error *err) {
    entry head = {source, *chunk};
    if (s->scratch || s->held.len + chunk->text.len > SPOOL_MEMORY_BYTES) {
        TRY(append_to_scratch(s, slice_of(&head, sizeof head), err));
        return append_to_scratch(s, buffer_view(&chunk->text), err);
    }
    buffer_append(&s->held, slice_of(&head, sizeof head));
    buffer_append(&s->held, buffer_view(&chunk->text));
    return OK;
}

static status take(chunk_spool *s, uint64_t *offset, size_t count, buffer *out, error *err) {
    uint64_t start = *offset;
    *offset += count;
    out->len = 0;
    if (*offset > s->held.len)
        return file_read(s->scratch, start - s->held.len, count, out, err);
    buffer_append(out, slice_of(s->held.ptr + start, count));
    return OK;
}

status chunk_spool_read(chunk_spool *s, uint64_t *offset, const char **source, json_chunk *chunk,
                        error *err) {
    entry head;
    TRY(take(s, offset, sizeof head, &chunk->text, err));
    memcpy(&head, chunk->text.ptr, sizeof head);
    TRY(take(s, offset, head.chunk.text.len, &chunk->text, err));
    json_terminate(&chunk->text);
    head.chunk.text = chunk->text;
    *chunk = head.chunk;
    *source = head.source;
    return OK;
}

void chunk_spool_truncate(chunk_spool *s, uint64_t size) {
    s->held.len = MIN(s->held.len, size);
    s->scratch_bytes = size - s->held.len;
    if (s->scratch_bytes == 0)
        file_close(&s->scratch);
}

void chunk_spool_clear(chunk_spool *s) {
    buffer_release(&s->held);
    file_close(&s->scratch);
    s->scratch_bytes = 0;
}
