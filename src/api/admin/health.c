#include "api/admin/admin.h"

static status get_health(api_call *call, error *err) {
    (void)err;
    doc_set_text(call->output, "status", "ok");
    return OK;
}

const api_operation health_operations[] = {
    {"GetHealth", .method = "GET", .path = "/_calve/health", .run = get_health, .is_public = true},
    {0},
};
