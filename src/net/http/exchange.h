/* exchange.h: one HTTP request and its response, the same for HTTP/1.1 and HTTP/2.
 *
 * Promise   A handler runs on a worker. Every exchange is answered exactly once, by http_respond or
 *           http_respond_stream, even if its client has gone. The handler may return first and
 *           leave that to another thread: the request is then parked, and holds no worker.
 * Threads   One at a time. Callbacks run on workers, never two at once for one exchange, and never
 *           before the handler has returned.
 * Memory    The exchange, and all that is in `mem`, last until the response has been sent or the
 *           client has gone. Do not touch it after answering, except from a producer.
 */
#pragma once
#include "base/vec.h"

typedef struct {
    const char *name;
    const char *value;
} http_pair;

typedef VEC(http_pair) http_pairs;

typedef struct {
    arena mem;
    const char *method;
    const char *path;   // As received: not decoded, without the query.
    const char *query;  // As received, without the "?". Empty if there is none.
    http_pairs headers; // Names in lower case, in the order received; :authority appears as "host".
    const char *peer;   // The client's address, without the port.
    bool is_tls;
    bool is_http2;
    slice body; // Whole and padded (buffer.h), unless the server was told to stream it.
    http_pairs response_headers;
} http_exchange;

const char *http_find(const http_pairs *pairs, const char *name); // The first, or null.

// Decodes a query or a form into `mem`. A key with no "=" has an empty value. ST_INVALID for a bad
// escape or a NUL.
MUST_USE status http_parse_query(slice query, arena *mem, http_pairs *out, error *err);

// Copies both. Control characters in the value become spaces. The server adds the framing and Date.
void http_add_header(http_exchange *x, const char *name, const char *value);

// Takes the bytes of `body`, which may be null. For HEAD the body is measured and not sent.
void http_respond(http_exchange *x, int code, buffer *body);

// Takes a streamed request body. The client is held back while `piece` runs, which never answers:
// to stop early, it fails.
typedef struct {
    status (*piece)(void *context, slice bytes, error *err);
    // Called once, with OK after the last piece, or with why a piece or the connection failed.
    // It answers, or sees to it that something does.
    void (*end)(void *context, status result, error *err);
    void *context;
} http_consumer;

// Starts reading a streamed body, sending "100 Continue" if it is awaited. An answer given without
// this call, or before the end, makes the server discard the rest.
void http_receive(http_exchange *x, http_consumer consumer);

typedef enum {
    PRODUCED_MORE,  // Call again when the client has taken enough.
    PRODUCED_WAIT,  // Call again after http_wake, or after `idle_ms`.
    PRODUCED_END,   // The body is complete.
    PRODUCED_ABORT, // Break the response off, so that the client sees that it is incomplete.
} http_progress;

typedef struct {
    http_progress (*next)(void *context, buffer *out); // Appends a piece, or nothing.
    void (*close)(void *context); // Called once, last, however the response ended. May be null.
    void *context;
    int64_t idle_ms; // 0 waits for http_wake alone.
} http_producer;

#define HTTP_LENGTH_UNKNOWN INT64_C(-1)

// For HEAD, `next` is never called.
void http_respond_stream(http_exchange *x, int code, int64_t length, http_producer producer);

// Any thread, at any moment until the producer's `close` returns. A wake is never lost.
void http_wake(http_exchange *x);
