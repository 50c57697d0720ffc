/* source.h: the Channel source interface: an ordered, sharded log that a channel reads.
 *
 * Promise   A reader yields every record after its start exactly once, each shard in order, and a
 *           child shard only after its parents' ends. It yields only records that are durable.
 * Positions A place in a source is a JSON object of shard id to text, to be stored as it is. It
 *           lists the shards in progress there: the source knows from lineage which others are
 *           finished and which are still to come. Only the source can compare two places.
 *           An outside log (outside/outside.h) adds one member that identifies it.
 * Failure   ST_CONFLICT, of kind "PositionBeyondLog": the place is not in this log, as after the
 *           restore of a backup. ST_CONFLICT, of kind "PositionTrimmed": records after it are gone.
 *           ST_INVALID: the place is malformed or another source's. ST_CORRUPT names the damage.
 * Threads   Any for a source; one at a time for a reader, which must be closed before its source.
 */
#pragma once
#include "base/calendar.h"
#include "base/document.h"
#include "base/vec.h"

typedef struct channel_source channel_source;
typedef struct source_reader source_reader;

#define SOURCE_OLDEST INT64_MIN
#define SOURCE_LATEST INT64_MAX

// Takes "oldest", "latest" or an RFC 3339 time, for source_place_at.
MUST_USE static inline bool source_time_parse(const char *text, int64_t *time_ms) {
    *time_ms = text_equal(text, "oldest") ? SOURCE_OLDEST : SOURCE_LATEST;
    return text_equal(text, "oldest") || text_equal(text, "latest") ||
           time_from_text(slice_text(text), TIME_RFC3339, time_ms);
}

typedef struct {
    const char *id;
    const char *parents[2]; // Null where there is none.
    bool has_ended;         // It takes no more records.
} source_shard;

typedef VEC(source_shard) source_shards;

typedef struct {
    slice data; // Padded (buffer.h).
    slice key;  // The partition key; may be empty.
    int64_t arrival_ms;
    uint64_t position; // These two mean something only to source_label.
    uint32_t shard;
} source_record;

// The reader's memory, good until its next read.
typedef struct {
    const source_record *items;
    size_t len;
    bool has_moved; // The place is worth storing, even if the run has no records.
} source_run;

typedef VEC(const json_t *) source_places;

// How users know a record.
typedef struct {
    char shard_id[64];
    char sequence_number[132];
} record_label;

typedef struct {
    status (*list_shards)(channel_source *s, arena *mem, source_shards *out, error *err);
    status (*place_at)(channel_source *s, int64_t time_ms, arena *mem, json_t **out, error *err);
    status (*has_reached)(channel_source *s, const json_t *place, const json_t *goal, bool *out,
                          error *err);
    status (*oldest_unread)(channel_source *s, const json_t *place, int64_t *arrival_ms,
                            error *err);
    status (*pass_gaps)(channel_source *s, const json_t *place, arena *mem, json_t **out,
                        error *err);
    status (*release)(channel_source *s, const json_t *place, error *err);
    void (*watch)(channel_source *s, void (*wake)(void *context), void *context);
    void (*close)(channel_source *s);

    status (*open_reader)(channel_source *s, const json_t *place, source_reader **out, error *err);
    status (*read)(source_reader *r, size_t max_bytes, source_run *out, error *err);
    json_t *(*tell)(source_reader *r, arena *mem);
    record_label (*label)(source_reader *r, const source_record *record);
    void (*close_reader)(source_reader *r);

    // Both or neither may be null.
    status (*divide)(channel_source *s, const json_t *place, size_t step_bytes, size_t max_count,
                     arena *mem, source_places *out, error *err);
    status (*stop_at)(source_reader *r, const json_t *place, error *err);
} source_methods;

// A backend's own structs begin with these.
struct channel_source {
    const source_methods *methods;
};

struct source_reader {
    const source_methods *methods;
};

MUST_USE static inline status source_list_shards(channel_source *s, arena *mem, source_shards *out,
                                                 error *err) {
    return s->methods->list_shards(s, mem, out, err);
}

// The place before the first retained record that arrived at or after `time_ms`. SOURCE_LATEST
// gives the current end, which is past every record that has been acknowledged.
MUST_USE static inline status source_place_at(channel_source *s, int64_t time_ms, arena *mem,
                                              json_t **out, error *err) {
    return s->methods->place_at(s, time_ms, mem, out, err);
}

// Whether every record before `goal` is also before `place`.
MUST_USE static inline status source_has_reached(channel_source *s, const json_t *place,
                                                 const json_t *goal, bool *out, error *err) {
    return s->methods->has_reached(s, place, goal, out, err);
}

// When the oldest record after `place` arrived, or SOURCE_LATEST if there is none.
MUST_USE static inline status source_oldest_unread(channel_source *s, const json_t *place,
                                                   int64_t *arrival_ms, error *err) {
    return s->methods->oldest_unread(s, place, arrival_ms, err);
}

// Appends the places that lie about one step after `place`, two steps, and so on, without reading
// the records. None if the source cannot tell. A reader that stops at one tells that very place.
MUST_USE static inline status source_divide(channel_source *s, const json_t *place,
                                            size_t step_bytes, size_t max_count, arena *mem,
                                            source_places *out, error *err) {
    if (!s->methods->divide)
        return OK;
    return s->methods->divide(s, place, step_bytes, max_count, mem, out, err);
}

// For a place that is "PositionTrimmed": the nearest one after it that is not.
MUST_USE static inline status source_pass_gaps(channel_source *s, const json_t *place, arena *mem,
                                               json_t **out, error *err) {
    return s->methods->pass_gaps(s, place, mem, out, err);
}

// Says that all before `place` has been delivered for good, so that retention may drop it. Cheap.
// Call it after opening, too: until then the source keeps everything.
MUST_USE static inline status source_release(channel_source *s, const json_t *place, error *err) {
    return s->methods->release(s, place, err);
}

// Calls `wake`, on any thread, whenever there may be new records, until the source is closed. It
// runs under a lock: it must be quick, and must not call the source. Set at most once.
static inline void source_watch(channel_source *s, void (*wake)(void *context), void *context) {
    s->methods->watch(s, wake, context);
}

static inline void source_close(channel_source **s) {
    if (*s)
        (*s)->methods->close(*s);
    *s = NULL;
}

MUST_USE static inline status source_open_reader(channel_source *s, const json_t *place,
                                                 source_reader **out, error *err) {
    return s->methods->open_reader(s, place, out, err);
}

// The next records of all shards, without waiting for new ones. None means that the reader has
// caught up, or has been at a slow log for long enough. A run holds at most `max_bytes`, or else
// the records of one put, which are at most about 10 MiB. A failed read does not move the reader.
MUST_USE static inline status source_read_run(source_reader *r, size_t max_bytes, source_run *out,
                                              error *err) {
    return r->methods->read(r, max_bytes, out, err);
}

// The reader will go no further than this place, which is from source_divide.
MUST_USE static inline status source_stop_at(source_reader *r, const json_t *place, error *err) {
    return r->methods->stop_at(r, place, err);
}

// The place after the last run, in `mem`.
static inline json_t *source_tell(source_reader *r, arena *mem) {
    return r->methods->tell(r, mem);
}

// For a record of the last run.
static inline record_label source_label(source_reader *r, const source_record *record) {
    return r->methods->label(r, record);
}

static inline void source_close_reader(source_reader **r) {
    if (*r)
        (*r)->methods->close_reader(*r);
    *r = NULL;
}
