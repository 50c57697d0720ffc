#include "format/parquet/window.h"

#include "base/bytes.h"

static bool holds(const file_window *w, uint64_t offset, size_t count) {
    return w->bytes.ptr && offset >= w->offset && offset + count <= w->offset + w->bytes.len;
}

static status slide(file_window *w, uint64_t offset, uint64_t end, error *err) {
    if (holds(w, offset, 0))
        buffer_consume(&w->bytes, offset - w->offset);
    else
        w->bytes.len = 0;
    w->offset = offset;
    uint64_t held_end = offset + w->bytes.len;
    buffer_reserve(&w->bytes, end - held_end);
    return source_read(w->source, held_end, end - held_end, &w->bytes, err);
}

status window_view(file_window *w, uint64_t offset, size_t count, uint64_t ahead_end, slice *out,
                   error *err) {
    uint64_t size = w->source->size_bytes;
    if (offset > size || count > size - offset)
        return fail(err, ST_CORRUPT, "it refers to bytes past its end");
    const file_window *holder = w->shared && holds(w->shared, offset, count) ? w->shared : w;
    if (!holds(holder, offset, count))
        TRY(slide(w, offset, MAX(offset + count, MIN(ahead_end, size)), err));
    *out = slice_of(holder->bytes.ptr + (offset - holder->offset), count);
    return OK;
}
