/* fuzz.h: what the libFuzzer targets share. docs/fuzzing.md lists them.
 *
 * A target is one file in fuzz/targets/ that defines fuzz_one. It may refuse any input, but it must
 * not crash, leak, hang, allocate without bound or break one of its own INVARIANTs.
 */
#pragma once
#include "base/document.h"
#include "format/json/shredder.h"
#include "net/http/exchange.h"

// `input` is not padded. `mem` is released afterwards.
MUST_USE status fuzz_one(slice input, arena *mem, error *err);

uint8_t fuzz_take_byte(slice *input); // 0 if none is left.

// Removes and returns the text before the next NUL, which is how an input holds several parts.
const char *fuzz_take_text(slice *input, arena *mem);

// Reads "METHOD PATH?QUERY", then "name:value" lines up to an empty one. The rest is the body.
http_exchange *fuzz_request(slice input, arena *mem);

// Mends the checksums of a log's batches from `start` on, for a buffer that lies at `offset` in its
// segment or chunk. A header whose own checksum is all ones stays torn or damaged.
void fuzz_mend_batches(buffer *batches, size_t start, uint64_t salt, uint64_t offset);

// Shreds `text` as a record or as a file. The good rows must survive a trip through Parquet.
MUST_USE status fuzz_shred(const schema *s, const shred_options *options, slice text, bool as_file,
                           error *err);
