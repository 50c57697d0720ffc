#include "net/http/connection.h"

#include "base/memory.h"
#include "net/tls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

enum {
    MAX_READS_PER_TURN = 16,
    FIRST_READ_BYTES = 16 * 1024,
    QUIET_FAREWELL_MS = 2000, // How long an ending connection waits on a silent client.
};

// Moving bytes

static transfer receive_plain(connection *c, uint8_t *into, size_t count) {
    ssize_t received = recv(c->fd, into, count, 0);
    if (received > 0)
        return (transfer){TRANSFER_DONE, (size_t)received};
    if (received == 0)
        return (transfer){TRANSFER_FINISHED};
    return (transfer){errno == EAGAIN || errno == EINTR ? TRANSFER_NEEDS_READ : TRANSFER_FAILED};
}

static transfer send_plain(connection *c, slice first, slice second) {
    struct iovec parts[] = {{(void *)first.ptr, first.len}, {(void *)second.ptr, second.len}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    ssize_t sent = sendmsg(c->fd, &message, MSG_NOSIGNAL);
    if (sent >= 0)
        return (transfer){TRANSFER_DONE, (size_t)sent};
    return (transfer){errno == EAGAIN || errno == EINTR ? TRANSFER_NEEDS_WRITE : TRANSFER_FAILED};
}

static void refuse_plain_text(connection *c) {
    tls_session_close(&c->tls);
    http1_format_refusal(&c->output, 400, "this port speaks TLS: use https:// in the address");
    c->ending = ENDING_GENTLY;
}

static void note_transfer(connection *c, transfer moved) {
    switch (moved.result) {
    case TRANSFER_DONE:
        c->active_ms = server_now_ms(c->server);
        break;
    case TRANSFER_NEEDS_READ:
        c->may_be_readable = false;
        break;
    case TRANSFER_NEEDS_WRITE:
        c->is_write_blocked = true;
        break;
    case TRANSFER_FINISHED:
        c->peer_has_finished = true;
        break;
    case TRANSFER_NOT_TLS:
        refuse_plain_text(c);
        break;
    case TRANSFER_FAILED:
        c->ending = ENDING_NOW;
        break;
    }
}

static slice take_unread(connection *c, uint8_t *into, size_t count) {
    count = MIN(count, c->unread.len);
    memcpy(into, c->unread.ptr, count);
    buffer_consume(&c->unread, count);
    if (!c->unread.len)
        buffer_release(&c->unread);
    return slice_of(into, count);
}

static slice receive(connection *c, uint8_t *into, size_t count) {
    transfer moved = c->tls ? tls_read(c->tls, into, count) : receive_plain(c, into, count);
    note_transfer(c, moved);
    // A short read has emptied the socket, and a call to prove it can be spared.
    if (!c->tls && moved.bytes < count)
        c->may_be_readable = false;
    return slice_of(into, moved.bytes);
}

slice connection_read(connection *c, uint8_t *into, size_t count) {
    return c->unread.len ? take_unread(c, into, count) : receive(c, into, count);
}

void connection_unread(connection *c, slice bytes) {
    if (!bytes.len)
        return;
    buffer joined = {0};
    buffer_append(&joined, bytes);
    buffer_append(&joined, buffer_view(&c->unread));
    buffer_release(&c->unread);
    c->unread = joined;
}

size_t connection_send(connection *c, slice more) {
    size_t sent = 0;
    size_t total = c->output.len + more.len;
    while (sent < total && !c->is_write_blocked && c->ending != ENDING_NOW) {
        slice first = slice_drop(buffer_view(&c->output), sent);
        slice second = slice_drop(more, sent - MIN(sent, c->output.len));
        transfer moved =
            c->tls ? tls_write(c->tls, first.len ? first : second) : send_plain(c, first, second);
        note_transfer(c, moved);
        if (moved.result != TRANSFER_DONE)
            break;
        sent += moved.bytes;
    }
    size_t from_output = MIN(sent, c->output.len);
    if (from_output == c->output.len)
        buffer_release(&c->output);
    else
        buffer_consume(&c->output, from_output);
    return sent - from_output;
}

// Before and after the protocol

// Over TLS as well, an HTTP/2 client opens with this, so ALPN's result need not be asked for.
static void choose_protocol(connection *c) {
    const slice preface = SLICE("PRI * HTTP/2.0");
    buffer_append(&c->unread, receive(c, c->server->read_space, FIRST_READ_BYTES));
    slice start = slice_take(buffer_view(&c->unread), preface.len);
    if (start.len < preface.len && slice_starts_with(preface, start)) {
        if (c->peer_has_finished)
            c->ending = ENDING_NOW;
        return;
    }
    c->protocol = slice_equal(start, preface) ? &http2_protocol : &http1_protocol;
    if (c->protocol->open)
        c->protocol->open(c);
}

static void drop_protocol(connection *c) {
    if (c->protocol)
        c->protocol->close(c);
    c->protocol = NULL;
    buffer_release(&c->unread);
}

// Closing with input unread would reset the connection, and the client could lose its answer.
static void say_farewell(connection *c) {
    if (c->protocol) {
        drop_protocol(c);
        c->deadline_ms = server_now_ms(c->server) + c->server->limits.stall_ms;
    }
    connection_send(c, (slice){0});
    if (c->output.len)
        return;
    if (!c->has_shut_output) {
        tls_session_close(&c->tls);
        shutdown(c->fd, SHUT_WR);
        c->has_shut_output = true;
    }
    if (c->peer_has_finished)
        c->ending = ENDING_NOW;
}

// The turn of a connection

static bool has_buffered_input(const connection *c) {
    return (c->protocol && c->unread.len) || (c->tls && tls_has_input(c->tls));
}

static bool can_read(const connection *c) {
    if (c->ending == ENDING_NOW || (c->protocol && !c->protocol->wants_input(c)))
        return false;
    if (!c->protocol && c->is_write_blocked && c->ending == ENDING_NONE)
        return false; // The TLS handshake must get its own bytes out first.
    return has_buffered_input(c) || (c->may_be_readable && !c->peer_has_finished);
}

static void read_once(connection *c) {
    if (c->protocol)
        c->protocol->read(c);
    else if (c->ending == ENDING_NONE)
        choose_protocol(c);
    else
        receive(c, c->server->read_space, HTTP_READ_BYTES);
}

static void write_all(connection *c) {
    if (c->protocol && c->ending == ENDING_NONE)
        c->protocol->write(c);
    if (c->ending == ENDING_GENTLY)
        say_farewell(c);
}

static void on_ready(uv_poll_t *poll, int result, int events);

// Changing what is watched costs system calls, so input stays watched until some must be left
// unread. A request and its answer then change nothing.
static void watch(connection *c) {
    bool has_more_to_do = can_read(c);
    int events = 0;
    if (has_more_to_do || (!c->may_be_readable && !c->peer_has_finished))
        events |= UV_READABLE;
    if (c->is_write_blocked || (has_more_to_do && has_buffered_input(c)))
        events |= UV_WRITABLE;
    if (events != c->watched_events)
        uv_poll_start(&c->poll, events, on_ready);
    c->watched_events = events;
}

static void take_turn(connection *c) {
    write_all(c);
    for (int reads = 0; reads < MAX_READS_PER_TURN && can_read(c); reads++) {
        read_once(c);
        write_all(c);
    }
    if (c->ending == ENDING_NOW)
        connection_close(c);
    else
        watch(c);
}

static void on_ready(uv_poll_t *poll, int result, int events) {
    connection *c = poll->data;
    if (result < 0)
        c->ending = ENDING_NOW;
    if (events & UV_READABLE)
        c->may_be_readable = true;
    if (events & UV_WRITABLE)
        c->is_write_blocked = false;
    take_turn(c);
}

void connection_attend(connection *c, exchange *changed) {
    if (c->protocol->notice)
        c->protocol->notice(c, changed);
    take_turn(c);
}

static bool has_waited_enough(const connection *c) {
    int64_t now_ms = server_now_ms(c->server);
    if (now_ms > c->deadline_ms)
        return true;
    if (c->ending == ENDING_NONE)
        return c->server->is_stopping;
    int64_t patience_ms = c->server->is_stopping ? 0 : QUIET_FAREWELL_MS;
    return c->has_shut_output && now_ms - c->active_ms > patience_ms;
}

void connection_sweep(connection *c) {
    if (c->protocol)
        c->protocol->sweep(c);
    else if (has_waited_enough(c))
        c->ending = ENDING_NOW;
    if (c->ending != ENDING_NONE || c->protocol == &http2_protocol || c->server->is_stopping)
        take_turn(c);
}

static void describe_peer(connection *c, const struct sockaddr_storage *peer) {
    const struct in6_addr *v6 = &((const struct sockaddr_in6 *)peer)->sin6_addr;
    if (peer->ss_family == AF_INET)
        inet_ntop(AF_INET, &((const struct sockaddr_in *)peer)->sin_addr, c->peer, sizeof c->peer);
    else if (IN6_IS_ADDR_V4MAPPED(v6))
        inet_ntop(AF_INET, &v6->s6_addr[12], c->peer, sizeof c->peer);
    else
        inet_ntop(AF_INET6, v6, c->peer, sizeof c->peer);
}

void connection_open(http_server *server, int fd, const struct sockaddr_storage *peer) {
    connection *c = NEW(connection);
    if (uv_poll_init_socket(&server->loop, &c->poll, fd) != 0) {
        close(fd);
        memory_free(c);
        return;
    }
    c->poll.data = c;
    c->server = server;
    c->fd = fd;
    c->active_ms = server_now_ms(server);
    c->deadline_ms = c->active_ms + server->limits.head_ms;
    describe_peer(c, peer);
    if (server->tls)
        c->tls = tls_session_open(server->tls, fd);
    list_append(&server->connections, &c->link, c);
    watch(c);
}

static void free_connection(uv_handle_t *poll) {
    memory_free(poll->data);
}

void connection_close(connection *c) {
    drop_protocol(c);
    buffer_release(&c->output);
    list_remove(&c->server->connections, &c->link);
    uv_close((uv_handle_t *)&c->poll, free_connection);
    tls_session_close(&c->tls);
    close(c->fd);
}
