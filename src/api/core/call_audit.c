#include "api/core/call_audit.h"

#include "access/pattern.h"
#include "api/core/error_names.h"

enum { PARAMETERS_MAX = 8, PARAMETER_MAX_BYTES = 2048 };

// By name, so that a new operation is audited unless it plainly moves data or only reads.
static const char *const data_calls[] = {"*Records",      "PutRecord",   "*Object*",
                                         "*Multipart*",   "UploadPart*", "PutLogEvents",
                                         "PutMetricData", "report*",     NULL};
static const char *const reading_calls[] = {
    "Get*", "List*", "Describe*", "BatchGet*", "Filter*", "Check*", "Query*", "Subscribe*", NULL};

// What a call was about. Anything else in its input might be private.
static const char *const naming_members[] = {"*Name",       "*Arn",   "namespace",
                                             "AccessKeyId", "Status", NULL};

static bool changes_settings(const api_call *call) {
    const char *name = call->operation ? call->operation->name : NULL;
    return name && !patterns_include(data_calls, name) && !patterns_include(reading_calls, name) &&
           !text_equal(call->http->method, "GET") && !text_equal(call->http->method, "HEAD");
}

static void add_parameters(const api_call *call, json_t *event) {
    json_t *parameters = doc_set_object(event, "parameters");
    const char *key;
    json_t *value;
    json_object_foreach (call->input, key, value) {
        if (json_is_string(value) &&
            strlen(key) + json_string_length(value) <= PARAMETER_MAX_BYTES &&
            patterns_include(naming_members, key) && json_object_size(parameters) < PARAMETERS_MAX)
            json_object_set(parameters, key, value);
    }
}

static const char *outcome_of(const api_call *call, status result) {
    if (result.code == ST_UNAUTHENTICATED)
        return "unauthenticated";
    if (result.code == ST_DENIED)
        return "denied";
    if (failed(result))
        return "failed";
    return call->denial.action ? "denied in part" : "ok";
}

static void set_bounded(json_t *event, const char *key, const char *text) {
    if (text)
        doc_set(event, key, doc_string(slice_take(slice_text(text), PARAMETER_MAX_BYTES)));
}

void api_audit(api_call *call, status result, const error *err) {
    bool is_refused =
        result.code == ST_UNAUTHENTICATED || result.code == ST_DENIED || call->denial.action;
    if (call->is_audited || !(is_refused || (call->caller.arn && changes_settings(call))))
        return;
    call->is_audited = true;

    json_t *event = doc_keep(call->mem, json_object());
    doc_set_text(event, "outcome", outcome_of(call, result));
    doc_set_text(event, "request_id", call->request_id);
    doc_set_text(event, "source_ip", call->http->peer);
    doc_set_text(event, "principal", call->caller.arn);
    set_bounded(event, "access_key_id",
                call->caller.arn ? call->caller.access_key_id : call->claimed_key_id);
    doc_set_text(event, "origin_key_id", doc_text(call->caller.grant, "origin"));
    doc_set_text(event, "region", call->region);
    doc_set_text(event, "service", call->service->title);
    set_bounded(event, "operation", call->operation ? call->operation->name : NULL);
    if (call->caller.arn) {
        doc_set_text(event, "action", call->denial.action ? call->denial.action : call->action);
        set_bounded(event, "resource", call->denial.action ? call->denial.arn : call->resource.arn);
        add_parameters(call, event);
    }
    if (failed(result)) {
        doc_set_text(event, "error", api_name_error(call->service, result, err)->name);
        // Why a signature fails is told with the request's headers, and they may hold a token.
        if (result.code == ST_DENIED)
            doc_set_text(event, "message", err->text);
    }
    access_audit(call->services->access, event);
}
