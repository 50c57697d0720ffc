#include "api/core/cbor_protocol.h"

#include "api/core/body_memory.h"
#include "format/cbor/cbor.h"

#define OPERATION_MARK "/operation/"

static status find(api_call *call, error *err) {
    const char *mark = strstr(call->http->path, OPERATION_MARK);
    if (!mark || !text_equal(call->http->method, "POST"))
        return fail_as(err, ST_NOT_FOUND, "UnknownOperation",
                       "An rpc-v2-cbor call is a POST to /service/NAME/operation/NAME.");
    return api_find_named(call, mark + strlen(OPERATION_MARK), err);
}

status cbor_decode_body(api_call *call, error *err) {
    if (call->http->body.len == 0)
        return OK;
    TRY(api_reserve_decoded(call, cbor_tree_bytes(call->http->body), err));
    json_t *body;
    if (failed(cbor_parse_document(call->http->body, call->mem, &body, err)))
        return fail_as(err, ST_INVALID, "Serialization", "Invalid input. The body is %s.",
                       err->text);
    if (!json_is_object(body))
        return fail_as(err, ST_INVALID, "Serialization",
                       "Invalid input. The body must be a CBOR map.");
    call->input = body;
    return OK;
}

static void send_cbor(api_call *call, const json_t *document) {
    buffer body = {0};
    cbor_write_document(&body, document);
    http_add_header(call->http, "smithy-protocol", "rpc-v2-cbor");
    api_respond(call, "application/cbor", &body);
}

static void reply(api_call *call) {
    send_cbor(call, call->output);
}

static void reply_error(api_call *call, const api_error_name *name, const char *message) {
    json_t *body = doc_keep(call->mem, json_object());
    doc_set_text(body, "__type", name->name);
    doc_set_text(body, "message", message);
    send_cbor(call, body);
}

const api_protocol rpc_cbor_protocol = {
    .find = find,
    .decode = cbor_decode_body,
    .time = cbor_time,
    .reply = reply,
    .reply_error = reply_error,
};
