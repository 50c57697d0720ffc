/* gateway.h: one query's own way into the server: plain HTTP on a loopback port.
 *
 * Promise   It serves the server's APIs with all their checks, but only to the keys that it has
 *           admitted, and only under its own address: as a proxy it leads nowhere else.
 * Threads   One at a time, but any may read `scanned_bytes`.
 */
#pragma once
#include "access/access.h"

typedef struct query_gateway query_gateway;
struct query_gateway {
    const char *url; // "http://127.0.0.1:PORT"
    uint16_t port;
    _Atomic int64_t scanned_bytes; // Of objects sent, leaving Iceberg's metadata out.

    // Once. Policies then see requests as coming from where `caller` came. It borrows both.
    void (*admit)(query_gateway *gateway, const principal *caller, const access_keys *keys);
    void (*close)(query_gateway *gateway);
};

typedef struct {
    status (*open)(void *context, query_gateway **out, error *err);
    void *context;
} gateway_opener;
