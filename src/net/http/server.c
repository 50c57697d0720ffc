#include "base/memory.h"
#include "net/http/connection.h"
#include "net/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SWEEP_MS = 500,
    STOPPING_SWEEP_MS = 10,
    STOP_GRACE_MS = 3000,
    MAX_ACCEPTS_PER_TURN = 64,
};

static void turn_away(const http_server *server, int fd) {
    if (!server->tls) {
        error why;
        error_set(&why, NULL, "the server has reached its limit of %zu connections",
                  server->limits.max_connections);
        SCOPED(buffer_release) buffer refusal = {0};
        http1_format_refusal(&refusal, 503, why.text);
        send(fd, refusal.ptr, refusal.len, MSG_NOSIGNAL);
    }
    close(fd);
}

static void on_connection(uv_poll_t *listener, int result, int events) {
    (void)result;
    (void)events;
    http_server *server = listener->loop->data;
    for (int count = 0; count < MAX_ACCEPTS_PER_TURN; count++) {
        struct sockaddr_storage peer;
        socklen_t peer_bytes = sizeof peer;
        int fd = accept4(server->listening_fd, (struct sockaddr *)&peer, &peer_bytes,
                         SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            // Out of descriptors, the listener would stay ready for ever. A sweep restarts it.
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                uv_poll_stop(listener);
            return;
        }
        if (server->connections.len >= server->limits.max_connections) {
            turn_away(server, fd);
            continue;
        }
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        connection_open(server, fd, &peer);
    }
}

static void close_handles(http_server *server) {
    while (server->mail.ringing)
        sched_yield();
    uv_close((uv_handle_t *)&server->mail.bell, NULL);
    uv_close((uv_handle_t *)&server->sweeper, NULL);
    uv_close((uv_handle_t *)&server->memory_retry, NULL);
    uv_close((uv_handle_t *)&server->turn_end, NULL);
}

static void on_sweep(uv_timer_t *sweeper) {
    http_server *server = sweeper->loop->data;
    bool is_out_of_time = server->is_stopping && server_now_ms(server) > server->stop_by_ms;
    LIST_EACH (link, &server->connections) {
        if (is_out_of_time)
            connection_close(link->member);
        else
            connection_sweep(link->member);
    }
    if (!server->is_stopping && !uv_is_active((uv_handle_t *)&server->listener))
        uv_poll_start(&server->listener, UV_READABLE, on_connection);
    if (server->is_stopping && !server->connections.len && !server->exchange_count)
        close_handles(server);
}

static void begin_to_stop(http_server *server) {
    server->is_stopping = true;
    server->stop_by_ms = server_now_ms(server) + STOP_GRACE_MS;
    uv_close((uv_handle_t *)&server->listener, NULL);
    close(server->listening_fd);
    uv_timer_start(&server->sweeper, on_sweep, 0, STOPPING_SWEEP_MS);
}

static bool is_asked_to_stop(mailbox *mail) {
    LOCK_SCOPE(&mail->lock);
    return mail->asks_to_stop;
}

static void on_bell(uv_async_t *bell) {
    http_server *server = bell->loop->data;
    exchanges_read_mail(server);
    if (!server->is_stopping && is_asked_to_stop(&server->mail))
        begin_to_stop(server);
}

static void on_turn_end(uv_check_t *check) {
    exchanges_admit_waiters(check->loop->data);
}

static void run_loop(void *argument) {
    http_server *server = argument;
    uv_run(&server->loop, UV_RUN_DEFAULT);
}

// Leaves a quarter of the limit on open files for storage.
static size_t connections_that_fit(size_t wanted) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return wanted;
    return MIN(wanted, files.rlim_cur - (files.rlim_cur / 4));
}

static http_limits with_defaults(http_limits given) {
    return (http_limits){
        .max_connections = connections_that_fit(given.max_connections ?: 10000),
        .head_ms = given.head_ms ?: 10 * SECOND_MS,
        .stall_ms = given.stall_ms ?: 30 * SECOND_MS,
        .idle_ms = given.idle_ms ?: 5 * MINUTE_MS,
        .memory_wait_ms = given.memory_wait_ms ?: 10 * SECOND_MS,
    };
}

static void start_handles(http_server *server) {
    uv_loop_t *loop = &server->loop;
    loop->data = server;
    INVARIANT(uv_async_init(loop, &server->mail.bell, on_bell) == 0);
    INVARIANT(uv_poll_init_socket(loop, &server->listener, server->listening_fd) == 0);
    uv_poll_start(&server->listener, UV_READABLE, on_connection);
    uv_timer_init(loop, &server->memory_retry);
    uv_timer_init(loop, &server->sweeper);
    uv_timer_start(&server->sweeper, on_sweep, SWEEP_MS, SWEEP_MS);
    uv_check_init(loop, &server->turn_end);
    uv_check_start(&server->turn_end, on_turn_end);
}

status http_server_open(runtime *rt, const http_server_options *options, http_server **out,
                        error *err) {
    listener bound;
    TRY(listener_open(options->listen, &bound, err));
    http_server *server = NEW(http_server);
    int result = uv_loop_init(&server->loop);
    if (result != 0) {
        close(bound.fd);
        memory_free(server);
        return fail_errno(err, -result, "cannot start the event loop");
    }
    server->rt = rt;
    server->handler = options->handler;
    server->limits = with_defaults(options->limits);
    server->tls = options->tls;
    server->listening_fd = bound.fd;
    snprintf(server->url, sizeof server->url, "%s://%s", options->tls ? "https" : "http",
             bound.address);
    server->workers = pool_open("worker", MAX(options->worker_count, 1));
    start_handles(server);
    *out = server;
    thread_start(&server->loop_thread, "http", run_loop, server);
    return OK;
}

const char *http_server_url(const http_server *server) {
    return server->url;
}

static void ask_to_stop(mailbox *mail) {
    LOCK_SCOPE(&mail->lock);
    mail->asks_to_stop = true;
    uv_async_send(&mail->bell);
}

void http_server_close(http_server **server) {
    http_server *s = *server;
    if (!s)
        return;
    ask_to_stop(&s->mail);
    thread_join(&s->loop_thread);
    pool_close(&s->workers);
    INVARIANT(uv_loop_close(&s->loop) == 0);
    memory_free(s);
    *server = NULL;
}
