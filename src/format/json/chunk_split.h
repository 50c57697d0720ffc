/* chunk_split.h: cuts a chunk (chunker.h) in two between rows. It scans them, which is slow. */
#pragma once
#include "format/json/chunker.h"

// Moves to `head` the first rows of `chunk`, good and bad: at most `max_rows`, and none that ends
// after `max_bytes`. If that is all of them, `chunk` is left empty. Returns how many moved.
size_t json_chunk_split(json_chunk *chunk, size_t max_rows, size_t max_bytes, json_chunk *head);

// A chunk with no text can still have a bad row: the end of an array that was never closed.
static inline bool json_chunk_is_empty(const json_chunk *chunk) {
    return chunk->text.len == 0 && chunk->starts_inside == chunk->ends_inside;
}
