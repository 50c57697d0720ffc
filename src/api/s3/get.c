/* GetObject and HeadObject. */
#include "api/s3/transfer.h"
#include "base/bytes.h"
#include "base/calendar.h"

#define OVERRIDE_PREFIX "response-"

enum { BUFFERED_PIECES = 2 }; // The one being sent, and the next.

typedef struct {
    const runtime *rt;
    object_reader *reader; // Null for HEAD.
    s3_range rest;
    buffer first_piece;
    size_t piece_count;
    reservation memory; // For the server's buffers, until it has filled and counted them.
} download;

static const shape get_input[] = {
    S3_VERSION_ID_RULE,
    {"partNumber", SHAPE_INT, .min = 1, .max = UPLOAD_MAX_PARTS},
    {OVERRIDE_PREFIX "cache-control", SHAPE_STRING},
    {OVERRIDE_PREFIX "content-disposition", SHAPE_STRING},
    {OVERRIDE_PREFIX "content-encoding", SHAPE_STRING},
    {OVERRIDE_PREFIX "content-language", SHAPE_STRING},
    {OVERRIDE_PREFIX "content-type", SHAPE_STRING},
    {OVERRIDE_PREFIX "expires", SHAPE_STRING},
    {0},
};

static status read_piece(download *d, buffer *out, error *err) {
    size_t count = MIN(d->rest.size_bytes, S3_PIECE_BYTES);
    if (count)
        TRY(source_read(&d->reader->source, d->rest.offset, count, out, err));
    d->rest.offset += count;
    d->rest.size_bytes -= count;
    return OK;
}

static http_progress next_piece(void *context, buffer *out) {
    download *d = context;
    if (d->piece_count++ == BUFFERED_PIECES)
        reservation_release(&d->memory);
    error err;
    if (d->first_piece.len) {
        buffer_append(out, buffer_view(&d->first_piece));
        buffer_release(&d->first_piece);
    } else if (failed(read_piece(d, out, &err))) {
        LOG_ERROR(&d->rt->log, "a download broke off: %s", err.text);
        return PRODUCED_ABORT;
    }
    return d->rest.size_bytes ? PRODUCED_MORE : PRODUCED_END;
}

static void close_download(void *context) {
    download *d = context;
    object_reader_close(&d->reader);
    buffer_release(&d->first_piece);
    reservation_release(&d->memory);
}

// The first piece is read before the headers go, while a failure can still be told to the client.
static status start_download(api_call *call, download *d, error *err) {
    TRY(s3_reserve(call, MIN(d->rest.size_bytes, BUFFERED_PIECES * S3_PIECE_BYTES), &d->memory,
                   err));
    d->reader->wanted_end = d->rest.offset + d->rest.size_bytes;
    return read_piece(d, &d->first_piece, err);
}

// If-Range asks for the whole object in place of a range of a different version.
static bool range_applies(api_call *call, const object_info *object) {
    const char *validator = s3_header(call, "if-range");
    return !validator || text_equal(validator, s3_quote_etag(call->mem, object->etag)) ||
           text_equal(validator, time_to_text(object->modified_ms, TIME_HTTP).text);
}

// RFC 9110 has a server pass over a Range that it cannot parse. Every object counts as one part.
static status choose_range(api_call *call, const object_info *object, s3_range *out,
                           bool *is_partial, error *err) {
    *out = (s3_range){0, object->size_bytes};
    const char *header = s3_header(call, "range");
    int64_t part_number = doc_int(call->input, "partNumber", 0);
    if (part_number && header)
        return fail_as(err, ST_INVALID, "InvalidRequest", "Give Range or partNumber, not both.");
    if (part_number > 1)
        return fail_as(err, ST_INVALID, "InvalidPartNumber", "A stored object has only one part.");
    *is_partial = part_number && object->size_bytes;
    if (!header || !range_applies(call, object))
        return OK;
    s3_range_fit fit = s3_parse_range(header, object->size_bytes, out);
    *is_partial = fit != RANGE_MALFORMED;
    if (fit != RANGE_OUTSIDE)
        return OK;
    uintmax_t size = object->size_bytes;
    http_add_header(call->http, "content-range", arena_format(call->mem, "bytes */%ju", size));
    return fail_as(err, ST_INVALID, "InvalidRange", "The range is outside the object's %ju bytes.",
                   size);
}

static void add_validators(api_call *call, const object_info *object) {
    http_add_header(call->http, "etag", s3_quote_etag(call->mem, object->etag));
    http_add_header(call->http, "last-modified", time_to_text(object->modified_ms, TIME_HTTP).text);
}

static void add_metadata(api_call *call, json_t *attributes) {
    json_t *headers = doc_keep(call->mem, json_pack("{ss}", "content-type", "binary/octet-stream"));
    const char *name;
    json_t *value;
    json_object_foreach (attributes, name, value)
        if (s3_is_metadata(name) || text_equal(name, "x-amz-storage-class"))
            json_object_set(headers, name, value);
    for (const shape *rule = get_input; rule->name; rule++)
        if (text_starts_with(rule->name, OVERRIDE_PREFIX))
            doc_set_text(headers, rule->name + strlen(OVERRIDE_PREFIX),
                         doc_text(call->input, rule->name));
    json_object_foreach (headers, name, value)
        http_add_header(call->http, name, json_string_value(value));

    json_t *tags;
    error err;
    const char *tagging = doc_text(attributes, S3_TAGGING);
    if (tagging && succeeded(s3_decode_tags(tagging, call->mem, &tags, &err)))
        http_add_header(call->http, "x-amz-tagging-count",
                        arena_format(call->mem, "%zu", json_object_size(tags)));
}

static void add_object_headers(api_call *call, const object_info *object, s3_range range,
                               bool is_partial) {
    add_validators(call, object);
    add_metadata(call, object->attributes);
    http_add_header(call->http, "accept-ranges", "bytes");
    // The console shares this origin, so an object that a browser opens must not run scripts in it.
    http_add_header(call->http, "content-security-policy", "sandbox");
    if (is_partial)
        http_add_header(call->http, "content-range",
                        arena_format(call->mem, "bytes %ju-%ju/%ju", (uintmax_t)range.offset,
                                     (uintmax_t)(range.offset + range.size_bytes - 1),
                                     (uintmax_t)object->size_bytes));
    if (range.size_bytes == object->size_bytes &&
        text_equal(s3_header(call, "x-amz-checksum-mode"), "ENABLED"))
        s3_add_checksum_headers(call, object->attributes, true);
}

// As in Athena, a table's metadata does not count as data scanned.
static void meter_scan(const api_call *call, uint64_t size_bytes) {
    const char *key = s3_name(call).key;
    bool is_metadata = text_starts_with(key, "metadata/") || strstr(key, "/metadata/");
    is_metadata &= text_ends_with(key, ".avro") || text_ends_with(key, ".metadata.json");
    if (call->services->scanned_bytes && !is_metadata)
        *call->services->scanned_bytes += (int64_t)size_bytes;
}

// Takes over *reader if it answers with the object.
static status answer(api_call *call, const object_info *object, object_reader **reader,
                     error *err) {
    bool is_modified;
    TRY(s3_check_read_conditions(call, "", object, &is_modified, err));
    if (!is_modified) {
        add_validators(call, object);
        call->http_status = 304;
        return OK;
    }
    download *d = ARENA_NEW(call->mem, download);
    s3_range range;
    bool is_partial;
    TRY(choose_range(call, object, &range, &is_partial, err));
    *d = (download){call->services->rt, *reader, range};
    *reader = NULL;
    if (d->reader) {
        status started = start_download(call, d, err);
        if (failed(started)) {
            close_download(d);
            return started;
        }
        meter_scan(call, range.size_bytes);
    }
    add_object_headers(call, object, range, is_partial);
    api_detach(call);
    http_respond_stream(call->http, is_partial ? 206 : 200, (int64_t)range.size_bytes,
                        (http_producer){next_piece, close_download, d});
    return OK;
}

static status get_object(api_call *call, error *err) {
    SCOPED(object_reader_close) object_reader *reader = NULL;
    TRY(object_open(call->services->objects, s3_name(call), &reader, err));
    return answer(call, &reader->info, &reader, err);
}

static status head_object(api_call *call, error *err) {
    object_info object;
    TRY(object_head(call->services->objects, s3_name(call), call->mem, &object, err));
    object_reader *none = NULL;
    return answer(call, &object, &none, err);
}

const api_operation s3_get_operations[] = {
    {"GetObject", "s3:GetObject", "GET", S3_OBJECT, .input = get_input, .locate = s3_locate,
     .run = get_object, .note = "An object reads as one part, however it was uploaded."},
    {"HeadObject", "s3:GetObject", "HEAD", S3_OBJECT, .input = get_input, .locate = s3_locate,
     .run = head_object},
    {0},
};
