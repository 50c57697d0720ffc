/* describe.h: streams and shards as Kinesis shows them, and the rules of their settings. */
#pragma once
#include "api/kinesis/common.h"
#include "stream/shards.h"

// clang-format off
#define MODE_RULE(...) {"StreamModeDetails", SHAPE_STRUCT, .members = mode_members, __VA_ARGS__}
#define WARM_THROUGHPUT_RULE(...) {"WarmThroughputMiBps", SHAPE_INT, __VA_ARGS__}
#define RECORD_SIZE_RULE(...) \
    {"MaxRecordSizeInKiB", SHAPE_INT, .min = RECORD_DEFAULT_KIB, .max = RECORD_MAX_KIB, __VA_ARGS__}
#define DISTRIBUTION_RULE(...) \
    {"RecordDistributionStrategy", SHAPE_STRING, .choices = TEXTS("AUTO", "USER_PARTITION_KEY"), \
     __VA_ARGS__}
// clang-format on

extern const shape mode_members[];

// Overwrites those of the four settings above that the input has.
void read_settings(const json_t *input, stream_settings *settings);

void show_names(json_t *into, const stream_identity *identity);
void show_warm_throughput(json_t *into, stream *s);

// New references.
json_t *shard_metrics_document(uint32_t enabled);
json_t *child_shard_document(const shard *shown);

// Sets "Shards" to a page of those whose ids follow `after`, which may be null. True if more
// remain.
bool show_shards(json_t *into, const stream *s, const shard_vec *shards, const char *after,
                 size_t limit);
