/* row_parts.h: an input cut into consecutive parts, for threads to read at the same time.
 *
 * A plain file of JSON Lines is cut by offsets, and each thread reads its own range. Any other
 * input can be read only in order, so a thread reads its whole part when it takes it.
 *
 * Failure   An error in reading belongs to the part in which it happened, which is the last.
 * Threads   Any may take a part. A part serves one thread.
 * Memory    A part of a plain file holds a chunk. Any other holds 32 MiB.
 */
#pragma once
#include "cli/row_input.h"

typedef struct row_parts row_parts;

// A zeroed part is ready to be taken into, and keeps its memory from one taking to the next.
typedef struct {
    uint64_t number; // From 0, in the order of the input.
    status result;
    error err;

    // A range of a file.
    file *source;
    uint64_t offset;
    uint64_t end;
    json_chunker *chunker;

    // Or chunks that were read already.
    VEC(json_chunk) chunks;
    size_t chunk_count;
    size_t next_chunk;
} row_part;

// The input is at its start, and is read only through the parts from now on.
MUST_USE status row_parts_open(const filesystem *fs, row_input *input, size_t thread_count,
                               row_parts **out, error *err);
MUST_USE bool row_parts_take(row_parts *parts, row_part *out); // False when none is left.
void row_parts_close(row_parts **parts);

// As row_input_next, except that the chunks' first_line means nothing.
MUST_USE status row_part_next(row_part *part, json_chunk *chunk, bool *found, error *err);
void row_part_release(row_part *part);
