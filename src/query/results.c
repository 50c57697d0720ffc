#include "query/results.h"

#include "base/bytes.h"

enum { PIECE_BYTES = 64 << 10 };

void csv_append_quoted(buffer *out, slice value) {
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < value.len; i++) {
        if (value.ptr[i] == '"')
            buffer_append_byte(out, '"');
        buffer_append_byte(out, value.ptr[i]);
    }
    buffer_append_byte(out, '"');
}

static status read_more(result_reader *r, error *err) {
    buffer_consume(&r->window, r->used_bytes);
    r->used_bytes = 0;
    uint64_t next = r->offset + r->window.len;
    if (r->window.len > RESULT_ROW_MAX_BYTES)
        return fail(err, ST_LIMIT, "a row is longer than the limit of 8 MiB: read %s instead",
                    r->source->name);
    if (next >= r->source->size_bytes)
        return fail(err, ST_INVALID, "%s ends in the middle of a row", r->source->name);
    return source_read(r->source, next, MIN(PIECE_BYTES, r->source->size_bytes - next), &r->window,
                       err);
}

static status take_line(result_reader *r, slice *out, error *err) {
    bool is_quoted = false;
    for (size_t length = 0;; length++) {
        if (r->used_bytes + length == r->window.len)
            TRY(read_more(r, err));
        uint8_t c = r->window.ptr[r->used_bytes + length];
        is_quoted ^= r->is_csv && c == '"';
        if (c == '\n' && !is_quoted) {
            *out = slice_of(r->window.ptr + r->used_bytes, length);
            r->used_bytes += length + 1;
            r->offset += length + 1;
            return OK;
        }
    }
}

static slice take_csv_value(slice *line, arena *mem) {
    if (!slice_skip_prefix(line, SLICE("\"")))
        return (slice){0};
    SCOPED(buffer_release) buffer value = {0};
    buffer_append(&value, slice_cut(line, '"'));
    while (slice_skip_prefix(line, SLICE("\""))) {
        buffer_append_byte(&value, '"');
        buffer_append(&value, slice_cut(line, '"'));
    }
    return arena_copy(mem, buffer_view(&value));
}

static slice take_text_value(slice *line, arena *mem) {
    slice value = slice_take(*line, slice_find_byte(*line, '\t'));
    *line = slice_drop(*line, value.len);
    return arena_copy(mem, value);
}

status result_read_row(result_reader *r, arena *mem, slice_vec *values, error *err) {
    slice line;
    TRY(take_line(r, &line, err));
    do {
        VEC_PUSH_IN(mem, values,
                    r->is_csv ? take_csv_value(&line, mem) : take_text_value(&line, mem));
    } while (values->len < RESULT_MAX_COLUMNS &&
             slice_skip_prefix(&line, r->is_csv ? SLICE(",") : SLICE("\t")));
    if (line.len)
        return fail(err, ST_INVALID, "%s is no longer a query's result", r->source->name);
    return OK;
}

void result_reader_release(result_reader *r) {
    buffer_release(&r->window);
}
