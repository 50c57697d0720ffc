#include "table/spill.h"

#include "base/cursor.h"
#include "base/memory.h"

#define WRITE_BYTES (256 * KIB)

static status write_out(spill *s, error *err) {
    if (!s->scratch)
        TRY(runtime_scratch_file(s->rt, &s->scratch, err));
    TRY(file_write(s->scratch, s->written_bytes, buffer_view(&s->unwritten), err));
    s->written_bytes += s->unwritten.len;
    s->unwritten.len = 0;
    return OK;
}

static void pack_buffer(buffer *out, const buffer *part) {
    buffer_append_varint(out, part->len);
    buffer_append(out, buffer_view(part));
}

static void unpack_buffer(cursor *c, buffer *part) {
    part->len = 0;
    buffer_append(part, cursor_bytes(c, cursor_varint(c)));
}

status spill_append(spill *s, spill_place *chain, const batch *rows, error *err) {
    buffer *out = &s->unwritten;
    size_t start = out->len;
    buffer_append(out, slice_of(chain, sizeof *chain));
    buffer_append_varint(out, rows->row_count);
    for (size_t i = 0; i < rows->schema->leaf_count; i++) {
        const column *c = &rows->columns[i];
        buffer_append_varint(out, c->entry_count);
        buffer_append_varint(out, c->value_count);
        pack_buffer(out, &c->def_levels);
        pack_buffer(out, &c->rep_levels);
        pack_buffer(out, &c->values);
        pack_buffer(out, &c->offsets);
    }
    *chain = (spill_place){s->written_bytes + start, out->len - start};
    return out->len >= WRITE_BYTES ? write_out(s, err) : OK;
}

// The first `count` bytes of a parked batch, which is wholly in the file or wholly out of it.
static status fetch(spill *s, spill_place place, size_t count, buffer *out, error *err) {
    if (place.offset < s->written_bytes)
        return file_read(s->scratch, place.offset, count, out, err);
    slice rest = slice_drop(buffer_view(&s->unwritten), place.offset - s->written_bytes);
    buffer_append(out, slice_take(rest, count));
    return OK;
}

status spill_trace(spill *s, spill_place chain, spill_place_vec *places, error *err) {
    SCOPED(buffer_release) buffer link = {0};
    while (chain.size_bytes) {
        VEC_PUSH(places, chain);
        link.len = 0;
        TRY(fetch(s, chain, sizeof chain, &link, err));
        INVARIANT(link.len == sizeof chain);
        memcpy(&chain, link.ptr, sizeof chain);
    }
    return OK;
}

status spill_read(spill *s, spill_place place, batch *into, error *err) {
    SCOPED(buffer_release) buffer bytes = {0};
    TRY(fetch(s, place, place.size_bytes, &bytes, err));
    cursor from = cursor_over(slice_drop(buffer_view(&bytes), sizeof place));
    into->row_count = cursor_varint(&from);
    for (size_t i = 0; i < into->schema->leaf_count; i++) {
        column *c = &into->columns[i];
        c->entry_count = cursor_varint(&from);
        c->value_count = cursor_varint(&from);
        unpack_buffer(&from, &c->def_levels);
        unpack_buffer(&from, &c->rep_levels);
        unpack_buffer(&from, &c->values);
        unpack_buffer(&from, &c->offsets);
    }
    if (from.failed || from.rest.len)
        return fail(err, ST_CORRUPT, "rows came back damaged from a scratch file");
    return OK;
}

void spill_release(spill *s) {
    file_close(&s->scratch);
    buffer_release(&s->unwritten);
}
