// Signing in. The console trades an access key for short-lived keys with the same rights, so that
// it can forget the secret. Those are sealed rather than stored, so every node accepts them.
#include "api/console/console.h"

static status get_sign_in(api_call *call, error *err) {
    (void)err;
    http_add_header(call->http, "Cache-Control", "no-store");
    doc_set_bool(call->output, "needsKeys", !access_is_open_to_all(call->services->access));
    // Signatures hold the time, and the browser's clock may be wrong.
    doc_set_int(call->output, "nowMs", system_time_ms());
    return OK;
}

static status create_session(api_call *call, error *err) {
    access_keys keys;
    TRY(access_vend(call->services->access, &call->caller, NULL, call->mem, &keys, err));
    http_add_header(call->http, "Cache-Control", "no-store");
    json_t *issued = doc_set_object(call->output, "keys");
    doc_set_text(issued, "id", keys.access_key_id);
    doc_set_text(issued, "secret", keys.secret_access_key);
    doc_set_text(issued, "token", keys.session_token);
    doc_set_int(call->output, "lifetimeMs",
                keys.expires_ms - clock_now_ms(&call->services->rt->clock));
    doc_set_text(call->output, "principal", call->caller.arn);
    doc_set_text(call->output, "account", call->account);
    doc_set_text(call->output, "endpoint", api_endpoint(call));
    return OK;
}

const api_operation console_session_operations[] = {
    {"GetSignIn", .method = "GET", .path = "/_calve/v1/session", .run = get_sign_in,
     .is_public = true},
    {"CreateSession", .method = "POST", .path = "/_calve/v1/session", .run = create_session},
    {0},
};
