// Putting and reading a stream's records as plain JSON, for clients with no SDK.
#include "api/admin/records.h"

#include "api/core/body_memory.h"
#include "base/arn.h"
#include "base/compress.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "format/json/framing.h"
#include "stream/holds.h"
#include "stream/put.h"
#include "stream/receipts.h"

enum { MAX_ROWS = 100000, MAX_KEY_BYTES = 255 };

#define MAX_TEXT_BYTES (8 * MIB)
#define READ_PAGE_BYTES (256 * KIB)

typedef struct {
    stream_service *streams;
    stream *stream;
    stream_put put;
    put_receipt receipt;
    reservation memory;
    int64_t malformed;
} posting;

status admin_locate_stream(api_call *call, error *err) {
    (void)err;
    call->resource.arn = arn_format(call->mem, "kinesis", admin_region(call), call->account,
                                    "stream/%s", doc_text(call->input, "stream"));
    return OK;
}

static const shape post_input[] = {ADMIN_STREAM_RULE, ADMIN_REGION_RULE, {0}};

// The body is records, and none of the input.
static status decode_post(api_call *call, error *err) {
    doc_set_text(call->input, "region", http_find(&call->query, "region"));
    json_object_update(call->input, call->path);
    return shape_check(call->shapes, post_input, call->input, true, err);
}

static void release_posting(void *context) {
    posting *p = context;
    receipt_release(&p->receipt);
    put_release(&p->put);
    reservation_release(&p->memory);
    stream_release(&p->stream);
}

static status too_large(error *err) {
    return fail_as(err, ST_LIMIT, "BodyTooLarge",
                   "One request takes up to %d rows and %zu MiB of JSON, once unpacked.", MAX_ROWS,
                   MAX_TEXT_BYTES / MIB);
}

static status unpack_body(slice body, buffer *text, error *err) {
    codec packing = codec_sniff(body);
    if (packing == CODEC_NONE) {
        buffer_append(text, body);
        return text->len > MAX_TEXT_BYTES ? too_large(err) : OK;
    }
    SCOPED(compressor_release) compressor codecs = {0};
    status result = decompress_append(&codecs, packing, body, MAX_TEXT_BYTES, text, err);
    if (result.code == ST_LIMIT)
        return too_large(err);
    return failed(result) ? fail(err, ST_INVALID, "The body is damaged: %s", err->text) : OK;
}

static status check_encoding(const api_call *call, error *err) {
    const char *encoding = http_find(&call->http->headers, "content-encoding");
    if (encoding && text_index(TEXTS("gzip", "zstd", "identity"), encoding) < 0)
        return fail(err, ST_INVALID, "The Content-Encoding must be gzip or zstd, not %s.",
                    encoding);
    return OK;
}

// Before it refuses, it makes sure that no other node has raised the limit.
static status check_row_size(posting *p, slice row, error *err) {
    if (row.len <= (size_t)stream_get_settings(p->stream).max_record_kib * KIB)
        return OK;
    SCOPED(stream_release) stream *current = NULL;
    TRY(streams_find_arn(p->streams, stream_identify(p->stream)->arn, &current, err));
    size_t max_kib = (size_t)stream_get_settings(current).max_record_kib;
    if (row.len > max_kib * KIB)
        return fail(err, ST_INVALID, "Row %zu has %zu bytes, and the stream's limit is %zu KiB.",
                    p->put.entries.len + 1, row.len, max_kib);
    return OK;
}

// A broken row is stored too: it becomes a dead letter, where a refusal would cost a log shipper
// the good rows around it.
static status add_row(posting *p, slice row, bool is_sound, error *err) {
    TRY(check_row_size(p, row, err));
    if (p->put.entries.len == MAX_ROWS)
        return too_large(err);
    const uint128 *hash = NULL;
    buffer_append(put_begin_record(&p->put), row);
    if (p->put.entries.len > 1)
        hash = &p->put.entries.items[0].hash_key;
    put_end_record(&p->put, slice_text(p->receipt.mark), hash);
    p->malformed += !is_sound;
    return OK;
}

static status add_chunk(posting *p, const json_chunk *chunk, error *err) {
    if (chunk->broken)
        return add_row(p, buffer_view(&chunk->text), false, err);
    framing rows = framing_of_chunk(chunk);
    while (framing_next(&rows)) {
        framed_row row = framing_take(&rows);
        bool is_sound = !row.problem && row.value.kind == JSON_VALUE_OBJECT;
        if (row.raw.len)
            TRY(add_row(p, row.raw, is_sound, err));
    }
    return OK;
}

static status add_rows(posting *p, json_chunker *chunker, error *err) {
    json_chunk chunk = {0};
    status result = OK;
    while (succeeded(result) && json_chunker_next(chunker, true, &chunk))
        result = add_chunk(p, &chunk, err);
    buffer_release(&chunk.text);
    return result;
}

static status reserve_memory(api_call *call, posting *p, error *err) {
    slice body = call->http->body;
    size_t text_bytes = codec_sniff(body) == CODEC_NONE ? body.len : MAX_TEXT_BYTES;
    size_t rows = MIN(text_bytes / strlen("{}") + 1, MAX_ROWS);
    size_t row_bytes = sizeof(put_entry) + LOG_RECORD_HEADER_BYTES + RECEIPT_MARK_LENGTH;
    return api_reserve_memory(call, 2 * text_bytes + rows * row_bytes, &p->memory, err);
}

static status read_posting(api_call *call, posting *p, error *err) {
    const char *key = http_find(&call->http->headers, "idempotency-key");
    if (key && (!*key || strlen(key) > MAX_KEY_BYTES || !utf8_is_valid(slice_text(key))))
        return fail(err, ST_INVALID, "An Idempotency-Key is 1 to %d bytes of UTF-8.",
                    MAX_KEY_BYTES);
    TRY(check_encoding(call, err));
    TRY(reserve_memory(call, p, err));
    SCOPED(json_chunker_close) json_chunker *chunker = json_chunker_open();
    buffer *text = json_chunker_input(chunker);
    TRY(unpack_body(call->http->body, text, err));
    TRY(receipt_claim(p->stream, key, buffer_view(text), &p->receipt, err));
    return add_rows(p, chunker, err);
}

static void answer_post(void *context, status result, const error *err) {
    api_call *call = context;
    release_posting(call->state); // First, so that a repeat right after the answer finds it free.
    api_finish(call, result, err);
}

static status post_records(api_call *call, error *err) {
    posting *p = call->state = ARENA_NEW(call->mem, posting);
    p->streams = call->services->streams;
    // A receipt belongs to one stream, so it cannot follow the put into one that was made again.
    if (http_find(&call->http->headers, "idempotency-key"))
        TRY(streams_find_arn(p->streams, call->resource.arn, &p->stream, err));
    else
        TRY(streams_find_recent(p->streams, call->resource.arn, &p->stream, err));
    status result = read_posting(call, p, err);
    doc_set_int(call->output, "records", (int64_t)p->put.entries.len);
    doc_set_int(call->output, "malformed", p->malformed);
    doc_set_bool(call->output, "repeated", p->receipt.is_stored);
    api_detach(call);
    if (succeeded(result) && p->put.entries.len && !p->receipt.is_stored) {
        p->put.is_indivisible = true;
        p->put.receipt = p->receipt.key ? &p->receipt : NULL;
        p->put.done = answer_post;
        p->put.context = call;
        result = put_submit(&p->put, p->stream, err);
        if (succeeded(result))
            return OK;
    }
    answer_post(call, result, err);
    return OK;
}

static const shape read_input[] = {
    ADMIN_STREAM_RULE,
    ADMIN_REGION_RULE,
    {"from", SHAPE_STRING},
    {"cursor", SHAPE_STRING, .min = 1},
    {0},
};

static status find_start(api_call *call, channel_source *source, json_t **place, error *err) {
    const char *token = doc_text(call->input, "cursor");
    const char *from = doc_text(call->input, "from");
    if (token && from)
        return fail(err, ST_INVALID, "Give either from or cursor.");
    if (token) {
        const char *text;
        TRY(api_page_position(call, call->resource.arn, token, &text, err));
        return doc_parse(slice_text(text), call->mem, place, err);
    }
    int64_t time_ms;
    if (!source_time_parse(from ? from : "latest", &time_ms))
        return fail(err, ST_INVALID, "from must be latest, oldest or an RFC 3339 time, not '%s'.",
                    from);
    return source_place_at(source, time_ms, call->mem, place, err);
}

void admin_label_record(api_call *call, source_reader *reader, const source_record *record,
                        json_t *into) {
    record_label label = source_label(reader, record);
    doc_set_text(into, "shardId", label.shard_id);
    doc_set_text(into, "sequenceNumber", label.sequence_number);
    api_set_time(call, into, "arrival", record->arrival_ms);
    doc_set(into, "partitionKey", admin_string(record->key));
}

static status read_records(api_call *call, error *err) {
    SCOPED(stream_release) stream *s = NULL;
    TRY(streams_find_arn(call->services->streams, call->resource.arn, &s, err));
    SCOPED(source_close) channel_source *source = stream_open_source(s, NULL);
    json_t *place;
    TRY(find_start(call, source, &place, err));
    SCOPED(source_close_reader) source_reader *reader = NULL;
    TRY(source_open_reader(source, place, &reader, err));
    source_run run;
    TRY(source_read_run(reader, READ_PAGE_BYTES, &run, err));

    json_t *records = doc_set_array(call->output, "records");
    VEC_EACH (record, &run) {
        json_t *described = doc_append_object(records);
        admin_label_record(call, reader, record, described);
        admin_set_payload(described, record->data);
    }
    const char *next = doc_dump(call->mem, source_tell(reader, call->mem));
    doc_set_text(call->output, "cursor", api_page_token(call, call->resource.arn, next));
    return OK;
}

const api_operation admin_record_operations[] = {
    {"PostRecords", "kinesis:PutRecords", "POST", "/_calve/v1/streams/{stream}/records",
     .decode = decode_post, .locate = admin_locate_stream, .run = post_records},
    {"ReadRecords", "kinesis:GetRecords", "GET", "/_calve/v1/streams/{stream}/records",
     .input = read_input, .locate = admin_locate_stream, .run = read_records},
    {0},
};
