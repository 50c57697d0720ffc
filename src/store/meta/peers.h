/* peers.h: the nodes that share one metadata store: who is alive, who does which work, and notices.
 *
 * Promise   None that safety may rest on. A lease keeps two nodes from doing the same work, but one
 *           that wakes from a pause believes for a moment that it still holds its own; a notice
 *           cuts a wait short, but may be lost. So commit by compare-and-swap, and poll as well.
 * Liveness  Each node counts its heartbeats in the metadata. One whose count the others have seen
 *           stand still for PEER_SILENCE_MS is removed with its leases. No clocks are compared.
 * Alone     Where the metadata cannot be shared, the one node holds every lease, hears nothing, and
 *           no call here touches the store. Callers need not tell the two cases apart.
 * Threads   Any. Never call while holding a metadata write, but for peers_tell_on_commit.
 */
#pragma once
#include "base/runtime.h"
#include "store/meta/meta.h"

typedef struct peers peers;

enum { PEER_BEAT_MS = 1000, PEER_SILENCE_MS = 8000 };

// Joins. `seat` names the place where this process runs, and a node that had it before is removed
// at once, so that a restart need not wait for its own silence.
MUST_USE status peers_open(const runtime *rt, meta_store *meta, const char *seat, peers **out,
                           error *err);
// Starts to leave: from now on work goes to the others, as soon as this node has released it.
void peers_drain(peers *p);
void peers_close(peers **p); // Releases every lease.

const char *peers_self(const peers *p);  // This process's id, which no other ever has.
bool peers_are_possible(const peers *p); // False when alone for good: there is nothing to poll for.
size_t peers_count(peers *p);            // The nodes that take work, as last seen; at least 1.
size_t peers_count_others(peers *p);     // All but this one, even those that are leaving.
bool peers_is_leaving(peers *p);         // Since peers_drain; never when alone.
bool peers_are_in_touch(peers *p);       // False once this node has been silent for too long.

// For SQL that looks for work whose node is gone: the table `nodes (id)` lists the living, and
// `leases (name, node)` their leases. Both are empty when alone.

// ---- Leases, by any name, such as "channel/ID" ----

// Whether this node should do the named work now. Each name falls to one living node, evenly, and
// moves only when nodes come or go. That node gets the lease once it is free, and any other gives
// it up here: so ask between pieces of work, never during one. Free of I/O unless the lease moves.
MUST_USE status lease_claim(peers *p, const char *name, bool *is_held, error *err);
// The same for work that has to be done here, such as a request's: any free lease is taken.
MUST_USE status lease_seize(peers *p, const char *name, bool *is_held, error *err);
// As lease_seize, but waits that long for another node to release it.
MUST_USE status lease_await(peers *p, const char *name, int64_t patience_ms, bool *is_held,
                            error *err);
bool lease_is_held(peers *p, const char *name); // No I/O. For giving up long work early.
void lease_release(peers *p, const char *name); // Does nothing if it is not held.

// How many leases of any node have names that start so. 0 when alone.
MUST_USE status leases_count(peers *p, const char *prefix, int64_t *out, error *err);

// ---- Notices ----

// Heard when nodes have come or gone, or another has released a lease: claim again.
#define PEERS_CHANGED "peers"

// Tells the other nodes. A topic has no spaces, and a subject at most 4 KiB.
void peers_tell(peers *p, const char *topic, const char *subject);
MUST_USE status peers_tell_on_commit(peers *p, meta_txn *txn, const char *topic,
                                     const char *subject, error *err);

// The caller's memory, until it stops listening.
typedef struct peer_listener {
    const char *topic;
    // Runs under a lock: it must be quick, and must neither use the metadata nor stop a listener.
    // A null subject means that anything may have changed, as after a lost connection.
    void (*heard)(void *context, const char *subject);
    void *context;
    struct peer_listener *next; // The peers'.
} peer_listener;

void peers_listen(peers *p, peer_listener *listener);
void peers_stop_listening(peers *p, peer_listener *listener); // Accepts one that never listened.
