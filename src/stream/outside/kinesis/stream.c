#include "stream/outside/kinesis/stream.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <inttypes.h>

enum {
    PEEK_REST_MS = 600, // On top of a cursor's own: an idle shard is read about once a second.
    PEEKING_MS = 1000,  // For all shards together, so that a delivery need not wait for long.
    DESCRIPTION_LIFE_MS = 60000,
    CLOCK_SKEW_MS = 60000,
};

status kinesis_describe_again(kinesis_stream *s, error *err) {
    SCOPED(arena_release) arena mem = {0};
    stream_description found;
    TRY(kinesis_describe(&s->client, &mem, &found, err));
    s->description = found;
    s->identity = arena_format(&mem, "%s %" PRId64, s->client.arn, found.created_ms);
    s->described_ms = monotonic_ms();
    arena old = s->description_mem;
    s->description_mem = mem;
    mem = old;
    return OK;
}

static status list_shards(channel_source *base, arena *mem, source_shards *out, error *err) {
    stream_description found;
    TRY(kinesis_describe(&((kinesis_stream *)base)->client, mem, &found, err));
    *out = found.shards;
    return OK;
}

// No call gives a shard's last sequence number, so even the end is a time.
static status place_at(channel_source *base, int64_t time_ms, arena *mem, json_t **out,
                       error *err) {
    kinesis_stream *s = (kinesis_stream *)base;
    int64_t now_ms = clock_now_ms(s->clock);
    TRY(kinesis_describe_again(s, err));
    shard_mark mark = {.since_ms = MAX(MIN(time_ms, now_ms), 0), .read_to_ms = now_ms};
    *out = doc_keep(mem, json_object());
    doc_set_text(*out, PLACE_LOG, s->identity);
    VEC_EACH (shard, &s->description.shards)
        doc_set_text(*out, shard->id, shard_mark_text(&mark, mem));
    return OK;
}

static bool shard_has_reached(const kinesis_stream *s, const char *id, const shard_mark *have,
                              const shard_mark *want) {
    if (have->has_ended || want->has_ended)
        return have->has_ended;
    if (*want->last.digits)
        return sequence_number_compare(&have->last, &want->last) >= 0;
    if (have->since_ms >= want->since_ms)
        return true;
    const shard_cursor *c = map_get(&s->cursors, slice_text(id));
    if (c && c->tip_ms > want->since_ms && text_equal(c->at.last.digits, have->last.digits))
        return true;
    // A shard that is never idle. The time is that of a record, by the service's clock.
    return *have->last.digits && have->read_to_ms - CLOCK_SKEW_MS > want->since_ms;
}

static status has_reached(channel_source *base, const json_t *place, const json_t *goal, bool *out,
                          error *err) {
    const kinesis_stream *s = (kinesis_stream *)base;
    TRY(kinesis_check_is_ours(s, place, err));
    TRY(kinesis_check_is_ours(s, goal, err));
    *out = true;
    VEC_EACH (shard, &s->description.shards) {
        shard_mark have;
        shard_mark want;
        bool is_wanted = shard_mark_parse(slice_text(doc_text(goal, shard->id)), &want) &&
                         (want.has_ended || *want.last.digits || want.since_ms);
        if (is_wanted)
            *out &= shard_mark_parse(slice_text(doc_text(place, shard->id)), &have) &&
                    shard_has_reached(s, shard->id, &have, &want);
    }
    return OK;
}

static int64_t oldest_known(const kinesis_stream *s, const stream_survey *survey) {
    int64_t oldest_ms = SOURCE_LATEST;
    VEC_EACH (each, &survey->shards) {
        const shard_cursor *c = (*each)->cursor;
        if (c && (!c->tip_ms || kinesis_mark_is_stale(s, &(*each)->mark, c->at.read_to_ms)))
            oldest_ms = MIN(oldest_ms, c->at.read_to_ms);
    }
    return oldest_ms;
}

// Goes on where the last call left off, until a shard may have something.
static status peek_at_shards(kinesis_stream *s, const stream_survey *survey, error *err) {
    int64_t started_ms = monotonic_ms();
    for (size_t i = 0; i < survey->shards.len && monotonic_ms() < started_ms + PEEKING_MS; i++) {
        shard_cursor *c = survey->shards.items[s->next_to_peek++ % survey->shards.len]->cursor;
        if (!c || monotonic_ms() < c->rests_to_ms + PEEK_REST_MS)
            continue;
        status peeked = shard_cursor_peek(c, err);
        if (!c->tip_ms)
            return peeked.code == ST_THROTTLED ? OK : peeked;
    }
    return OK;
}

static status oldest_unread(channel_source *base, const json_t *place, int64_t *arrival_ms,
                            error *err) {
    kinesis_stream *s = (kinesis_stream *)base;
    if (monotonic_ms() - s->described_ms > DESCRIPTION_LIFE_MS)
        TRY(kinesis_describe_again(s, err));
    SCOPED(arena_release) arena mem = {0};
    stream_survey *survey;
    TRY(kinesis_survey(s, place, &mem, &survey, err));
    if (oldest_known(s, survey) == SOURCE_LATEST)
        TRY(peek_at_shards(s, survey, err));
    *arrival_ms = oldest_known(s, survey);
    return OK;
}

static bool is_listed(const kinesis_stream *s, const char *shard_id) {
    VEC_EACH (shard, &s->description.shards) {
        if (text_equal(shard->id, shard_id))
            return true;
    }
    return false;
}

// After a record that has been trimmed, the service goes on with the oldest that it has.
static status pass_gaps(channel_source *base, const json_t *place, arena *mem, json_t **out,
                        error *err) {
    const kinesis_stream *s = (kinesis_stream *)base;
    TRY(kinesis_check_is_ours(s, place, err));
    *out = doc_keep(mem, json_deep_copy(place));
    const char *id;
    json_t *value;
    json_object_foreach ((json_t *)place, id, value) {
        shard_mark mark;
        if (!shard_mark_parse(slice_text(json_string_value(value)), &mark))
            continue;
        mark.has_ended |= !is_listed(s, id);
        mark.read_to_ms = clock_now_ms(s->clock);
        doc_set_text(*out, id, shard_mark_text(&mark, mem));
    }
    return OK;
}

static void close_stream(channel_source *base) {
    kinesis_stream *s = (kinesis_stream *)base;
    MAP_EACH (entry, &s->cursors)
        shard_cursor_close(entry->value);
    map_release(&s->cursors);
    arena_release(&s->description_mem);
    arena_release(&s->mem);
    memory_free(s);
}

static const source_methods kinesis_methods = {
    .list_shards = list_shards,
    .place_at = place_at,
    .has_reached = has_reached,
    .oldest_unread = oldest_unread,
    .pass_gaps = pass_gaps,
    .close = close_stream,
    .open_reader = kinesis_open_reader,
    .read = kinesis_read,
    .tell = kinesis_tell,
    .label = kinesis_label,
    .close_reader = kinesis_close_reader,
};

status kinesis_connect(const session_request *request, channel_source **out, error *err) {
    kinesis_stream *s = NEW(kinesis_stream);
    s->base.methods = &kinesis_methods;
    s->client = kinesis_client_in(&s->mem, request);
    s->clock = &request->options->rt->clock;
    *out = &s->base;
    status described = kinesis_describe_again(s, err);
    if (failed(described))
        source_close(out);
    return described;
}
