/* reads.h: what GetRecords and SubscribeToShard share. */
#pragma once
#include "api/kinesis/common.h"
#include "api/kinesis/wire.h"
#include "stream/read.h"

// clang-format off
#define START_TYPE_RULE(name) {name, SHAPE_STRING, .required = true, .choices = start_type_names}
// clang-format on

extern const char *const start_type_names[];

// Reads a starting position from members of `object`. Its time is always named "Timestamp".
MUST_USE status read_start(const json_t *object, const char *type_key, const char *sequence_key,
                           shard_start *out, error *err);

// Reserves memory for one page and its encoding. False if the server is short of it.
MUST_USE bool reserve_page(const api_call *call, int64_t wait_ms, reservation *out);

// Writes the members Records, MillisBehindLatest and, at the shard's end, ChildShards.
void write_page(wire *w, stream *s, uint32_t shard_number, const shard_page *page);

MUST_USE status subscribe_to_shard(api_call *call, error *err);
