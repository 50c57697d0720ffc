/* gsr.h: records that the Glue Schema Registry's serializers made.
 *
 *     0x03 | 0x00, or 0x05 for zlib | the schema version's UUID, 16 bytes | the JSON text
 *
 * Threads   One at a time.
 */
#pragma once
#include "base/map.h"
#include "delivery/delivery.h"
#include "format/json/unpack.h"

// Start with the first three members set.
typedef struct {
    const delivery_dependencies *uses;
    const channel *channel;
    record_unpacker unpacker;
    map known_versions; // A set of UUIDs of the channel's schema.
} gsr_decoder;

bool gsr_has_header(slice record); // By its first byte, which no JSON text starts with.

// *payload lasts until the next call. ST_INVALID is the record's fault: of kind "InvalidSchema" for
// its header, and of none for its compression. Any other failure is not.
MUST_USE status gsr_decode(gsr_decoder *d, slice record, slice *payload, error *err);
void gsr_decoder_release(gsr_decoder *d);
