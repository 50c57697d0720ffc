/* row_input.h: a file or pipe of JSON rows, read as chunks, for the commands that take one.
 *
 * A file compressed with gzip or zstd is unpacked as it is read. A terminal shows how far the
 * reading has come, until the input is closed.
 *
 * Failure   Errors name the input. What is wrong with its JSON is not an error here.
 * Threads   One at a time.
 */
#pragma once
#include "cli/command.h"
#include "format/json/chunker.h"

// Small enough that a chunk and its columns stay in the processor's cache.
enum { ROW_READ_BYTES = 256 << 10 };

typedef struct row_input row_input;

// The operands after the first, or "-" if there are none. Each is checked now, so that a mistyped
// name is found before any row is stored.
MUST_USE status row_input_paths(invocation *in, text_vec *out, error *err);

// The path "-" is standard input. With `will_rewind`, a pipe is kept in a scratch file as it comes.
MUST_USE status row_input_open(const runtime *rt, const char *path, bool will_rewind,
                               row_input **out, error *err);

// Waits for the next whole rows. *found is false at the end of the input.
MUST_USE status row_input_next(row_input *in, json_chunk *chunk, bool *found, error *err);

// The same, but gives up at a monotonic time. Then *found is false, and so is row_input_has_ended.
MUST_USE status row_input_next_before(row_input *in, int64_t deadline_ms, json_chunk *chunk,
                                      bool *found, error *err);
bool row_input_has_ended(const row_input *in);

// Starts again from the first row, once the input has been read to its end.
MUST_USE status row_input_rewind(row_input *in, error *err);

// For the bytes of its file that are read by other means. Any thread may call it.
void row_input_count_read(row_input *in, uint64_t bytes);

const char *row_input_path(const row_input *in); // Null unless it is a file that can seek.
const char *row_input_name(const row_input *in); // The path, or "standard input".
void row_input_close(row_input **in);            // Clears *in and accepts a null one.
