/* S3's wire format, and the names of its errors. */
#include "api/core/body_memory.h"
#include "api/core/error_names.h"
#include "api/s3/checksum.h"
#include "api/s3/s3.h"
#include "base/utf8.h"
#include "net/aws_chunked.h"
#include "net/xml.h"

#define S3_XMLNS "http://s3.amazonaws.com/doc/2006-03-01/"
#define KIND(name, http_status) {.kind = (name), (http_status), (name)}

static const api_error_name errors[] = {
    KIND("BadDigest", 400),
    KIND("BucketAlreadyOwnedByYou", 409),
    KIND("BucketNotEmpty", 409),
    KIND("EntityTooLarge", 400),
    KIND("EntityTooSmall", 400),
    KIND("ExpiredToken", 400),
    KIND("IllegalLocationConstraintException", 400),
    KIND("IncompleteBody", 400),
    KIND("InvalidBucketName", 400),
    KIND("InvalidDigest", 400),
    KIND("InvalidLocationConstraint", 400),
    KIND("InvalidPart", 400),
    KIND("InvalidPartNumber", 416),
    KIND("InvalidPartOrder", 400),
    KIND("InvalidRange", 416),
    KIND("InvalidRequest", 400),
    KIND("InvalidStorageClass", 400),
    KIND("InvalidTag", 400),
    KIND("InvalidToken", 400),
    KIND("InvalidURI", 400),
    KIND("MalformedPolicy", 400),
    KIND("MalformedXML", 400),
    KIND("MetadataTooLarge", 400),
    KIND("MethodNotAllowed", 405),
    KIND("NoSuchBucket", 404),
    KIND("NoSuchBucketPolicy", 404),
    KIND("NoSuchKey", 404),
    KIND("NoSuchTagSet", 404),
    KIND("NoSuchUpload", 404),
    KIND("PreconditionFailed", 412),
    KIND("S3TablesUnsupportedHeader", 400),
    KIND("TooManyBuckets", 400),
    {.kind = "BodyTooLarge", 400, "MaxMessageLengthExceeded"},
    {.kind = "InvalidPageToken", 400, "InvalidArgument"},
    {.kind = "KeyTooLong", 400, "KeyTooLongError"},
    {.kind = "MalformedAuthorization", 400, "AuthorizationHeaderMalformed"},
    {.kind = "MalformedPayload", 400, "InvalidRequest"},
    {.kind = "MissingAuthentication", 403, "AccessDenied"},
    {.kind = "PayloadMismatch", 400, "XAmzContentSHA256Mismatch"},
    {.kind = "RequestExpired", 403, "RequestTimeTooSkewed"},
    {.kind = "Serialization", 400, "InvalidArgument"},
    {.kind = "SignatureMismatch", 403, "SignatureDoesNotMatch"},
    {.kind = "UnknownKey", 403, "InvalidAccessKeyId"},
    {.kind = "Validation", 400, "InvalidArgument"},
    {ST_INVALID, NULL, 400, "InvalidArgument"},
    {ST_LIMIT, NULL, 400, "InvalidRequest"},
    {ST_CONFLICT, NULL, 409, "ConditionalRequestConflict"},
    {ST_DENIED, NULL, 403, "AccessDenied"},
    {ST_UNSUPPORTED, NULL, 501, "NotImplemented"},
    {ST_THROTTLED, NULL, 503, "SlowDown"},
    {ST_NO_SPACE, NULL, 503, "ServiceUnavailable"},
    {ST_UNAVAILABLE, NULL, 503, "ServiceUnavailable"},
    {ST_UNKNOWN_OUTCOME, NULL, 500, "InternalError"},
    {ST_IO, NULL, 500, "InternalError"},
    {ST_CORRUPT, NULL, 500, "InternalError"},
    {0},
};

const char *s3_error_code(status result, const error *err) {
    return api_name_error(&s3_api, result, err)->name;
}

const char *s3_quote_etag(arena *mem, const char *etag) {
    return arena_format(mem, "\"%s\"", etag);
}

const char *s3_unquote_etag(arena *mem, slice etag) {
    etag = slice_trim(etag);
    if (slice_skip_prefix(&etag, SLICE("\"")) && slice_ends_with(etag, SLICE("\"")))
        etag.len--;
    return arena_text(mem, etag);
}

void s3_set_owner(const api_call *call, json_t *object, const char *key) {
    doc_set_text(doc_set_object(object, key), "ID", call->account);
}

status s3_unwrap_body(api_call *call, buffer *out, error *err) {
    payload_decoder *payload;
    TRY(payload_open(call->http, call->signature, sink_to_buffer(out), &payload, err));
    TRY(payload_write(payload, call->http->body, err));
    TRY(payload_finish(payload, err));
    // These headers describe the finished object there, not the body.
    if (text_equal(call->operation->name, "CompleteMultipartUpload"))
        return OK;
    s3_digests digests;
    TRY(s3_digests_of_request(call, NULL, &digests, err));
    s3_digests_add(&digests, buffer_view(out));
    object_seal unused;
    return s3_digests_finish(&digests, call, payload_trailers(payload), &unused, err);
}

static status decode(api_call *call, error *err) {
    VEC_EACH (parameter, &call->query) {
        if (!utf8_is_valid(slice_text(parameter->value)))
            return fail(err, ST_INVALID, "The parameter %s is not UTF-8.", parameter->name);
        doc_set_text(call->input, parameter->name, parameter->value);
    }
    TRY(s3_check_headers(call, err));
    if (call->operation->streams_body || call->http->body.len == 0)
        return OK;
    SCOPED(buffer_release) buffer body = {0};
    TRY(s3_unwrap_body(call, &body, err));
    TRY(api_reserve_decoded(call, xml_tree_bytes(buffer_view(&body)), err));
    return body.len ? xml_parse(buffer_view(&body), call->input, err) : OK;
}

static void write_error(const api_call *call, const char *code, const char *message, buffer *out) {
    json_t *body = doc_keep(call->mem, json_object());
    doc_set_text(body, "Code", code);
    doc_set(body, "Message", doc_string(slice_text(message)));
    doc_set_text(body, "RequestId", call->request_id);
    xml_write(out, "Error", body, (xml_style){0});
}

void s3_write_result(api_call *call, status result, const error *err, buffer *out) {
    if (failed(result)) {
        write_error(call, s3_error_code(result, err), err->text, out);
        return;
    }
    const char *root;
    json_t *value;
    json_object_foreach (call->output, root, value)
        xml_write(out, root, value, (xml_style){.xmlns = S3_XMLNS});
}

static void send_xml(api_call *call, int http_status, buffer *body) {
    if (body->len)
        http_add_header(call->http, "content-type", "application/xml");
    http_respond(call->http, http_status, body);
}

static void reply(api_call *call) {
    SCOPED(buffer_release) buffer body = {0};
    if (json_object_size(call->output))
        buffer_append_text(&body, XML_DECLARATION);
    s3_write_result(call, OK, NULL, &body);
    send_xml(call, call->http_status, &body);
}

static void reply_error(api_call *call, const api_error_name *name, const char *message) {
    // S3 tells a presigned URL whose time is up from a clock that is wrong.
    bool is_old_url =
        text_equal(name->kind, "RequestExpired") && http_find(&call->query, "X-Amz-Expires");
    SCOPED(buffer_release) buffer body = {0};
    buffer_append_text(&body, XML_DECLARATION);
    write_error(call, is_old_url ? "AccessDenied" : name->name, message, &body);
    send_xml(call, name->http_status, &body);
}

static const api_protocol *protocol(const http_exchange *x) {
    static const api_protocol rest_xml = {
        .find = s3_find_operation,
        .decode = decode,
        .input_is_text = true,
        .time = rfc3339_time,
        .reply = reply,
        .reply_error = reply_error,
    };
    (void)x;
    return &rest_xml;
}

// Operations that a query parameter or a header selects come before the plain ones.
static const api_operation *const operations[] = {
    s3_refused_operations,
    s3_tagging_operations,
    s3_policy_operations,
    s3_copy_operations,
    s3_multipart_operations,
    s3_bucket_operations,
    s3_list_operations,
    s3_get_operations,
    s3_put_operations,
    s3_delete_operations,
    NULL,
};

const api_service s3_api = {
    .title = "S3",
    .signing_names = TEXTS("s3"),
    .protocol = protocol,
    .operations = operations,
    .errors = errors,
};
