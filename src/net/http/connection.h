/* connection.h: one accepted socket, plain or TLS, and the protocol that is spoken on it. */
#pragma once
#include "net/http/exchange_private.h"

#include <netinet/in.h>

typedef struct connection connection;

// A protocol never closes its connection. It sets `ending`, which takes effect when it returns.
typedef struct {
    void (*open)(connection *c); // May be null.
    bool (*wants_input)(const connection *c);
    void (*read)(connection *c);                // Reads once, and acts on what came.
    void (*write)(connection *c);               // Sends what it can.
    void (*notice)(connection *c, exchange *x); // The exchange has changed. May be null.
    void (*sweep)(connection *c);               // Enforces timeouts, and begins a shutdown.
    void (*close)(connection *c);               // Detaches every exchange and frees `session`.
} wire_protocol;

extern const wire_protocol http1_protocol;
extern const wire_protocol http2_protocol;

typedef enum {
    ENDING_NONE,
    ENDING_GENTLY, // Send `output`, and drop what arrives until the client closes too.
    ENDING_NOW,
} connection_ending;

struct connection {
    http_server *server;
    list_link link;
    int fd;
    struct tls_session *tls;
    char peer[INET6_ADDRSTRLEN];

    const wire_protocol *protocol; // Null until the first bytes tell which, and again at the end.
    void *session;                 // The protocol's.

    buffer unread;     // Received, and put back.
    buffer output;     // To be sent.
    int64_t active_ms; // When bytes last moved.
    connection_ending ending;
    bool peer_has_finished; // It will send no more.

    uv_poll_t poll;
    int watched_events;
    bool may_be_readable;
    bool is_write_blocked;
    bool has_shut_output;
    int64_t deadline_ms; // While there is no protocol.
};

void connection_open(http_server *server, int fd, const struct sockaddr_storage *peer);
void connection_attend(connection *c, exchange *changed);
void connection_sweep(connection *c);
void connection_close(connection *c);

// For protocols.

slice connection_read(connection *c, uint8_t *into, size_t count); // Empty if nothing came.
void connection_unread(connection *c, slice bytes);
// Sends `output` and then `more`, as far as the socket takes them. Returns how much of `more` went.
size_t connection_send(connection *c, slice more);

// An HTTP/1.1 response that ends the connection, for a request that cannot be handed on.
void http1_format_refusal(buffer *out, int code, const char *message);
