#include "store/meta/peers.h"

#include "base/memory.h"
#include "cli/part.h"

#include <stdlib.h>
#include <sys/utsname.h>

// The data directory is locked, so whichever node had it on this host before is dead.
static const char *seat_of(server *s) {
    struct utsname system = {0};
    uname(&system);
    SCOPED(memory_release) char *directory = realpath(s->data_directory, NULL);
    return arena_format(&s->invocation->mem, "%s:%s", system.nodename,
                        directory ? directory : s->data_directory);
}

static status open_peers(server *s, error *err) {
    return peers_open(s->services.rt, s->services.meta, seat_of(s), &s->services.peers, err);
}

static void drain_peers(server *s) {
    peers_drain(s->services.peers);
}

static void close_peers(server *s) {
    peers_close(&s->services.peers);
}

const server_part peers_part = {
    .stage = STAGE_PEERS,
    .open = open_peers,
    .drain = drain_peers,
    .close = close_peers,
};
