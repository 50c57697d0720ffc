/* chunker.h: cuts a file of JSON rows, of any size and form, into chunks of whole rows.
 *
 * Chunks can be shredded in any order and on any thread. UTF-16 with a BOM becomes UTF-8.
 *
 * Threads   One at a time.
 * Memory    What was written and not yet taken. A row may be JSON_MAX_ROW_BYTES long; a longer one
 *           comes out in pieces, as broken chunks.
 */
#pragma once
#include "base/buffer.h"

#define JSON_MAX_ROW_BYTES ((size_t)64 << 20)

typedef struct {
    buffer text; // The caller's to release. Reusing a chunk reuses its memory.
    uint64_t first_line;
    size_t newline_count;
    bool is_lines;      // JSON Lines: reading resumes after a broken line.
    bool starts_inside; // It starts within an array of rows, after one of its elements.
    bool ends_inside;   // The next chunk starts so.
    const char *broken; // If not null, the whole text is one bad row, for this reason.
} json_chunk;

typedef struct json_chunker json_chunker;

json_chunker *json_chunker_open(void);
json_chunker *json_chunker_open_lines(void); // For a part of a file that is JSON Lines in UTF-8.
void json_chunker_close(json_chunker **c);   // Clears *c and accepts a null one.

// Append the file's next bytes to this buffer, which is valid until the next json_chunker_next.
buffer *json_chunker_input(json_chunker *c);

// Takes all the whole rows that have arrived; with `at_end`, everything. Call it until it is false.
MUST_USE bool json_chunker_next(json_chunker *c, bool at_end, json_chunk *out);

// The start of the last line that opens an object right after another has closed, or 0. No valid
// value holds that sequence, so JSON Lines can be cut there without being scanned.
size_t json_find_line_between_objects(slice text);
