/* results.h: reading a stored result back, a row at a time.
 *
 * A SELECT's result is Athena's CSV: every value in quotes, and nothing at all for NULL. Any other
 * is lines with tabs between the values.
 *
 * Memory    A reader holds one row and up to 64 KiB more.
 */
#pragma once
#include "base/stream_io.h"

enum { RESULT_ROW_MAX_BYTES = 8 << 20, RESULT_MAX_COLUMNS = 10000 };

typedef struct {
    const byte_source *source;
    bool is_csv;
    uint64_t offset; // Of the next row. Set it before the first call.

    buffer window;
    size_t used_bytes;
} result_reader;

static inline bool result_has_more(const result_reader *r) {
    return r->offset < r->source->size_bytes;
}

// Appends the next row's values, in `mem`. NULL is a slice with a null pointer.
MUST_USE status result_read_row(result_reader *r, arena *mem, slice_vec *values, error *err);
void result_reader_release(result_reader *r);

void csv_append_quoted(buffer *out, slice value);
