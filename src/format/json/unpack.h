/* unpack.h: the JSON texts inside a record, which may be a KPL aggregate, compressed, or both.
 *
 * Threads   An unpacker serves one thread at a time.
 * Memory    It keeps its buffers between records, unless they have grown large.
 */
#pragma once
#include "base/compress.h"

#define RECORD_MAX_UNPACKED_BYTES ((size_t)64 << 20)
#define LARGE_TEXT_BYTES ((size_t)2 << 20)

// A zeroed record_unpacker is ready.
typedef struct {
    // May be null. Asked before a text grows past LARGE_TEXT_BYTES. If it says no, the record is
    // reported as damaged, so whoever said no must drop the outcome and try again later.
    bool (*before_large)(void *context);
    void *context;

    compressor codecs;
    buffer aggregate;
    buffer text;
    slice_vec parts;
} record_unpacker;

typedef struct {
    void (*text)(void *context, slice terminated);
    void (*damage)(void *context, slice packed, const char *detail); // May be null.
    void *context;
} payload_visitor;

void record_unpack(record_unpacker *u, slice record, const payload_visitor *visit);

// Each replaces u->text with one payload. Failures are those of decompress_append, and
// ST_THROTTLED if before_large says no.
MUST_USE status record_unpacker_copy(record_unpacker *u, slice payload, error *err);
MUST_USE status record_unpacker_decompress(record_unpacker *u, codec format, slice payload,
                                           size_t max_bytes, error *err);
void record_unpacker_release(record_unpacker *u);

bool kpl_is_aggregate(slice record); // By its magic number.

// Replaces the contents of `parts`, which is on the heap, with slices of the aggregate.
// ST_CORRUPT if it is damaged.
MUST_USE status kpl_split(slice aggregate, slice_vec *parts, error *err);
