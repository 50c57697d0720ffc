#include "store/meta/postgres/listener.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/sync.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { RECONNECT_MS = 500, PROBE_MS = 5000 };

struct pg_listener {
    const pg_server *server;
    meta_hearer *heard;
    void *context;
    int stop; // Readable once the thread is to end.
    thread thread;
};

static bool stops_within(const pg_listener *l, int wait_ms) {
    return poll(&(struct pollfd){l->stop, POLLIN}, 1, wait_ms) > 0;
}

static status listen_on_one_connection(pg_listener *l, error *err) {
    SCOPED(pg_disconnect) pg_session *session = NULL;
    TRY(pg_connect(l->server, &session, err));
    TRY(pg_run(session, (pg_batch){PG_STATEMENTS(SQL("LISTEN " PG_NOTICE_CHANNEL))}, err));
    l->heard(l->context, NULL);

    int64_t probe_at_ms = monotonic_ms() + PROBE_MS;
    while (!stops_within(l, 0)) {
        // Otherwise a dead connection would pass for a quiet one.
        if (monotonic_ms() >= probe_at_ms) {
            TRY(pg_run(session, (pg_batch){PG_STATEMENTS(SQL("SELECT 1"))}, err));
            probe_at_ms = monotonic_ms() + PROBE_MS;
        }
        TRY(pg_hear(session, probe_at_ms, l->stop, l->heard, l->context, err));
    }
    return OK;
}

static void listen_until_stopped(void *listener) {
    error err; // Those who run transactions report an outage.
    while (failed(listen_on_one_connection(listener, &err))) {
        if (stops_within(listener, RECONNECT_MS))
            return;
    }
}

pg_listener *pg_listener_open(const pg_server *server, meta_hearer *heard, void *context) {
    pg_listener *l = NEW(pg_listener);
    *l = (pg_listener){server, heard, context, .stop = eventfd(0, EFD_CLOEXEC)};
    INVARIANT(l->stop >= 0);
    thread_start(&l->thread, "notices", listen_until_stopped, l);
    return l;
}

void pg_listener_close(pg_listener **listener) {
    if (!*listener)
        return;
    eventfd_write((*listener)->stop, 1);
    thread_join(&(*listener)->thread);
    close((*listener)->stop);
    memory_release(listener);
}
