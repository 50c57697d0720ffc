/* stream.h: a session with a Kinesis stream. docs/formats/channels.md has the form of its places.
 *
 * Kinesis does not say when it has trimmed records that were never read. So each mark carries the
 * time up to which its shard was read, and a mark that is older than the retention is a gap.
 */
#pragma once
#include "base/map.h"
#include "stream/outside/kinesis/shard_cursor.h"

typedef struct {
    channel_source base;
    arena mem;
    kinesis_client client;
    const clock_source *clock;
    map cursors; // By shard id.
    size_t next_to_peek;

    arena description_mem;
    stream_description description;
    const char *identity;
    int64_t described_ms; // Monotonic.
} kinesis_stream;

typedef struct {
    const char *id;
    shard_mark mark;
    bool has_mark;        // Otherwise it is still to come.
    shard_cursor *cursor; // At the mark. Null unless it is being read: its parents have ended.
} surveyed_shard;

// A place, beside the stream's shards.
typedef struct {
    arena *mem;
    VEC(surveyed_shard *) shards;
    map by_id;
    int64_t oldest_mark_ms;
} stream_survey;

MUST_USE status kinesis_describe_again(kinesis_stream *s, error *err);
MUST_USE status kinesis_check_is_ours(const kinesis_stream *s, const json_t *place, error *err);

// By the last description. Fails, as in source.h, if the place is not in the stream.
MUST_USE status kinesis_survey(kinesis_stream *s, const json_t *place, arena *mem,
                               stream_survey **out, error *err);
// Gives a cursor to each shard that has become ready, and takes it from those that have ended.
void kinesis_follow_lineage(kinesis_stream *s, stream_survey *survey);
json_t *kinesis_place_of(const kinesis_stream *s, const stream_survey *survey, arena *mem);

// Whether a later time for this mark should be stored now, lest an idle shard pass for trimmed.
bool kinesis_mark_is_stale(const kinesis_stream *s, const shard_mark *mark, int64_t later_ms);

// The reader's methods.
MUST_USE status kinesis_open_reader(channel_source *base, const json_t *place, source_reader **out,
                                    error *err);
MUST_USE status kinesis_read(source_reader *base, size_t max_bytes, source_run *out, error *err);
json_t *kinesis_tell(source_reader *base, arena *mem);
record_label kinesis_label(source_reader *base, const source_record *record);
void kinesis_close_reader(source_reader *base);
