/* server_private.h: what the parts of the HTTP server share.
 *
 *     listener ─► connection ─► http1 or http2 ─► exchange ─► workers
 *                                                     ▲          │
 *                                                     └─ mailbox ┘
 *
 * Threads   All belongs to the event loop's thread, but for the mailbox. Calls run only from left
 *           to right; what an exchange has to say, its protocol asks for.
 */
#pragma once
#include "base/pool.h"
#include "net/http/list.h"
#include "net/http/server.h"

#include <uv.h>

enum {
    HTTP_MAX_HEAD_BYTES = 64 * 1024,
    HTTP_MAX_BODY_BYTES = 16 * 1024 * 1024,
    HTTP_READ_BYTES = 64 * 1024,
};

// How other threads get the loop's attention.
typedef struct {
    mutex lock;
    list exchanges; // Those with news.
    bool asks_to_stop;
    uv_async_t bell;
    _Atomic int ringing; // Threads that may be about to ring the bell, which must outlast that.
} mailbox;

struct http_server {
    runtime *rt;
    http_handler handler;
    http_limits limits;
    struct tls_identity *tls;
    char url[128];

    thread loop_thread;
    pool *workers;
    mailbox mail;

    uv_loop_t loop;
    int listening_fd;
    uv_poll_t listener;
    uv_timer_t sweeper;
    uv_timer_t memory_retry;
    uv_check_t turn_end;

    list connections;
    size_t exchange_count;
    list memory_waiters;     // Exchanges, oldest first.
    size_t unreserved_bytes; // Held by exchanges that have no reservation yet.
    bool is_stopping;
    int64_t stop_by_ms;

    uint8_t read_space[HTTP_READ_BYTES]; // Shared, so that idle connections need none.
};

static inline int64_t server_now_ms(const http_server *server) {
    return (int64_t)uv_now(&server->loop);
}
