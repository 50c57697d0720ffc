#include "stream/outside/kinesis/client.h"

#include "base/base64.h"
#include "base/bytes.h"
#include "base/stored_document.h"

#include <math.h>

#define MAX_ANSWER_BYTES (32 * MIB)
// A page that is smaller than this was not cut short for its size.
#define UNCUT_ANSWER_BYTES (4 * MIB)

enum { MAX_SHARDS = 10000, MAX_RETENTION_HOURS = 24 * 365 * 100 };

bool sequence_number_parse(slice text, sequence_number *out) {
    *out = (sequence_number){0};
    if (!text.len || text.len >= sizeof out->digits)
        return false;
    memcpy(out->digits, text.ptr, text.len);
    return strspn(out->digits, "0123456789") == text.len;
}

int sequence_number_compare(const sequence_number *a, const sequence_number *b) {
    size_t a_length = strlen(a->digits);
    size_t b_length = strlen(b->digits);
    if (a_length != b_length)
        return a_length < b_length ? -1 : 1;
    return strcmp(a->digits, b->digits);
}

static void close_keys(void *object) {
    credentials *keys = object;
    credentials_close(&keys);
}

kinesis_client kinesis_client_in(arena *mem, const session_request *request) {
    const json_t *settings = request->settings;
    const char *endpoint = doc_text(settings, "endpoint");
    endpoint = endpoint ? http_url_base(mem, endpoint)
                        : aws_endpoint(mem, "kinesis", request->address.region);
    kinesis_client client = {
        .http = request->options->http,
        .keys = request->options->own_keys,
        .url = arena_format(mem, "%s/", endpoint),
        .arn = doc_text(settings, "source"),
        .address = &request->address,
    };
    aws_keys given = {doc_text(settings, "access-key-id"), doc_text(settings, "secret-access-key"),
                      doc_text(settings, "session-token")};
    if (given.key_id) {
        client.keys = credentials_fixed(&given);
        arena_defer(mem, close_keys, client.keys);
    }
    return client;
}

// Calling

static status malformed(const kinesis_client *client, const char *what, error *err) {
    return fail(err, ST_UNAVAILABLE, "Cannot read %s: an answer has a malformed %s.", client->arn,
                what);
}

static status send_call(const kinesis_client *client, const char *operation, const json_t *input,
                        http_response *response, error *err) {
    SCOPED(arena_release) arena mem = {0};
    http_request request = {
        .method = "POST",
        .url = client->url,
        .body = slice_text(doc_dump(&mem, input)),
        .signing = {client->keys, client->address->region, "kinesis"},
        .is_repeatable = true,
        .max_attempts = 2,
        .patience_ms = SESSION_PATIENCE_MS / 2,
        .max_answer_bytes = MAX_ANSWER_BYTES,
    };
    VEC_PUSH_IN(&mem, &request.headers, (http_pair){"content-type", "application/x-amz-json-1.1"});
    VEC_PUSH_IN(&mem, &request.headers,
                (http_pair){"x-amz-target", arena_format(&mem, "Kinesis_20131202.%s", operation)});
    TRY(http_send(client->http, &request, response, err));
    return http_check(response, err);
}

// *answer_bytes may be null.
static status call(const kinesis_client *client, const char *operation, json_t *input, arena *mem,
                   json_t **out, size_t *answer_bytes, error *err) {
    doc_set_text(input, "StreamARN", client->arn);
    SCOPED(http_response_release) http_response response = {0};
    status sent = send_call(client, operation, input, &response, err);
    if (failed(sent)) {
        bool has_expired = text_equal(http_error_name(&response), "ExpiredIteratorException");
        bool keeps_code = sent.code == ST_THROTTLED || sent.code == ST_CANCELLED;
        return fail_as(err, keeps_code ? sent.code : ST_UNAVAILABLE,
                       has_expired ? "ExpiredIterator" : NULL, "Cannot read %s: %s: %s",
                       client->arn, operation, err->text);
    }
    TRY_IN(stored_check_tree(doc_tree_bytes(buffer_view(&response.body)), err), err,
           "Cannot read %s", client->arn);
    // A partition key may hold a NUL.
    *out = json_loadb((const char *)response.body.ptr, response.body.len, JSON_ALLOW_NUL, NULL);
    if (!*out)
        return malformed(client, "body", err);
    doc_keep(mem, *out);
    if (answer_bytes)
        *answer_bytes = response.body.len;
    return OK;
}

// Stand-ins for the service know a stream by its name alone.
static json_t *naming_stream(const kinesis_client *client, arena *mem) {
    json_t *input = doc_keep(mem, json_object());
    doc_set_text(input, "StreamName", client->address->stream);
    return input;
}

static int64_t time_of(const json_t *object, const char *key) {
    double seconds = json_number_value(doc_get(object, key));
    return seconds > 0 && seconds < 1e12 ? llround(seconds * SECOND_MS) : 0;
}

// Operations

static status add_shards(const kinesis_client *client, const json_t *listed, arena *mem,
                         source_shards *out, error *err) {
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *each = json_array_get(listed, i);
        source_shard shard = {
            .id = arena_copy_text(mem, doc_text(each, "ShardId")),
            .parents = {arena_copy_text(mem, doc_text(each, "ParentShardId")),
                        arena_copy_text(mem, doc_text(each, "AdjacentParentShardId"))},
            .has_ended = doc_text(doc_get(each, "SequenceNumberRange"), "EndingSequenceNumber"),
        };
        if (!shard.id || text_equal(shard.id, PLACE_LOG))
            return malformed(client, "ShardId", err);
        VEC_PUSH_IN(mem, out, shard);
    }
    if (out->len > MAX_SHARDS)
        return fail(err, ST_LIMIT, "%s has more than %d shards.", client->arn, MAX_SHARDS);
    return OK;
}

static status list_shards(const kinesis_client *client, arena *mem, source_shards *out,
                          error *err) {
    const char *token = NULL;
    for (int pages = 0; pages < MAX_SHARDS && (token || !pages); pages++) {
        SCOPED(arena_release) arena page_mem = {0};
        json_t *input =
            token ? doc_keep(&page_mem, json_object()) : naming_stream(client, &page_mem);
        doc_set_text(input, "NextToken", token);
        json_t *answer;
        TRY(call(client, "ListShards", input, &page_mem, &answer, NULL, err));
        TRY(add_shards(client, doc_get(answer, "Shards"), mem, out, err));
        token = arena_copy_text(mem, doc_text(answer, "NextToken"));
    }
    return out->len && !token ? OK : malformed(client, "list of shards", err);
}

status kinesis_describe(const kinesis_client *client, arena *mem, stream_description *out,
                        error *err) {
    json_t *answer;
    TRY(call(client, "DescribeStreamSummary", naming_stream(client, mem), mem, &answer, NULL, err));
    const json_t *summary = doc_get(answer, "StreamDescriptionSummary");
    int64_t hours = doc_int(summary, "RetentionPeriodHours", 0);
    if (hours <= 0 || hours > MAX_RETENTION_HOURS)
        return malformed(client, "RetentionPeriodHours", err);
    *out = (stream_description){time_of(summary, "StreamCreationTimestamp"), hours * HOUR_MS};
    return list_shards(client, mem, &out->shards, err);
}

status kinesis_get_iterator(const kinesis_client *client, const char *shard_id,
                            iterator_start start, arena *mem, const char **out, error *err) {
    json_t *input = naming_stream(client, mem);
    doc_set_text(input, "ShardId", shard_id);
    doc_set_text(input, "ShardIteratorType", start.type);
    doc_set_text(input, "StartingSequenceNumber", start.sequence);
    // Half a millisecond early, so that rounding cannot pass over a record.
    if (start.time_ms)
        doc_set(input, "Timestamp", json_real(((double)start.time_ms - 0.5) / SECOND_MS));
    json_t *answer;
    TRY(call(client, "GetShardIterator", input, mem, &answer, NULL, err));
    *out = doc_text(answer, "ShardIterator");
    return *out ? OK : malformed(client, "ShardIterator", err);
}

static slice member_bytes(const json_t *object, const char *key) {
    const json_t *value = doc_get(object, key);
    return slice_of(json_string_value(value), json_string_length(value));
}

// The records' data go one after another into `data`, which may move meanwhile.
static status add_record(const kinesis_client *client, const json_t *listed, buffer *data,
                         arena *mem, record_page *page, error *err) {
    sequence_number sequence;
    if (!sequence_number_parse(member_bytes(listed, "SequenceNumber"), &sequence))
        return malformed(client, "SequenceNumber", err);
    size_t start = data->len;
    if (!base64_decode(data, member_bytes(listed, "Data")))
        return malformed(client, "record", err);
    source_record record = {
        .data.len = data->len - start,
        .key = arena_copy(mem, member_bytes(listed, "PartitionKey")),
        .arrival_ms = time_of(listed, "ApproximateArrivalTimestamp"),
        .position = page->records.len,
    };
    VEC_PUSH_IN(mem, &page->records, record);
    VEC_PUSH_IN(mem, &page->sequences, sequence);
    return OK;
}

static status add_records(const kinesis_client *client, const json_t *listed, arena *mem,
                          record_page *page, error *err) {
    if (!json_is_array(listed))
        return malformed(client, "list of records", err);
    SCOPED(buffer_release) buffer data = {0};
    for (size_t i = 0; i < json_array_size(listed); i++)
        TRY(add_record(client, json_array_get(listed, i), &data, mem, page, err));
    buffer_reserve(&data, 0);
    const uint8_t *at = arena_adopt(mem, &data).ptr;
    VEC_EACH (record, &page->records) {
        record->data.ptr = at;
        at += record->data.len;
    }
    return OK;
}

status kinesis_get_records(const kinesis_client *client, const char *iterator, size_t limit,
                           arena *mem, record_page *out, error *err) {
    SCOPED(arena_release) arena call_mem = {0};
    json_t *input = doc_keep(&call_mem, json_object());
    doc_set_text(input, "ShardIterator", iterator);
    doc_set_int(input, "Limit", (int64_t)limit);
    *out = (record_page){0};
    json_t *answer;
    TRY(call(client, "GetRecords", input, &call_mem, &answer, &out->answer_bytes, err));
    TRY(add_records(client, doc_get(answer, "Records"), mem, out, err));
    out->next_iterator = arena_copy_text(mem, doc_text(answer, "NextShardIterator"));
    out->behind_ms = MAX(doc_int(answer, "MillisBehindLatest", 0), 0);
    out->is_at_tip =
        !out->behind_ms && out->records.len < limit && out->answer_bytes < UNCUT_ANSWER_BYTES;
    return OK;
}
