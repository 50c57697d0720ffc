/* bad_rows.h: what a command does with the rows that the shredder rejects.
 *
 * With --bad-rows each becomes a line of JSON (docs/records.md). Without it, the first is an error.
 */
#pragma once
#include "base/stream_io.h"
#include "format/json/shredder.h"

// Collects rejections until they are drained. Set the first two members and zero the rest.
typedef struct {
    const char *input_name;
    bool are_kept;
    buffer pending; // For each row, its line number and then the rest of its text, with a length.
    uint64_t count;
} bad_rows;

void bad_rows_add(bad_rows *rows, const rejection *bad);

static inline bool bad_rows_are_fatal(const bad_rows *rows) {
    return !rows->are_kept && rows->count > 0;
}

// Writes what is pending to `to`, adding `lines_before` to the line numbers. If the rows are not
// kept, any is ST_INVALID.
MUST_USE status bad_rows_drain(bad_rows *rows, uint64_t lines_before, const byte_sink *to,
                               error *err);
void bad_rows_release(bad_rows *rows);
