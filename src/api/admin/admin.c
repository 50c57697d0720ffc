#include "api/admin/admin.h"

static const api_protocol *protocol(const http_exchange *x) {
    (void)x;
    return &rest_json_protocol;
}

static const api_operation *const operations[] = {
    health_operations,
    metrics_operations,
    admin_channel_operations,
    NULL,
};

const api_service admin_api = {
    .title = "Calve",
    .signing_names = CHOICES("calve"),
    .path_prefix = "/_calve",
    .accepts_basic_auth = true,
    .protocol = protocol,
    .operations = operations,
};
