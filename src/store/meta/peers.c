#include "store/meta/peers.h"

#include "base/bytes.h"
#include "base/digest.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/random.h"
#include "base/sync.h"
#include "base/vec.h"

#include <stdio.h>

typedef struct {
    uuid_text id;
    int64_t beats;
    bool is_leaving;
    int64_t silent_ms; // How long this node has watched `beats` stand still.
} node;

typedef VEC(node) node_vec;

struct peers {
    const runtime *rt;
    meta_store *meta;
    bool is_alone;
    uuid_text self;
    char *seat;
    ticker *heart;
    bool has_warned; // The heart's.

    mutex lock;
    node_vec nodes; // As last seen, by id.
    int64_t last_beat_ms;
    bool is_leaving;
    map held; // The names of this node's leases.

    mutex moving;     // Held while leases change in the store, and taken before `lock`.
    bool is_in_doubt; // The store may list leases for this node that `held` does not.

    mutex listeners_lock;
    peer_listener *listeners;
};

// ---- Notices ----

static void announce_here(peers *p, slice topic, const char *subject) {
    LOCK_SCOPE(&p->listeners_lock);
    for (peer_listener *listener = p->listeners; listener; listener = listener->next) {
        if (topic.len == 0 || slice_equal(topic, slice_text(listener->topic)))
            listener->heard(listener->context, subject);
    }
}

// A notice is "SENDER TOPIC SUBJECT".
static void hear(void *context, const char *notice) {
    peers *p = context;
    if (!notice) {
        announce_here(p, (slice){0}, NULL);
        return;
    }
    slice rest = slice_text(notice);
    slice sender = slice_cut(&rest, ' ');
    slice topic = slice_cut(&rest, ' ');
    if (topic.len == 0 || slice_equal(sender, slice_text(p->self.text)))
        return;
    if (slice_equal(topic, SLICE(PEERS_CHANGED)))
        ticker_wake(p->heart);
    announce_here(p, topic, rest.len ? (const char *)rest.ptr : "");
}

status peers_tell_on_commit(peers *p, meta_txn *txn, const char *topic, const char *subject,
                            error *err) {
    if (p->is_alone)
        return OK;
    SCOPED(arena_release) arena mem = {0};
    return meta_notify(txn, arena_format(&mem, "%s %s %s", p->self.text, topic, subject), err);
}

// Runs a statement, if there is one, and tells the others in the same transaction.
static status change_and_tell(peers *p, const meta_statement *change, const char *topic,
                              const char *subject, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(p->meta, &txn, err));
    if (change)
        TRY(meta_run(txn, *change, err));
    TRY(peers_tell_on_commit(p, txn, topic, subject, err));
    return meta_commit(txn, err);
}

void peers_tell(peers *p, const char *topic, const char *subject) {
    error err;
    if (!p->is_alone && failed(change_and_tell(p, NULL, topic, subject, &err)))
        LOG_DEBUG(&p->rt->log, "a notice was not sent: %s", err.text);
}

void peers_listen(peers *p, peer_listener *listener) {
    LOCK_SCOPE(&p->listeners_lock);
    listener->next = p->listeners;
    p->listeners = listener;
}

void peers_stop_listening(peers *p, peer_listener *listener) {
    LOCK_SCOPE(&p->listeners_lock);
    peer_listener **link = &p->listeners;
    while (*link && *link != listener)
        link = &(*link)->next;
    if (*link)
        *link = listener->next;
}

// ---- Leases ----

static uint64_t affinity(const char *node_id, const char *name) {
    hasher h = hasher_start(DIGEST_MD5);
    hasher_add(&h, slice_text(node_id));
    hasher_add(&h, slice_text(name));
    digest sum = hasher_finish(&h);
    return load_le64(sum.bytes);
}

// Rendezvous hashing: all nodes agree without talking, and few names move when one comes or goes.
static bool falls_to_self(peers *p, const char *name) {
    LOCK_SCOPE(&p->lock);
    uint64_t own = affinity(p->self.text, name);
    VEC_EACH (other, &p->nodes) {
        if (!other->is_leaving && affinity(other->id.text, name) > own)
            return false;
    }
    return !p->is_leaving;
}

static bool is_in_touch(const peers *p) {
    return monotonic_ms() - p->last_beat_ms < PEER_SILENCE_MS;
}

bool peers_are_in_touch(peers *p) {
    LOCK_SCOPE(&p->lock);
    return p->is_alone || is_in_touch(p);
}

bool lease_is_held(peers *p, const char *name) {
    if (p->is_alone)
        return true;
    LOCK_SCOPE(&p->lock);
    return is_in_touch(p) && set_has(&p->held, slice_text(name));
}

static status record_lease(peers *p, const char *name, bool *is_held, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    int64_t taken;
    TRY(meta_begin_rows(p->meta, &txn, err));
    TRY(meta_change(txn,
                    SQL("INSERT INTO leases (name, node) SELECT $1, id FROM nodes WHERE id = $2"
                        " ON CONFLICT (name) DO UPDATE SET node = $2 WHERE leases.node = $2",
                        name, p->self.text),
                    &taken, err));
    if (taken)
        TRY(meta_commit(txn, err));
    *is_held = taken;
    return OK;
}

status lease_seize(peers *p, const char *name, bool *is_held, error *err) {
    *is_held = lease_is_held(p, name);
    if (*is_held)
        return OK;
    LOCK_SCOPE(&p->moving);
    status recorded = record_lease(p, name, is_held, err);
    p->is_in_doubt |= recorded.code == ST_UNKNOWN_OUTCOME;
    LOCK_SCOPE(&p->lock);
    if (*is_held)
        set_add(&p->held, slice_text(name));
    return recorded;
}

status lease_await(peers *p, const char *name, int64_t patience_ms, bool *is_held, error *err) {
    enum { POLL_MS = 50 };
    for (int64_t deadline_ms = monotonic_ms() + patience_ms;; sleep_ms(POLL_MS)) {
        TRY(lease_seize(p, name, is_held, err));
        if (*is_held || monotonic_ms() >= deadline_ms)
            return OK;
    }
}

status lease_claim(peers *p, const char *name, bool *is_held, error *err) {
    if (p->is_alone || falls_to_self(p, name))
        return lease_seize(p, name, is_held, err);
    lease_release(p, name);
    *is_held = false;
    return OK;
}

status leases_count(peers *p, const char *prefix, int64_t *out, error *err) {
    *out = 0;
    if (p->is_alone)
        return OK;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(p->meta, &txn, err));
    return meta_query_int(
        txn, SQL("SELECT count(*) FROM leases WHERE starts_with(name, $1)", prefix), out, err);
}

static bool forget_lease(peers *p, const char *name) {
    LOCK_SCOPE(&p->lock);
    return map_remove(&p->held, slice_text(name)) != NULL;
}

void lease_release(peers *p, const char *name) {
    LOCK_SCOPE(&p->moving);
    if (!forget_lease(p, name))
        return;
    error err;
    meta_statement release =
        SQL("DELETE FROM leases WHERE name = $1 AND node = $2", name, p->self.text);
    p->is_in_doubt |= failed(change_and_tell(p, &release, PEERS_CHANGED, name, &err));
}

// Makes the store and `held` agree by emptying both. The work is then claimed afresh.
static status settle_doubt(peers *p, bool was_removed, error *err) {
    LOCK_SCOPE(&p->moving);
    p->is_in_doubt |= was_removed;
    if (!p->is_in_doubt)
        return OK;
    mutex_lock(&p->lock);
    map_release(&p->held);
    mutex_unlock(&p->lock);
    meta_statement resign = SQL("DELETE FROM leases WHERE node = $1", p->self.text);
    TRY(change_and_tell(p, &resign, PEERS_CHANGED, "", err));
    p->is_in_doubt = false;
    announce_here(p, SLICE(PEERS_CHANGED), NULL);
    return OK;
}

// ---- Membership ----

bool peers_is_leaving(peers *p) {
    LOCK_SCOPE(&p->lock);
    return p->is_leaving;
}

// Counts one beat and lists the nodes. `is_new` tells that this node was not among them.
static status beat(peers *p, node_vec *seen, bool *is_new, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    int64_t beats;
    meta_rows rows;
    TRY(meta_begin_rows(p->meta, &txn, err));
    TRY(meta_query_int(txn,
                       SQL("INSERT INTO nodes (id, seat, beats, is_leaving) VALUES ($1, $2, 1, $3)"
                           " ON CONFLICT (id) DO UPDATE SET beats = nodes.beats + 1,"
                           " is_leaving = $3 RETURNING beats",
                           p->self.text, p->seat, peers_is_leaving(p)),
                       &beats, err));
    *is_new = beats == 1;
    TRY(meta_query(txn, SQL("SELECT id, beats, is_leaving FROM nodes ORDER BY id"), &mem, &rows,
                   err));
    VEC_EACH (row, &rows) {
        node next = {.beats = row_int(row, 1), .is_leaving = row_int(row, 2)};
        snprintf(next.id.text, sizeof next.id.text, "%s", row_text(row, 0));
        VEC_PUSH(seen, next);
    }
    return meta_commit(txn, err);
}

static const node *find_node(const node_vec *nodes, const char *id) {
    VEC_EACH (candidate, nodes) {
        if (text_equal(candidate->id.text, id))
            return candidate;
    }
    return NULL;
}

// Takes over `seen`, and tells whether work may have to move.
static bool remember_nodes(peers *p, node_vec *seen) {
    LOCK_SCOPE(&p->lock);
    int64_t now_ms = monotonic_ms();
    // Time in which this node was itself frozen or cut off says nothing about the others.
    int64_t watched_ms = MIN(now_ms - p->last_beat_ms, 2 * PEER_BEAT_MS);
    bool has_changed = seen->len != p->nodes.len || !is_in_touch(p);
    VEC_EACH (now, seen) {
        const node *before = find_node(&p->nodes, now->id.text);
        has_changed |= !before || before->is_leaving != now->is_leaving;
        if (before && before->beats == now->beats)
            now->silent_ms = before->silent_ms + watched_ms;
    }
    vec_release(&p->nodes);
    p->nodes = *seen;
    *seen = (node_vec){0};
    p->last_beat_ms = now_ms;
    return has_changed;
}

// Only the heart changes `nodes`, so it reads them without the lock.
static status remove_silent_nodes(peers *p, error *err) {
    VEC_EACH (other, &p->nodes) {
        if (other->silent_ms < PEER_SILENCE_MS)
            continue;
        meta_statement removal =
            SQL("DELETE FROM nodes WHERE id = $1 AND beats = $2", other->id.text, other->beats);
        TRY(change_and_tell(p, &removal, PEERS_CHANGED, "", err));
        LOG_WARNING(&p->rt->log, "node %s has gone silent; its work moves", other->id.text);
        ticker_wake(p->heart);
    }
    return OK;
}

static status keep_in_touch(peers *p, error *err) {
    node_vec seen = {0};
    bool is_new = false;
    status counted = beat(p, &seen, &is_new, err);
    // Before the leases count as fresh again: they went with the node's row.
    status settled = succeeded(counted) || is_new ? settle_doubt(p, is_new, err) : counted;
    if (succeeded(counted) && remember_nodes(p, &seen))
        announce_here(p, SLICE(PEERS_CHANGED), NULL);
    vec_release(&seen);
    TRY(counted);
    TRY(settled);
    return remove_silent_nodes(p, err);
}

static int64_t heart_tick(void *argument) {
    peers *p = argument;
    error err;
    bool has_failed = failed(keep_in_touch(p, &err));
    if (has_failed && !p->has_warned)
        LOG_WARNING(&p->rt->log, "this node is out of touch with the cluster: %s", err.text);
    p->has_warned = has_failed;
    return PEER_BEAT_MS;
}

static status join(peers *p, error *err) {
    static const char *const steps[] = {
        "CREATE TABLE nodes (id TEXT PRIMARY KEY, seat TEXT NOT NULL, beats BIGINT NOT NULL,"
        " is_leaving BIGINT NOT NULL);"
        "CREATE TABLE leases (name TEXT PRIMARY KEY,"
        " node TEXT NOT NULL REFERENCES nodes (id) ON DELETE CASCADE);"
        "CREATE INDEX leases_by_node ON leases (node);",
        NULL,
    };
    TRY(meta_migrate(p->meta, "peers", steps, err));
    if (p->is_alone)
        return OK;
    TRY(meta_write(p->meta, SQL("DELETE FROM nodes WHERE seat = $1", p->seat), NULL, err));
    TRY(keep_in_touch(p, err));
    p->heart = ticker_open("heart", heart_tick, p);
    meta_listen(p->meta, hear, p);
    return OK;
}

status peers_open(const runtime *rt, meta_store *meta, const char *seat, peers **out, error *err) {
    peers *p = NEW(peers);
    p->rt = rt;
    p->meta = meta;
    p->is_alone = !meta_is_shared(meta);
    p->self = uuid_random();
    p->seat = memory_copy_text(seat);
    status joined = join(p, err);
    if (failed(joined))
        peers_close(&p);
    *out = p;
    return joined;
}

void peers_drain(peers *p) {
    if (p->is_alone)
        return;
    mutex_lock(&p->lock);
    p->is_leaving = true;
    mutex_unlock(&p->lock);
    error err; // The next beat says the same.
    meta_statement mark = SQL("UPDATE nodes SET is_leaving = 1 WHERE id = $1", p->self.text);
    if (failed(change_and_tell(p, &mark, PEERS_CHANGED, "", &err)))
        LOG_DEBUG(&p->rt->log, "cannot tell the other nodes of the stop: %s", err.text);
}

static void leave(peers *p) {
    meta_listen(p->meta, NULL, NULL);
    ticker_close(&p->heart);
    error err;
    meta_statement removal = SQL("DELETE FROM nodes WHERE id = $1", p->self.text);
    if (failed(change_and_tell(p, &removal, PEERS_CHANGED, "", &err)))
        LOG_WARNING(&p->rt->log, "the other nodes will wait for this one's silence: %s", err.text);
}

void peers_close(peers **p) {
    if (!*p)
        return;
    if ((*p)->heart)
        leave(*p);
    vec_release(&(*p)->nodes);
    map_release(&(*p)->held);
    memory_free((*p)->seat);
    memory_free(*p);
    *p = NULL;
}

const char *peers_self(const peers *p) {
    return p->self.text;
}

bool peers_are_possible(const peers *p) {
    return !p->is_alone;
}

size_t peers_count(peers *p) {
    LOCK_SCOPE(&p->lock);
    size_t count = 0;
    VEC_EACH (other, &p->nodes)
        count += !other->is_leaving;
    return MAX(count, 1);
}

size_t peers_count_others(peers *p) {
    LOCK_SCOPE(&p->lock);
    return p->nodes.len - (find_node(&p->nodes, p->self.text) != NULL);
}
