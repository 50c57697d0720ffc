#include "delivery/steward.h"

#include "base/bytes.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/pool.h"
#include "delivery/channel_store.h"
#include "delivery/flushes.h"
#include "store/meta/peers.h"

#define CHANNEL_TOPIC "channel"
#define LEASE_PREFIX "channel/"

enum { POLL_MS = 2000, RETRY_MS = 500 };

struct steward {
    const delivery_dependencies *uses;
    board *board;
    scheduler *scheduler;
    flush_list flushes;
    peer_listener of_channels;
    peer_listener of_peers;

    mutex reviewing; // Guards the next two, and is taken before `lock`.
    bool is_stopped;
    map leases; // A set: the ids of the channels whose leases this node may hold.

    mutex lock;
    ticker *ticker;
    map announced;     // A set of channel ids.
    int64_t all_at_ms; // When all are to be reviewed, in monotonic time.
};

static const char *lease_of(const char *channel_id, arena *mem) {
    return arena_format(mem, LEASE_PREFIX "%s", channel_id);
}

static void let_go(steward *s, const char *channel_id) {
    SCOPED(arena_release) arena mem = {0};
    scheduler_dismiss(s->scheduler, channel_id);
    lease_release(s->uses->peers, lease_of(channel_id, &mem));
    map_remove(&s->leases, slice_text(channel_id));
}

static status review(steward *s, const channel *c, const board_entry *entry, bool is_announced,
                     error *err) {
    SCOPED(arena_release) arena mem = {0};
    bool has_work = c->state != CHANNEL_FAILED;
    flushes_review(&s->flushes, c->id, has_work && c->state != CHANNEL_DELETING ? entry : NULL);
    const char *lease = lease_of(c->id, &mem);
    bool is_held = false;
    if (has_work)
        TRY(lease_claim(s->uses->peers, lease, &is_held, err));
    if (!is_held) {
        let_go(s, c->id);
        return OK;
    }
    set_add(&s->leases, slice_text(c->id));
    scheduler_assign(s->scheduler, &(assignment){c, entry, lease, .is_new = is_announced});
    return OK;
}

static status review_one(steward *s, const char *channel_id, error *err) {
    SCOPED(arena_release) arena mem = {0};
    channel c;
    status found = channel_read(s->uses, channel_id, &mem, &c, err);
    if (found.code == ST_NOT_FOUND) {
        let_go(s, channel_id);
        flushes_review(&s->flushes, channel_id, NULL);
        board_forget(s->board, channel_id);
        return OK;
    }
    TRY(found);
    board_entry *entry;
    TRY(board_read(s->board, &c, 1, &mem, &entry, err));
    return review(s, &c, entry, true, err);
}

// The channels that this node still has to do with, though they were not listed.
static status review_unlisted(steward *s, const channel_vec *listed, error *err) {
    SCOPED(arena_release) arena mem = {0};
    text_vec known = {0};
    flushes_list_channels(&s->flushes, &mem, &known);
    MAP_EACH (lease, &s->leases)
        VEC_PUSH_IN(&mem, &known, arena_text(&mem, lease->key));
    SCOPED(map_release) map seen = {0};
    VEC_EACH (c, listed)
        set_add(&seen, slice_text(c->id));
    VEC_EACH (id, &known) {
        if (set_add(&seen, slice_text(*id)))
            TRY(review_one(s, *id, err));
    }
    return OK;
}

static status review_all(steward *s, error *err) {
    SCOPED(arena_release) arena mem = {0};
    channel_vec all;
    board_entry *entries;
    TRY(channel_read_page(s->uses, NULL, "", INT64_MAX, &mem, &all, err));
    TRY(board_read(s->board, all.items, all.len, &mem, &entries, err));
    for (size_t i = 0; i < all.len; i++)
        TRY(review(s, &all.items[i], &entries[i], false, err));
    return review_unlisted(s, &all, err);
}

static int64_t next_poll_ms(const steward *s) {
    return monotonic_ms() + (peers_are_possible(s->uses->peers) ? POLL_MS : DAY_MS);
}

static status review_what_is_due(steward *s, error *err) {
    mutex_lock(&s->lock);
    SCOPED(map_release) map announced = s->announced;
    s->announced = (map){0};
    bool is_all_due = monotonic_ms() >= s->all_at_ms;
    if (is_all_due)
        s->all_at_ms = next_poll_ms(s);
    mutex_unlock(&s->lock);

    LOCK_SCOPE(&s->reviewing);
    if (s->is_stopped)
        return OK;
    MAP_EACH (id, &announced)
        TRY(review_one(s, (const char *)id->key.ptr, err));
    return is_all_due ? review_all(s, err) : OK;
}

static int64_t tick(void *argument) {
    steward *s = argument;
    error err;
    status reviewed = review_what_is_due(s, &err);
    LOCK_SCOPE(&s->lock);
    if (failed(reviewed)) {
        LOG_DEBUG(&s->uses->rt->log, "cannot review the channels: %s", err.text);
        s->all_at_ms = MIN(s->all_at_ms, monotonic_ms() + RETRY_MS);
    }
    return MAX(s->all_at_ms - monotonic_ms(), 0);
}

// A null id means every channel.
static void hear_of_channel(void *context, const char *channel_id) {
    steward *s = context;
    LOCK_SCOPE(&s->lock);
    if (channel_id)
        set_add(&s->announced, slice_text(channel_id));
    else
        s->all_at_ms = monotonic_ms();
    if (s->ticker)
        ticker_wake(s->ticker);
}

static void hear_of_peers(void *context, const char *released_lease) {
    if (!released_lease || !*released_lease || text_starts_with(released_lease, LEASE_PREFIX))
        hear_of_channel(context, NULL);
}

void steward_announce(steward *s, const char *channel_id) {
    hear_of_channel(s, channel_id);
    peers_tell(s->uses->peers, CHANNEL_TOPIC, channel_id);
}

static void announce_for_scheduler(void *context, const char *channel_id) {
    steward_announce(context, channel_id);
}

void steward_flush(steward *s, const channel_vec *channels, flush_done done, void *context) {
    SCOPED(arena_release) arena mem = {0};
    text_vec ids = {0}; // The channels may be gone as soon as the flush is done.
    VEC_EACH (c, channels)
        VEC_PUSH_IN(&mem, &ids, arena_copy_text(&mem, c->id));
    flushes_ask(&s->flushes, s->board, channels, done, context);
    VEC_EACH (id, &ids)
        steward_announce(s, *id);
}

scheduler *steward_scheduler(steward *s) {
    return s->scheduler;
}

status steward_open(const delivery_dependencies *uses, board *b, steward **out, error *err) {
    SCOPED(steward_close) steward *s = NEW(steward);
    *s = (steward){
        .uses = uses,
        .board = b,
        .scheduler = scheduler_open(uses, b, (announcer){announce_for_scheduler, s}),
        .of_channels = {CHANNEL_TOPIC, hear_of_channel, s},
        .of_peers = {PEERS_CHANGED, hear_of_peers, s},
    };
    peers_listen(uses->peers, &s->of_channels);
    peers_listen(uses->peers, &s->of_peers);
    TRY(review_what_is_due(s, err));
    LOCK_SCOPE(&s->lock);
    s->ticker = ticker_open("delivery-share", tick, s);
    *out = s;
    s = NULL;
    return OK;
}

void steward_stop(steward *s) {
    LOCK_SCOPE(&s->reviewing);
    s->is_stopped = true;
    scheduler_stop(s->scheduler);
    flushes_close(&s->flushes);
    MAP_EACH (id, &s->leases) {
        SCOPED(arena_release) arena mem = {0};
        const char *lease = lease_of((const char *)id->key.ptr, &mem);
        if (lease_is_held(s->uses->peers, lease)) // Out of touch, each try would only wait.
            lease_release(s->uses->peers, lease);
    }
    map_release(&s->leases);
}

void steward_close(steward **handle) {
    steward *s = *handle;
    if (!s)
        return;
    steward_stop(s);
    peers_stop_listening(s->uses->peers, &s->of_channels);
    peers_stop_listening(s->uses->peers, &s->of_peers);
    scheduler_close(&s->scheduler);
    ticker_close(&s->ticker);
    map_release(&s->announced);
    memory_release(handle);
}
