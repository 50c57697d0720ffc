// AWS's two JSON protocols: awsJson, which names the operation in a header, and restJson1.
#include "api/core/service.h"

#include "api/core/body_memory.h"
#include "base/calendar.h"

enum { HTTP_NO_CONTENT = 204 };

static status decode_body(api_call *call, error *err) {
    if (slice_trim(call->http->body).len == 0)
        return OK;
    TRY(api_reserve_decoded(call, doc_tree_bytes(call->http->body), err));
    json_t *body;
    if (failed(doc_parse(call->http->body, call->mem, &body, err)))
        return fail_as(err, ST_INVALID, "Serialization", "Invalid input. The body is %s",
                       err->text);
    if (!json_is_object(body))
        return fail_as(err, ST_INVALID, "Serialization",
                       "Invalid input. The body must be a JSON object.");
    call->input = body;
    return OK;
}

static void send_json(api_call *call, const char *content_type, const json_t *document) {
    buffer body = {0};
    doc_write(&body, document);
    api_respond(call, content_type, &body);
}

json_t *aws_json_error(api_call *call, const api_error_name *name, const char *message) {
    json_t *body = doc_keep(call->mem, json_object());
    doc_set_text(body, "__type", name->name);
    // AWS's framework spells it with a capital; the services' own errors do not.
    bool is_framework = text_equal(name->name, "SerializationException");
    doc_set_text(body, is_framework ? "Message" : "message", message);
    http_add_header(call->http, "x-amzn-ErrorType", name->name);
    return body;
}

status aws_json_find(api_call *call, error *err) {
    const char *target = http_find(&call->http->headers, "x-amz-target");
    if (!target)
        return fail_as(err, ST_NOT_FOUND, "UnknownOperation",
                       "A call to %s must name its operation in the X-Amz-Target header.",
                       call->service->title);
    const char *dot = strrchr(target, '.');
    return api_find_named(call, dot ? dot + 1 : target, err);
}

static const char *aws_json_type(const api_call *call) {
    const char *sent = http_find(&call->http->headers, "content-type");
    return text_starts_with(sent, "application/x-amz-json-1.0") ? "application/x-amz-json-1.0"
                                                                : "application/x-amz-json-1.1";
}

static json_t *epoch_seconds(int64_t epoch_ms) {
    return json_real((double)epoch_ms / 1000);
}

static void aws_json_reply(api_call *call) {
    send_json(call, aws_json_type(call), call->output);
}

static void aws_json_reply_error(api_call *call, const api_error_name *name, const char *message) {
    send_json(call, aws_json_type(call), aws_json_error(call, name, message));
}

const api_protocol aws_json_protocol = {
    .find = aws_json_find,
    .decode = decode_body,
    .time = epoch_seconds,
    .reply = aws_json_reply,
    .reply_error = aws_json_reply_error,
};

// A repeated parameter becomes a list.
static json_t *query_document(api_call *call) {
    json_t *document = doc_keep(call->mem, json_object());
    VEC_EACH (pair, &call->query) {
        json_t *earlier = json_object_get(document, pair->name);
        json_t *value = doc_string(slice_text(pair->value));
        if (json_is_array(earlier))
            doc_append(earlier, value);
        else
            doc_set(document, pair->name, earlier ? json_pack("[Oo]", earlier, value) : value);
    }
    return document;
}

// The path comes last: what it names is what is authorised, and nothing may override that.
status rest_json_decode(api_call *call, error *err) {
    TRY(decode_body(call, err));
    json_object_update_missing(call->input, query_document(call));
    json_object_update(call->input, call->path);
    return OK;
}

void rest_json_reply(api_call *call) {
    if (call->http_status == HTTP_NO_CONTENT)
        api_respond(call, NULL, NULL);
    else
        send_json(call, "application/json", call->output);
}

static void rest_json_reply_error(api_call *call, const api_error_name *name, const char *message) {
    send_json(call, "application/json", aws_json_error(call, name, message));
}

json_t *rfc3339_time(int64_t epoch_ms) {
    return json_string(time_to_text(epoch_ms, TIME_RFC3339).text);
}

const api_protocol rest_json_protocol = {
    .find = api_find_routed,
    .decode = rest_json_decode,
    .input_is_text = true,
    .time = rfc3339_time,
    .reply = rest_json_reply,
    .reply_error = rest_json_reply_error,
};
