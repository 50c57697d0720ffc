// Places in a Kinesis stream, and which of its shards may be read from one.
#include "base/bytes.h"
#include "stream/outside/kinesis/stream.h"

enum { REFRESHES_PER_RETENTION = 24 };

static void release_map(void *object) {
    map_release(object);
}

static surveyed_shard *find(const stream_survey *survey, const char *id) {
    return id ? map_get(&survey->by_id, slice_text(id)) : NULL;
}

static surveyed_shard *find_or_add(stream_survey *survey, const char *id) {
    surveyed_shard *shard = find(survey, id);
    if (shard)
        return shard;
    shard = ARENA_NEW(survey->mem, surveyed_shard);
    shard->id = arena_copy_text(survey->mem, id);
    map_put(&survey->by_id, slice_text(id), shard);
    VEC_PUSH_IN(survey->mem, &survey->shards, shard);
    return shard;
}

static void add_listed_shards(const kinesis_stream *s, stream_survey *survey) {
    VEC_EACH (listed, &s->description.shards)
        find_or_add(survey, listed->id);
}

static int64_t horizon_ms(const kinesis_stream *s) {
    return clock_now_ms(s->clock) - s->description.retention_ms;
}

static status trimmed(const kinesis_stream *s, const char *shard_id, error *err) {
    return fail_as(err, ST_CONFLICT, "PositionTrimmed",
                   "The channel's position in %s of %s is older than the stream's retention of %d "
                   "hours, so records may have been trimmed before they were delivered.",
                   shard_id, s->client.arn, (int)(s->description.retention_ms / HOUR_MS));
}

status kinesis_check_is_ours(const kinesis_stream *s, const json_t *place, error *err) {
    if (text_equal(doc_text(place, PLACE_LOG), s->identity) && json_object_size(place) > 1)
        return OK;
    return fail(err, ST_INVALID,
                "The stored positions did not come from the stream that is now %s: it was deleted "
                "and made again.",
                s->client.arn);
}

// The mark of a shard that has expired is dropped, if it was read to its end.
static status add_mark(const kinesis_stream *s, stream_survey *survey, const char *id, slice text,
                       error *err) {
    shard_mark mark;
    if (!shard_mark_parse(text, &mark))
        return fail(err, ST_INVALID, "The stored position in %s is malformed.", id);
    survey->oldest_mark_ms = MIN(survey->oldest_mark_ms, mark.read_to_ms);
    bool is_listed = find(survey, id) != NULL;
    if (!is_listed && !mark.has_ended)
        return fail_as(err, ST_CONFLICT, "PositionTrimmed",
                       "%s of %s expired before it was read to its end, so records may have been "
                       "trimmed before they were delivered.",
                       id, s->client.arn);
    if (is_listed || mark.read_to_ms >= horizon_ms(s)) {
        surveyed_shard *shard = find_or_add(survey, id);
        shard->mark = mark;
        shard->has_mark = true;
    }
    return OK;
}

static shard_cursor *cursor_at(kinesis_stream *s, const surveyed_shard *shard) {
    shard_cursor *c = map_get(&s->cursors, slice_text(shard->id));
    if (!c) {
        c = shard_cursor_open(&s->client, s->clock, shard->id);
        map_put(&s->cursors, slice_text(shard->id), c);
    }
    shard_cursor_move_to(c, &shard->mark);
    return c;
}

// *ended_ms is the time up to which they were read.
static bool parents_have_ended(const stream_survey *survey, const source_shard *listed,
                               int64_t *ended_ms) {
    *ended_ms = survey->oldest_mark_ms;
    for (size_t i = 0; i < COUNT_OF(listed->parents); i++) {
        const surveyed_shard *parent = find(survey, listed->parents[i]);
        if (parent && !parent->mark.has_ended)
            return false;
        if (parent)
            *ended_ms = MAX(*ended_ms, parent->mark.read_to_ms);
    }
    return true;
}

void kinesis_follow_lineage(kinesis_stream *s, stream_survey *survey) {
    add_listed_shards(s, survey);
    VEC_EACH (listed, &s->description.shards) {
        surveyed_shard *shard = find(survey, listed->id);
        int64_t ended_ms;
        if (shard->mark.has_ended) {
            shard_cursor *spent = map_remove(&s->cursors, slice_text(shard->id));
            if (spent)
                shard_cursor_close(spent);
            shard->cursor = NULL;
        } else if (!shard->cursor && parents_have_ended(survey, listed, &ended_ms)) {
            if (!shard->has_mark)
                shard->mark.read_to_ms = ended_ms;
            shard->has_mark = true;
            shard->cursor = cursor_at(s, shard);
        }
    }
}

static status check_is_retained(const kinesis_stream *s, shard_cursor *c, error *err) {
    bool is_retained = c->at.read_to_ms >= horizon_ms(s);
    if (!is_retained)
        TRY(shard_cursor_last_is_retained(c, &is_retained, err));
    return is_retained ? OK : trimmed(s, c->shard_id, err);
}

status kinesis_survey(kinesis_stream *s, const json_t *place, arena *mem, stream_survey **out,
                      error *err) {
    TRY(kinesis_check_is_ours(s, place, err));
    stream_survey *survey = *out = ARENA_NEW(mem, stream_survey);
    *survey = (stream_survey){mem, .oldest_mark_ms = INT64_MAX};
    arena_defer(mem, release_map, &survey->by_id);
    add_listed_shards(s, survey);
    const char *id;
    json_t *value;
    json_object_foreach ((json_t *)place, id, value) {
        if (!text_equal(id, PLACE_LOG))
            TRY(add_mark(s, survey, id, slice_text(json_string_value(value)), err));
    }
    kinesis_follow_lineage(s, survey);
    VEC_EACH (each, &survey->shards) {
        if ((*each)->cursor)
            TRY(check_is_retained(s, (*each)->cursor, err));
    }
    return OK;
}

json_t *kinesis_place_of(const kinesis_stream *s, const stream_survey *survey, arena *mem) {
    json_t *place = doc_keep(mem, json_object());
    doc_set_text(place, PLACE_LOG, s->identity);
    VEC_EACH (each, &survey->shards) {
        if ((*each)->has_mark)
            doc_set_text(place, (*each)->id, shard_mark_text(&(*each)->mark, mem));
    }
    return place;
}

bool kinesis_mark_is_stale(const kinesis_stream *s, const shard_mark *mark, int64_t later_ms) {
    return later_ms - mark->read_to_ms > s->description.retention_ms / REFRESHES_PER_RETENTION;
}
