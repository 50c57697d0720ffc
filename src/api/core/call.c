#include "api/core/call.h"

#include "api/core/call_audit.h"
#include "api/core/error_names.h"
#include "base/digest.h"
#include "base/encoding.h"

enum { SCOPE_MARK_BYTES = 6, FIRST_SERVER_ERROR = 500 };

void api_detach(api_call *call) {
    call->is_detached = true;
}

void api_respond(api_call *call, const char *content_type, buffer *body) {
    if (!call->is_detached) // Once it is set, the dispatcher may be reading it on another thread.
        api_detach(call);
    api_audit(call, OK, NULL);
    if (content_type)
        http_add_header(call->http, "Content-Type", content_type);
    http_respond(call->http, call->http_status, body);
}

void api_finish(api_call *call, status result, const error *err) {
    api_audit(call, result, err);
    if (succeeded(result)) {
        call->protocol->reply(call);
        return;
    }
    const api_error_name *name = api_name_error(call->service, result, err);
    bool is_our_fault = name->http_status >= FIRST_SERVER_ERROR && result.code != ST_UNSUPPORTED;
    logger_write(&call->services->rt->log, is_our_fault ? LEVEL_WARNING : LEVEL_DEBUG,
                 "%s %s failed: %s: %s", call->service->title,
                 call->operation ? call->operation->name : "request", name->name, err->text);
    call->http_status = name->http_status;
    if (call->service->is_query_compatible)
        http_add_header(
            call->http, "x-amzn-query-error",
            arena_format(call->mem, "%s;%s", name->name, is_our_fault ? "Receiver" : "Sender"));
    call->protocol->reply_error(call, name, err->text);
}

const char *api_declared_text(const api_call *call, const char *name) {
    for (const shape *rule = call->operation->input; rule && rule->name; rule++) {
        if (text_equal(rule->name, name))
            return doc_text(call->input, name);
    }
    return NULL;
}

status api_authorize(api_call *call, const char *action, const access_resource *resource,
                     error *err) {
    status result = access_check(call->services->access, &call->caller, action, resource, err);
    if (result.code == ST_DENIED) {
        call->denial.action = arena_copy_text(call->mem, action);
        call->denial.arn = arena_copy_text(call->mem, resource->arn);
    }
    return result;
}

const char *api_endpoint(api_call *call) {
    if (call->services->advertised_url)
        return call->services->advertised_url;
    const char *host = http_find(&call->http->headers, "host");
    return arena_format(call->mem, "%s://%s", call->http->is_tls ? "https" : "http",
                        host ? host : "localhost");
}

json_t *api_time(const api_call *call, int64_t epoch_ms) {
    return call->protocol->time(epoch_ms);
}

void api_set_time(const api_call *call, json_t *object, const char *key, int64_t epoch_ms) {
    doc_set(object, key, api_time(call, epoch_ms));
}

// A token is the hex of a mark and a position. The mark catches mistakes and keeps no secret: a
// forged position only skips entries that the caller may list anyway.
static digest scope_mark(api_call *call, const char *scope, slice position) {
    const char *whole_scope = arena_format(call->mem, "%s/%s", call->operation->name, scope);
    digest mark = hmac_sha256(slice_text(whole_scope), position);
    mark.len = SCOPE_MARK_BYTES;
    return mark;
}

const char *api_page_token(api_call *call, const char *scope, const char *position) {
    digest mark = scope_mark(call, scope, slice_text(position));
    SCOPED(buffer_release) buffer token = {0};
    hex_encode(&token, digest_view(&mark));
    hex_encode(&token, slice_text(position));
    return arena_text(call->mem, buffer_view(&token));
}

status api_page_position(api_call *call, const char *scope, const char *token,
                         const char **position, error *err) {
    *position = "";
    if (!token || !*token)
        return OK;
    SCOPED(buffer_release) buffer bytes = {0};
    bool is_hex = hex_decode(&bytes, slice_text(token));
    slice rest = slice_drop(buffer_view(&bytes), SCOPE_MARK_BYTES);
    digest mark = scope_mark(call, scope, rest);
    if (!is_hex || !slice_starts_with(buffer_view(&bytes), digest_view(&mark)))
        return fail_as(err, ST_INVALID, "InvalidPageToken", "Invalid NextToken.");
    *position = arena_text(call->mem, rest);
    return OK;
}

const char *api_number_token(api_call *call, const char *scope, int64_t position) {
    return api_page_token(call, scope, arena_format(call->mem, "%jd", (intmax_t)position));
}

status api_page_number(api_call *call, const char *scope, const char *token, int64_t *position,
                       error *err) {
    const char *digits;
    TRY(api_page_position(call, scope, token, &digits, err));
    uint64_t number = 0;
    if (*digits && (!slice_to_u64(slice_text(digits), &number) || number > API_PAGE_NUMBER_MAX))
        return fail_as(err, ST_INVALID, "InvalidPageToken", "Invalid NextToken.");
    *position = (int64_t)number;
    return OK;
}
