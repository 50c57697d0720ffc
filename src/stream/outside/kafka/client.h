/* client.h: librdkafka's consumer for one topic, in no group, reading only what is committed.
 *
 * Failure   ST_NOT_FOUND for a missing topic; ST_CANCELLED; else ST_UNAVAILABLE, with the reason.
 * Threads   One at a time.
 */
#pragma once
#include "stream/outside/kafka/library.h"
#include "stream/outside/session.h"

// To ask about or fetch from. librdkafka's work grows with the square of their number.
enum { PARTITIONS_AT_ONCE = 250 };

typedef struct {
    kafka_library lib;
    const session_request *request;
    const outside_address *address;
    rd_kafka_t *handle;
    rd_kafka_topic_t *topic;
    char *cluster_id;

    char complaint[512]; // The last that librdkafka reported by itself.
    int64_t complaint_holds_until_ms;

    // Since a broker last answered.
    bool has_complained;
    bool is_shut_out; // Waiting longer would not help.
} kafka_client;

// *client starts zeroed, must not move, and needs closing whatever the result.
MUST_USE status kafka_client_open(kafka_client *client, const session_request *request, error *err);
void kafka_client_close(kafka_client *client);

MUST_USE status kafka_count_partitions(kafka_client *client, size_t *out, error *err);

// For each of the first `count` partitions: the offset of its first record at or after `time_ms`,
// or -1 if it has none. SOURCE_OLDEST gives its start, and SOURCE_LATEST the end of what is
// committed.
MUST_USE status kafka_find_offsets(kafka_client *client, int64_t time_ms, size_t count,
                                   int64_t *offsets, error *err);

// `fallback` is the reason unless librdkafka has reported a better one.
MUST_USE status kafka_fail(kafka_client *client, const char *fallback, error *err);

// The same after a wait for nothing, which a complaint from before the last answer may explain.
MUST_USE status kafka_fail_for_silence(kafka_client *client, const char *fallback, error *err);
