#include "api/athena/gateway.h"

#include "api/core/dispatcher.h"
#include "base/memory.h"

#include <stdlib.h>

enum { GATEWAY_WORKERS = 4, GATEWAY_CONNECTIONS = 256 };

typedef struct {
    query_gateway base;
    services services; // The server's, but for the address and the meter.
    dispatcher *dispatcher;
    http_handler inner;
    http_server *listener;
    const principal *caller;
    const access_keys *_Atomic keys; // Set after `caller`.
} gateway;

static bool is_admitted(const gateway *g, const http_exchange *x) {
    const access_keys *keys = g->keys;
    return keys && text_equal(http_find(&x->headers, "host"), g->base.url + strlen("http://")) &&
           text_equal(http_find(&x->headers, "x-amz-security-token"), keys->session_token);
}

static bool streams_body(void *context, const http_exchange *x) {
    const gateway *g = context;
    return g->inner.streams_body(g->inner.context, x);
}

static void handle(void *context, http_exchange *x) {
    const gateway *g = context;
    if (!is_admitted(g, x)) {
        buffer body = {0};
        buffer_append_text(&body, "A query may reach only this server, and only as its caller.\n");
        http_respond(x, 403, &body);
        return;
    }
    x->peer = g->caller->source_ip;
    x->is_tls = g->caller->is_secure;
    g->inner.handle(g->inner.context, x);
}

static void refuse(void *context, http_exchange *x, status why, const error *err) {
    const gateway *g = context;
    g->inner.refuse(g->inner.context, x, why, err);
}

static void admit(query_gateway *base, const principal *caller, const access_keys *keys) {
    gateway *g = (gateway *)base;
    g->caller = caller;
    g->keys = keys;
}

static void close_gateway(query_gateway *base) {
    gateway *g = (gateway *)base;
    http_server_close(&g->listener);
    dispatcher_close(&g->dispatcher);
    memory_free(g);
}

static status open_gateway(void *context, query_gateway **out, error *err) {
    const gateway_backing *backing = context;
    gateway *g = NEW(gateway);
    g->base.admit = admit;
    g->base.close = close_gateway;
    g->services = *backing->services;
    g->services.scanned_bytes = &g->base.scanned_bytes;
    g->dispatcher = dispatcher_open(&g->services, backing->apis, backing->api_count);
    g->inner = dispatcher_handler(g->dispatcher);
    http_server_options options = {
        .listen = "127.0.0.1:0",
        .worker_count = GATEWAY_WORKERS,
        .handler = {streams_body, handle, refuse, g},
        .limits.max_connections = GATEWAY_CONNECTIONS,
    };
    status opened = http_server_open(g->services.rt, &options, &g->listener, err);
    if (failed(opened)) {
        close_gateway(&g->base);
        return opened;
    }
    g->services.advertised_url = g->base.url = http_server_url(g->listener);
    g->base.port = (uint16_t)strtoul(strrchr(g->base.url, ':') + 1, NULL, 10);
    *out = &g->base;
    return OK;
}

gateway_opener gateways_backed_by(gateway_backing *backing) {
    return (gateway_opener){open_gateway, backing};
}
