#include "stream/outside/kafka/topic.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <inttypes.h>

static const partition_mark unread_partition = {0, NO_OFFSET};

// Places

static const char *partition_id(size_t partition, arena *mem) {
    return arena_format(mem, "%zu", partition);
}

json_t *topic_place_of(const kafka_topic *t, const partition_marks *marks, arena *mem) {
    json_t *place = doc_keep(mem, json_object());
    doc_set_text(place, PLACE_LOG, t->identity);
    for (size_t i = 0; i < marks->len; i++) {
        const partition_mark *mark = &marks->items[i];
        const char *text = arena_format(mem, "%" PRId64, mark->next);
        if (mark->last_offset != NO_OFFSET)
            text = arena_format(mem, "%s %" PRId64 " %" PRId64, text, mark->last_offset,
                                mark->last_timestamp);
        doc_set_text(place, partition_id(i, mem), text);
    }
    return place;
}

static bool parse_mark(slice text, partition_mark *out) {
    *out = unread_partition;
    if (!slice_to_i64(slice_cut(&text, ' '), &out->next) || out->next < 0)
        return false;
    return !text.len || (slice_to_i64(slice_cut(&text, ' '), &out->last_offset) &&
                         slice_to_i64(text, &out->last_timestamp) && out->last_offset >= 0 &&
                         out->last_offset < out->next);
}

static status marks_of(const kafka_topic *t, const json_t *place, arena *mem, partition_marks *out,
                       error *err) {
    *out = (partition_marks){0};
    bool is_ours = text_equal(doc_text(place, PLACE_LOG), t->identity);
    while (is_ours && out->len + 1 < json_object_size(place)) {
        partition_mark mark;
        is_ours = parse_mark(slice_text(doc_text(place, partition_id(out->len, mem))), &mark);
        VEC_PUSH_IN(mem, out, mark);
    }
    if (!is_ours)
        return fail(
            err, ST_INVALID,
            "The stored positions did not come from the topic %s of the cluster that is now "
            "at %s.",
            t->client.address->topic, t->client.address->brokers);
    return OK;
}

// Surveys

status topic_was_replaced(const kafka_topic *t, size_t partition, const char *evidence,
                          error *err) {
    return fail_as(
        err, ST_CONFLICT, "PositionBeyondLog",
        "The topic %s was deleted and made again, or has lost records: partition %zu %s.",
        t->client.address->topic, partition, evidence);
}

static status check_is_within(const kafka_topic *t, const topic_survey *survey, size_t partition,
                              error *err) {
    int64_t next = survey->marks.items[partition].next;
    if (next > survey->ends[partition])
        return topic_was_replaced(t, partition, "ends before the channel's position", err);
    if (next < survey->starts[partition])
        return fail_as(err, ST_CONFLICT, "PositionTrimmed",
                       "The broker has trimmed offsets %" PRId64 " to %" PRId64
                       " of partition %zu of the topic %s before they were delivered.",
                       next, survey->starts[partition] - 1, partition, t->client.address->topic);
    return OK;
}

// Records bear their producers' times, which may be anything, so the clock has a say as well.
static void note_idle_partitions(kafka_topic *t, const topic_survey *survey, int64_t asked_ms) {
    for (size_t i = 0; i < survey->marks.len; i++) {
        if (i == t->unread_since_ms.len)
            VEC_PUSH(&t->unread_since_ms, SOURCE_OLDEST);
        if (survey->marks.items[i].next == survey->ends[i])
            t->unread_since_ms.items[i] = asked_ms;
    }
}

status topic_survey_at(kafka_topic *t, const json_t *place, arena *mem, topic_survey *out,
                       error *err) {
    int64_t asked_ms = clock_now_ms(t->clock);
    size_t count;
    TRY(marks_of(t, place, mem, &out->marks, err));
    TRY(kafka_count_partitions(&t->client, &count, err));
    if (count < out->marks.len)
        return topic_was_replaced(t, count, "is gone", err);
    while (out->marks.len < count)
        VEC_PUSH_IN(mem, &out->marks, unread_partition);

    out->starts = ARENA_ARRAY(mem, int64_t, count);
    out->ends = ARENA_ARRAY(mem, int64_t, count);
    TRY(kafka_find_offsets(&t->client, SOURCE_OLDEST, count, out->starts, err));
    TRY(kafka_find_offsets(&t->client, SOURCE_LATEST, count, out->ends, err));
    for (size_t i = 0; i < count; i++)
        TRY(check_is_within(t, out, i, err));
    note_idle_partitions(t, out, asked_ms);
    return OK;
}

// The session's methods

static status list_shards(channel_source *base, arena *mem, source_shards *out, error *err) {
    size_t count;
    TRY(kafka_count_partitions(&((kafka_topic *)base)->client, &count, err));
    for (size_t i = 0; i < count; i++)
        VEC_PUSH_IN(mem, out, (source_shard){.id = partition_id(i, mem)});
    return OK;
}

// The ends come first, so that a record that arrives meanwhile is not passed over.
static status place_at(channel_source *base, int64_t time_ms, arena *mem, json_t **out,
                       error *err) {
    kafka_topic *t = (kafka_topic *)base;
    size_t count;
    TRY(kafka_count_partitions(&t->client, &count, err));
    int64_t *ends = ARENA_ARRAY(mem, int64_t, count);
    TRY(kafka_find_offsets(&t->client, SOURCE_LATEST, count, ends, err));
    int64_t *found = ends;
    if (time_ms != SOURCE_LATEST) {
        found = ARENA_ARRAY(mem, int64_t, count);
        TRY(kafka_find_offsets(&t->client, time_ms, count, found, err));
    }
    partition_marks marks = {0};
    for (size_t i = 0; i < count; i++)
        VEC_PUSH_IN(mem, &marks, (partition_mark){found[i] < 0 ? ends[i] : found[i], NO_OFFSET});
    *out = topic_place_of(t, &marks, mem);
    return OK;
}

static status has_reached(channel_source *base, const json_t *place, const json_t *goal, bool *out,
                          error *err) {
    const kafka_topic *t = (kafka_topic *)base;
    SCOPED(arena_release) arena mem = {0};
    partition_marks have;
    partition_marks want;
    TRY(marks_of(t, place, &mem, &have, err));
    TRY(marks_of(t, goal, &mem, &want, err));
    *out = true;
    for (size_t i = 0; i < want.len; i++)
        *out &= (i < have.len ? have.items[i].next : 0) >= want.items[i].next;
    return OK;
}

static status oldest_unread(channel_source *base, const json_t *place, int64_t *arrival_ms,
                            error *err) {
    kafka_topic *t = (kafka_topic *)base;
    SCOPED(arena_release) arena mem = {0};
    topic_survey survey;
    TRY(topic_survey_at(t, place, &mem, &survey, err));
    *arrival_ms = SOURCE_LATEST;
    for (size_t i = 0; i < survey.marks.len; i++) {
        int64_t since_ms = t->unread_since_ms.items[i];
        if (survey.marks.items[i].next < survey.ends[i])
            *arrival_ms =
                MIN(*arrival_ms, since_ms == SOURCE_OLDEST ? clock_now_ms(t->clock) : since_ms);
    }
    return OK;
}

static status pass_gaps(channel_source *base, const json_t *place, arena *mem, json_t **out,
                        error *err) {
    const kafka_topic *t = (kafka_topic *)base;
    json_t *oldest;
    partition_marks starts;
    partition_marks marks;
    TRY(place_at(base, SOURCE_OLDEST, mem, &oldest, err));
    TRY(marks_of(t, oldest, mem, &starts, err));
    TRY(marks_of(t, place, mem, &marks, err));
    for (size_t i = 0; i < starts.len; i++) {
        if (i == marks.len)
            VEC_PUSH_IN(mem, &marks, unread_partition);
        if (marks.items[i].next < starts.items[i].next)
            marks.items[i] = starts.items[i];
    }
    *out = topic_place_of(t, &marks, mem);
    return OK;
}

static void close_topic(channel_source *base) {
    kafka_topic *t = (kafka_topic *)base;
    kafka_client_close(&t->client);
    vec_release(&t->unread_since_ms);
    memory_free(t->identity);
    memory_free(t);
}

static const source_methods kafka_methods = {
    .list_shards = list_shards,
    .place_at = place_at,
    .has_reached = has_reached,
    .oldest_unread = oldest_unread,
    .pass_gaps = pass_gaps,
    .close = close_topic,
    .open_reader = kafka_open_reader,
    .read = kafka_read,
    .tell = kafka_tell,
    .label = kafka_label,
    .close_reader = kafka_close_reader,
};

status kafka_connect(const session_request *request, channel_source **out, error *err) {
    kafka_topic *t = NEW(kafka_topic);
    t->base.methods = &kafka_methods;
    t->clock = &request->options->rt->clock;
    status opened = kafka_client_open(&t->client, request, err);
    if (failed(opened)) {
        close_topic(&t->base);
        return opened;
    }
    SCOPED(arena_release) arena mem = {0};
    t->identity = memory_copy_text(
        arena_format(&mem, "kafka %s %s", t->client.cluster_id, request->address.topic));
    *out = &t->base;
    return OK;
}
