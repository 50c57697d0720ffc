/* client.h: the calls that read one Kinesis stream.
 *
 * Failure   ST_THROTTLED; ST_CANCELLED; else ST_UNAVAILABLE with the service's reason, of kind
 *           "ExpiredIterator" if that is the cause.
 * Memory    Results are in `mem`.
 */
#pragma once
#include "stream/outside/session.h"

typedef struct {
    http_client *http;
    credentials *keys;
    const char *url;
    const char *arn;
    const outside_address *address;
} kinesis_client;

typedef struct {
    char digits[sizeof((record_label){0}).sequence_number];
} sequence_number;

MUST_USE bool sequence_number_parse(slice text, sequence_number *out);
int sequence_number_compare(const sequence_number *a, const sequence_number *b);

kinesis_client kinesis_client_in(arena *mem, const session_request *request);

typedef struct {
    int64_t created_ms;
    int64_t retention_ms;
    source_shards shards;
} stream_description;

MUST_USE status kinesis_describe(const kinesis_client *client, arena *mem, stream_description *out,
                                 error *err);

typedef struct {
    const char *type; // A ShardIteratorType.
    const char *sequence;
    int64_t time_ms;
} iterator_start;

MUST_USE status kinesis_get_iterator(const kinesis_client *client, const char *shard_id,
                                     iterator_start start, arena *mem, const char **out,
                                     error *err);

typedef struct {
    VEC(source_record) records; // The position of each is its index.
    VEC(sequence_number) sequences;
    const char *next_iterator; // Null at the shard's end.
    int64_t behind_ms;
    bool is_at_tip; // An empty page need not be.
    size_t answer_bytes;
} record_page;

MUST_USE status kinesis_get_records(const kinesis_client *client, const char *iterator,
                                    size_t limit, arena *mem, record_page *out, error *err);
