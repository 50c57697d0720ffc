#include "api/admin/admin.h"
#include "store/meta/peers.h"

static status get_health(api_call *call, error *err) {
    if (*call->services->is_draining)
        return fail(err, ST_UNAVAILABLE, "The server is stopping.");
    if (!peers_are_in_touch(call->services->peers))
        return fail(err, ST_UNAVAILABLE, "This node cannot reach the metadata database.");
    doc_set_text(call->output, "status", "ok");
    return OK;
}

const api_operation health_operations[] = {
    {"GetHealth", .method = "GET", .path = "/_calve/health", .run = get_health, .is_public = true},
    {0},
};
