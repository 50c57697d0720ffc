#include "api/athena/athena.h"

#include "api/athena/members.h"

// Each is an InvalidRequestException, and the name here is its AthenaErrorCode.
static const api_error_name athena_errors[] = {
    {ST_NOT_FOUND, "UnknownOperation", 400, "UnknownOperationException"},
    {ST_INVALID, "MalformedQuery", 400, "MALFORMED_QUERY"},
    {ST_INVALID, "TokenMismatch", 400, "IDEMPOTENT_PARAMETER_MISMATCH"},
    {ST_INVALID, "Validation", 400, "INVALID_INPUT"},
    {ST_NOT_FOUND, "Metadata", 400, "MetadataException"},
    {ST_IN_USE, "QueryState", 400, "INVALID_QUERY_EXECUTION_STATE"},
    {ST_INVALID, NULL, 400, "INVALID_INPUT"},
    {ST_UNSUPPORTED, NULL, 400, "NOT_SUPPORTED"},
    {ST_NOT_FOUND, NULL, 400, "INVALID_INPUT"},
    {ST_EXISTS, NULL, 400, "INVALID_INPUT"},
    {ST_IN_USE, NULL, 400, "INVALID_INPUT"},
    {ST_CONFLICT, NULL, 400, "INVALID_INPUT"},
    {ST_LIMIT, NULL, 400, "INVALID_INPUT"},
    {ST_THROTTLED, NULL, 400, "TooManyRequestsException"},
    {ST_DENIED, NULL, 400, "AccessDeniedException"},
    {0},
};

// Clients speak either AWS's JSON protocol or REST, with the same documents.
static const api_protocol *spoken(const http_exchange *x) {
    return http_find(&x->headers, "x-amz-target") ? &aws_json_protocol : &rest_json_protocol;
}

static void reply_error(api_call *call, const api_error_name *name, const char *message) {
    bool is_code = !strpbrk(name->name, "abcdefghijklmnopqrstuvwxyz");
    api_error_name exception = *name;
    if (is_code)
        exception.name = "InvalidRequestException";
    json_t *body = aws_json_error(call, &exception, message);
    doc_set_text(body, "Message", message);
    json_object_del(body, "message");
    doc_set_text(body, "AthenaErrorCode", is_code ? name->name : NULL);
    buffer text = {0};
    doc_write(&text, body);
    api_respond(call,
                spoken(call->http) == &aws_json_protocol ? "application/x-amz-json-1.1"
                                                         : "application/json",
                &text);
}

static status decode(api_call *call, error *err) {
    return spoken(call->http)->decode(call, err);
}

static json_t *encode_time(int64_t epoch_ms) {
    return aws_json_protocol.time(epoch_ms);
}

static void reply(api_call *call) {
    spoken(call->http)->reply(call);
}

static const api_protocol over_rest = {
    .find = api_find_routed,
    .decode = decode,
    .input_is_text = true,
    .time = encode_time,
    .reply = reply,
    .reply_error = reply_error,
};

static const api_protocol over_json = {
    .find = aws_json_find,
    .decode = decode,
    .time = encode_time,
    .reply = reply,
    .reply_error = reply_error,
};

static const api_protocol *choose_protocol(const http_exchange *x) {
    return spoken(x) == &aws_json_protocol ? &over_json : &over_rest;
}

const api_service athena_api = {
    .title = "Athena",
    .signing_names = TEXTS("athena"),
    .target_prefix = "AmazonAthena",
    .protocol = choose_protocol,
    .operations =
        (const api_operation *const[]){athena_execution_operations, athena_work_group_operations,
                                       athena_metadata_operations, NULL},
    .errors = athena_errors,
};
