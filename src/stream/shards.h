/* shards.h: a stream's shards, their lineage, and resharding.
 *
 * Promise   The open shards cover every hash key once. Resharding happens at one position of the
 *           stream's log: all of a parent's records are before it, and all of its children's after.
 * Threads   Any. Puts, on every node, wait for the moment that resharding takes.
 */
#pragma once
#include "stream/numbering.h"

#define NO_SHARD UINT32_MAX

enum { STREAM_MAX_OPEN_SHARDS = 10000, ON_DEMAND_FIRST_SHARDS = 4 };

typedef struct {
    uint128 first_hash;
    uint128 last_hash;
    uint32_t number;
    uint32_t parents[2]; // NO_SHARD where there is none.
    bool is_closed;
    uint64_t start; // Positions in the log.
    uint64_t end;   // If closed.
    int64_t created_ms;
    int64_t closed_ms; // If closed.
} shard;

typedef VEC(shard) shard_vec;

typedef enum {
    SHARDS_FROM_TIME, // Those that were open at the time, and all later ones.
    SHARDS_AT_TIME,   // Those that were open at the time.
    SHARDS_OPEN,
} shard_filter;

// In order of number, in `mem`. A time before the retention period stands for its start.
void stream_list_shards(stream *s, shard_filter filter, int64_t time_ms, arena *mem,
                        shard_vec *out);
void stream_list_children(stream *s, uint32_t parent, arena *mem, shard_vec *out);
size_t stream_count_open_shards(stream *s);

// ST_NOT_FOUND if the id is not one of the stream's shards.
MUST_USE status stream_find_shard(stream *s, const char *id, shard *out, error *err);

// What is said of a missing shard, whether or not its stream exists.
MUST_USE status shard_not_found(const char *id, const char *stream_name, const char *account,
                                error *err);

MUST_USE status stream_split(stream *s, const char *id, uint128 new_first_hash, error *err);
MUST_USE status stream_merge(stream *s, const char *id, const char *adjacent_id, error *err);

// Splits and merges until there are `count` shards of equal width.
MUST_USE status stream_rescale(stream *s, int64_t count, error *err);
