/* server.h: the listening socket, its event loop, and the workers that run handlers.
 *
 * The server enforces the limits on connections, headers, body size and slow clients, and reserves
 * bodies from the runtime's request memory, holding clients back while that is short.
 */
#pragma once
#include "base/runtime.h"
#include "net/http/exchange.h"

typedef struct http_server http_server;

typedef struct {
    // On the event loop, once the headers are in, so it must be quick. True: `handle` runs at once
    // and may call http_receive. False: it runs when the whole body is in x->body.
    bool (*streams_body)(void *context, const http_exchange *x);
    void (*handle)(void *context, http_exchange *x);
    // Answers, in the client's protocol, a request whose headers were read but which the server
    // refuses: ST_LIMIT for a body that is too large, ST_THROTTLED for lack of memory.
    void (*refuse)(void *context, http_exchange *x, status why, const error *err);
    void *context;
} http_handler;

// A member that is 0 takes the default in its comment.
typedef struct {
    size_t max_connections; // 10,000, or what the limit on open files leaves room for.
    int64_t head_ms;        // 10 s to send a request's headers.
    int64_t stall_ms;       // 30 s without progress on a body, in either direction.
    int64_t idle_ms;        // 5 minutes between requests.
    int64_t memory_wait_ms; // 10 s for request memory to come free.
} http_limits;

typedef struct {
    const char *listen; // HOST:PORT. Port 0 picks a free one.
    size_t worker_count;
    http_handler handler;
    struct tls_identity *tls; // Borrowed. Null serves plain text.
    http_limits limits;
} http_server_options;

// Binds, and starts serving on threads of its own.
MUST_USE status http_server_open(runtime *rt, const http_server_options *options, http_server **out,
                                 error *err);
const char *http_server_url(const http_server *server); // "http://127.0.0.1:4566"

// Stops accepting, gives requests in progress a few seconds, ends streamed responses, and returns
// once every exchange has been answered and freed.
void http_server_close(http_server **server);
