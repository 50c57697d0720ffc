/* topic.h: a session with a Kafka topic. docs/formats/channels.md has the form of its places. */
#pragma once
#include "stream/outside/kafka/client.h"

enum { NO_OFFSET = -1 };

// How far one partition has been read.
typedef struct {
    int64_t next;
    // The last record that was read, by which to tell later that this is still the same log.
    int64_t last_offset; // NO_OFFSET if there was none.
    int64_t last_timestamp;
} partition_mark;

typedef VEC(partition_mark) partition_marks;

typedef struct {
    channel_source base;
    kafka_client client;
    const clock_source *clock;
    char *identity;
    // For each partition, a time before which none of its unread records is thought to have
    // arrived.
    VEC(int64_t) unread_since_ms;
    size_t next_partition; // Where the next reader begins.
} kafka_topic;

// A place, beside the topic as it now is. The arrays have an item for each mark.
typedef struct {
    partition_marks marks; // One for each partition.
    int64_t *starts;
    int64_t *ends;
} topic_survey;

// Fails, as in source.h, if the place is not in the topic.
MUST_USE status topic_survey_at(kafka_topic *t, const json_t *place, arena *mem, topic_survey *out,
                                error *err);
json_t *topic_place_of(const kafka_topic *t, const partition_marks *marks, arena *mem);
MUST_USE status topic_was_replaced(const kafka_topic *t, size_t partition, const char *evidence,
                                   error *err);

// The reader's methods.
MUST_USE status kafka_open_reader(channel_source *base, const json_t *place, source_reader **out,
                                  error *err);
MUST_USE status kafka_read(source_reader *base, size_t max_bytes, source_run *out, error *err);
json_t *kafka_tell(source_reader *base, arena *mem);
record_label kafka_label(source_reader *base, const source_record *record);
void kafka_close_reader(source_reader *base);
