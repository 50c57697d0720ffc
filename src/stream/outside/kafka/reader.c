// Reads a topic from a place up to the ends that it had when the reader was opened. librdkafka
// fetches only meanwhile, and only from the partitions that have something.
#include "base/bytes.h"
#include "base/memory.h"
#include "stream/outside/kafka/topic.h"

#include <inttypes.h>
#include <stdio.h>

enum { FIRST_WAIT_MS = 2, WAIT_MS = 100 };

typedef struct {
    source_reader base;
    kafka_topic *topic;
    kafka_client *client;
    arena mem;
    topic_survey survey;  // Its marks move with each record.
    partition_marks told; // The marks after the last whole run.
    rd_kafka_queue_t *queue;
    bool *is_fetching;
    size_t fetching_count;
    size_t first_partition;
    size_t visited_count;     // From the first on, and around.
    rd_kafka_message_t *held; // It did not fit into the last run.

    // The run.
    buffer bytes; // Each record's data, then its key.
    VEC(source_record) records;
    bool has_moved;
    int64_t now_ms;
} kafka_reader;

// It starts at the last record of the last reader, if that is still there, to see it unchanged.
static status start_fetching(kafka_reader *r, size_t partition, error *err) {
    const kafka_library *lib = &r->client->lib;
    const partition_mark *mark = &r->survey.marks.items[partition];
    int64_t from =
        mark->last_offset >= r->survey.starts[partition] ? mark->last_offset : mark->next;
    if (lib->consume_start_queue(r->client->topic, (int32_t)partition, from, r->queue) != 0)
        return kafka_fail(r->client, lib->err2str(lib->last_error()), err);
    r->is_fetching[partition] = true;
    r->fetching_count++;
    return OK;
}

static void stop_fetching(kafka_reader *r, size_t partition) {
    if (!r->is_fetching[partition])
        return;
    r->client->lib.consume_stop(r->client->topic, (int32_t)partition);
    r->is_fetching[partition] = false;
    r->fetching_count--;
}

// Partitions take turns, across readers too, so that none starves behind a backlog.
static status start_more(kafka_reader *r, error *err) {
    size_t count = r->survey.marks.len;
    for (; r->visited_count < count && r->fetching_count < PARTITIONS_AT_ONCE; r->visited_count++) {
        size_t partition = (r->first_partition + r->visited_count) % count;
        if (r->survey.marks.items[partition].next < r->survey.ends[partition])
            TRY(start_fetching(r, partition, err));
        r->topic->next_partition = partition + 1;
    }
    return OK;
}

static status start_reading(kafka_reader *r, const json_t *place, error *err) {
    TRY(topic_survey_at(r->topic, place, &r->mem, &r->survey, err));
    r->is_fetching = ARENA_ARRAY(&r->mem, bool, r->survey.marks.len);
    r->queue = r->client->lib.queue_new(r->client->handle);
    for (size_t i = 0; i < r->survey.marks.len; i++)
        VEC_PUSH_IN(&r->mem, &r->told, r->survey.marks.items[i]);
    r->first_partition = r->topic->next_partition;
    return start_more(r, err);
}

status kafka_open_reader(channel_source *base, const json_t *place, source_reader **out,
                         error *err) {
    kafka_topic *t = (kafka_topic *)base;
    kafka_reader *r = NEW(kafka_reader);
    *r = (kafka_reader){.base = {base->methods}, .topic = t, .client = &t->client};
    *out = &r->base;
    status started = start_reading(r, place, err);
    if (failed(started))
        source_close_reader(out);
    return started;
}

// Once its queue has been full, librdkafka's fetchers sleep for a second. Any request wakes them,
// and the first partitions are likely to have a leader on every broker.
static status wake_fetchers(kafka_reader *r, error *err) {
    int64_t unused[PARTITIONS_AT_ONCE];
    size_t count = MIN(r->survey.marks.len, COUNT_OF(unused));
    return kafka_find_offsets(r->client, SOURCE_OLDEST, count, unused, err);
}

static status await_message(kafka_reader *r, error *err) {
    const kafka_library *lib = &r->client->lib;
    if (!r->held)
        r->held = lib->consume_queue(r->queue, FIRST_WAIT_MS);
    if (r->held)
        return OK;
    int64_t deadline_ms = monotonic_ms() + SESSION_PATIENCE_MS;
    do {
        TRY(wake_fetchers(r, err));
        r->held = lib->consume_queue(r->queue, WAIT_MS);
    } while (!r->held && monotonic_ms() < deadline_ms);
    if (r->held)
        return OK;
    return kafka_fail_for_silence(r->client, "the brokers have stopped sending records", err);
}

static void move_mark(kafka_reader *r, size_t partition, int64_t next) {
    partition_mark *mark = &r->survey.marks.items[partition];
    r->has_moved |= next > mark->next;
    mark->next = MAX(mark->next, next);
    if (mark->next >= r->survey.ends[partition])
        stop_fetching(r, partition);
}

static status take_record(kafka_reader *r, const rd_kafka_message_t *m, error *err) {
    size_t partition = (size_t)m->partition;
    partition_mark *mark = &r->survey.marks.items[partition];
    int64_t timestamp = r->client->lib.message_timestamp(m, NULL);
    if (m->offset < mark->next) {
        if (m->offset == mark->last_offset && timestamp == mark->last_timestamp)
            return OK;
        return topic_was_replaced(r->topic, partition,
                                  "has another record where the channel read its last", err);
    }
    source_record record = {
        .data.len = m->payload ? m->len : 0,
        .key.len = m->key ? m->key_len : 0,
        .arrival_ms = timestamp > 0 ? MIN(timestamp, r->now_ms) : r->now_ms,
        .position = (uint64_t)m->offset,
        .shard = (uint32_t)partition,
    };
    buffer_append(&r->bytes, slice_of(m->payload, record.data.len));
    buffer_append(&r->bytes, slice_of(m->key, record.key.len));
    VEC_PUSH(&r->records, record);
    int64_t *since_ms = &r->topic->unread_since_ms.items[partition];
    *since_ms = MAX(*since_ms, record.arrival_ms);
    mark->last_offset = m->offset;
    mark->last_timestamp = timestamp;
    move_mark(r, partition, m->offset + 1);
    return OK;
}

// A partition's end lies past any markers and aborted records that follow its last record.
static status take_message(kafka_reader *r, const rd_kafka_message_t *m, error *err) {
    if (m->err && m->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
        return kafka_fail(r->client, r->client->lib.message_errstr(m), err);
    size_t partition = (size_t)m->partition;
    if (partition >= r->survey.marks.len || !r->is_fetching[partition])
        return OK;
    if (!m->err)
        return take_record(r, m, err);
    move_mark(r, partition, m->offset);
    stop_fetching(r, partition);
    return OK;
}

static status fill_run(kafka_reader *r, size_t max_bytes, error *err) {
    for (;;) {
        TRY(start_more(r, err));
        if (!r->fetching_count)
            return OK;
        TRY(await_message(r, err));
        size_t used_bytes = r->bytes.len + (r->records.len * sizeof(source_record));
        if (r->records.len && used_bytes + r->held->len + r->held->key_len > max_bytes)
            return OK;
        TRY(take_message(r, r->held, err));
        r->client->lib.message_destroy(r->held);
        r->held = NULL;
    }
}

// After a failure the run so far stays, for the next read to add to.
status kafka_read(source_reader *base, size_t max_bytes, source_run *out, error *err) {
    kafka_reader *r = (kafka_reader *)base;
    r->now_ms = clock_now_ms(r->topic->clock);
    TRY(fill_run(r, max_bytes, err));
    buffer_reserve(&r->bytes, 0);
    const uint8_t *at = r->bytes.ptr;
    VEC_EACH (record, &r->records) {
        record->data.ptr = at;
        record->key.ptr = at + record->data.len;
        at = record->key.ptr + record->key.len;
    }
    *out = (source_run){r->records.items, r->records.len, r->has_moved};
    memcpy(r->told.items, r->survey.marks.items, r->told.len * sizeof *r->told.items);
    r->bytes.len = 0;
    r->records.len = 0;
    r->has_moved = false;
    return OK;
}

json_t *kafka_tell(source_reader *base, arena *mem) {
    const kafka_reader *r = (kafka_reader *)base;
    return topic_place_of(r->topic, &r->told, mem);
}

record_label kafka_label(source_reader *base, const source_record *record) {
    (void)base;
    record_label out;
    snprintf(out.shard_id, sizeof out.shard_id, "%" PRIu32, record->shard);
    // It alone names a dead letter, so it must differ between partitions.
    snprintf(out.sequence_number, sizeof out.sequence_number, "%" PRIu32 "-%" PRIu64, record->shard,
             record->position);
    return out;
}

void kafka_close_reader(source_reader *base) {
    kafka_reader *r = (kafka_reader *)base;
    if (r->held)
        r->client->lib.message_destroy(r->held);
    for (size_t i = 0; r->fetching_count; i++)
        stop_fetching(r, i);
    if (r->queue)
        r->client->lib.queue_destroy(r->queue);
    vec_release(&r->records);
    buffer_release(&r->bytes);
    arena_release(&r->mem);
    memory_free(r);
}
