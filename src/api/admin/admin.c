#include "api/admin/admin.h"

#include "api/console/console.h"
#include "base/base64.h"
#include "base/utf8.h"

const char *admin_region(const api_call *call) {
    return doc_text_or(call->input, "region", call->region);
}

json_t *admin_string(slice text) {
    SCOPED(buffer_release) buffer clean = {0};
    for (size_t at; (at = slice_find_byte(text, 0)) != SLICE_NONE;
         text = slice_drop(text, at + 1)) {
        buffer_append(&clean, slice_take(text, at));
        buffer_append_text(&clean, "\uFFFD");
    }
    buffer_append(&clean, text);
    return doc_string(buffer_view(&clean));
}

void admin_set_payload(json_t *into, slice payload) {
    if (utf8_is_valid(payload) && slice_find_byte(payload, 0) == SLICE_NONE) {
        doc_set(into, "data", doc_string(payload));
        return;
    }
    SCOPED(buffer_release) buffer encoded = {0};
    base64_encode(&encoded, payload);
    doc_set(into, "rawData", doc_string(buffer_view(&encoded)));
}

static const api_protocol *protocol(const http_exchange *x) {
    (void)x;
    return &rest_json_protocol;
}

static const api_operation *const operations[] = {
    health_operations,
    metrics_operations,
    admin_channel_operations,
    admin_record_operations,
    admin_table_operations,
    destination_operations,
    widen_operations,
    admin_dead_letter_operations,
    admin_pipeline_operations,
    status_operations,
    cost_operations,
    CONSOLE_OPERATIONS,
    NULL,
};

const api_service admin_api = {
    .title = "Calve",
    .signing_names = TEXTS("calve"),
    .path_prefix = "/_calve",
    .accepts_basic_auth = true,
    .protocol = protocol,
    .operations = operations,
};
