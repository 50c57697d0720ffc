#include "delivery/scheduler.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "delivery/channel_source.h"
#include "delivery/channel_store.h"
#include "delivery/legs.h"
#include "delivery/relay.h"
#include "delivery/runner.h"

#define MIN_ROUND_BYTES (8 * MIB)
#define MAX_ROUND_BYTES (128 * MIB)

enum {
    TICK_MS = 1000, // The longest sleep, which bounds how late a jump of the clock is seen.
    MEMORY_POLL_MS = 20,
    BORROWER_PATIENCE_MS = 30000,
};

// Freshness is the longest wait until a record is readable, so a round starts early enough to
// take twice as long as recent ones. It never starts before half time: files would only shrink.
static int64_t longest_wait_ms(const runner *r) {
    int64_t margin_ms = MIN(r->freshness_ms / 5, 5 * SECOND_MS);
    return r->freshness_ms - MIN(2 * r->round_ms + margin_ms, r->freshness_ms / 2);
}

// In monotonic time.
static int64_t due_at(runner *r, int64_t now_ms, int64_t monotonic_now_ms) {
    if (r->is_running || r->borrowers || atomic_load(&r->is_cancelled))
        return NEVER;
    bool is_waiting = r->retry_at_ms != NEVER;
    if (r->flush_asked > r->flush_answered && !(is_waiting && r->holds_flushes))
        r->deadline_ms = MIN(r->deadline_ms, monotonic_now_ms);
    else if (is_waiting)
        return r->retry_at_ms;
    else if (atomic_load(&r->oldest_ms) != SOURCE_LATEST) {
        // A backlog counts as due since its last round, so that it cannot starve other channels.
        int64_t wait_ms = MAX(longest_wait_ms(r) - lag_of(r, now_ms), 0);
        r->deadline_ms = MIN(r->deadline_ms, monotonic_now_ms + wait_ms);
    }
    return r->deadline_ms;
}

// A destination that has fallen silent holds its thread for minutes, so one is kept for the rest.
static bool may_start(const scheduler *s, bool is_remote) {
    return !is_remote || s->running_remote < MAX(s->max_running - 1, 1);
}

// Legs of other nodes' relays

typedef struct {
    scheduler *owner;
    task task;
    reservation memory;
} errand;

static void note_offers(void *context) {
    scheduler *s = context;
    atomic_store(&s->has_offers, true);
    scheduler_wake(s);
}

static void hear_of_legs(void *context, const char *subject) {
    (void)subject;
    note_offers(context);
}

static void run_errand(void *argument) {
    SCOPED(memory_release) errand *e = argument;
    scheduler *s = e->owner;
    delivery_round round = round_for(s, &s->is_stopping, &e->memory);
    error err; // The leader delivers it instead, and reports the fault if it meets it too.
    status result = relay_help(&round, note_offers, s, &err);
    if (failed(result) && result.code != ST_NOT_FOUND)
        LOG_DEBUG(&s->uses->rt->log, "gave up a leg of another node's channel: %s", err.text);
    arena_release(&round.mem);
    reservation_release(&e->memory);
    LOCK_SCOPE(&s->lock);
    s->running--;
    s->running_remote--;
    condition_broadcast(&s->round_ended);
    scheduler_wake(s);
}

// It counts as remote, since it may be, and since it waits for other nodes.
static void start_errand(scheduler *s) {
    reservation memory;
    if (!atomic_load(&s->has_offers) || atomic_load(&s->is_stopping) || !may_start(s, true) ||
        !budget_reserve(&s->uses->rt->delivery_memory, s->round_bytes, 0, &memory))
        return;
    atomic_store(&s->has_offers, false);
    errand *e = NEW(errand);
    *e = (errand){s, {run_errand, e}, memory};
    s->running++;
    s->running_remote++;
    pool_submit(s->pool, &e->task);
}

// The clock

// Starts the round that is due first, or says how long to sleep before looking again.
static int64_t start_next(scheduler *s) {
    int64_t now_ms = now_of(s);
    int64_t monotonic_now_ms = monotonic_ms();
    runner *first = NULL;
    int64_t first_due_ms = NEVER;
    MAP_EACH (entry, &s->runners) {
        runner *r = entry->value;
        int64_t due_ms = due_at(r, now_ms, monotonic_now_ms);
        if (due_ms < first_due_ms && may_start(s, r->is_remote)) {
            first = r;
            first_due_ms = due_ms;
        }
    }
    if (s->running == s->max_running)
        return TICK_MS;
    if (!first || first_due_ms > monotonic_now_ms) {
        start_errand(s);
        return MIN(first_due_ms - monotonic_now_ms, TICK_MS);
    }
    if (!budget_reserve(&s->uses->rt->delivery_memory, s->round_bytes, 0, &first->memory))
        return MEMORY_POLL_MS;
    first->is_running = true;
    first->users++;
    s->running++;
    s->running_remote += first->is_remote;
    pool_submit(s->pool, &first->task);
    return 0;
}

static void post_new_lags(scheduler *s) {
    SCOPED(vec_release) VEC(runner *) lagging = {0};
    mutex_lock(&s->lock);
    MAP_EACH (entry, &s->runners) {
        runner *r = entry->value;
        if (!r->is_running && atomic_exchange(&r->has_new_lag, false)) {
            r->users++;
            VEC_PUSH(&lagging, r);
        }
    }
    mutex_unlock(&s->lock);
    VEC_EACH (r, &lagging) {
        if (!atomic_load(&s->is_stopping))
            runner_post_lag(*r);
        runner_release(r);
    }
}

static int64_t tick(void *argument) {
    scheduler *s = argument;
    post_new_lags(s);
    LOCK_SCOPE(&s->lock);
    if (monotonic_ms() - s->reported_ms >= TICK_MS) {
        s->reported_ms = monotonic_ms();
        MAP_EACH (entry, &s->runners)
            runner_report(entry->value, now_of(s));
    }
    return start_next(s);
}

scheduler *scheduler_open(const delivery_dependencies *uses, board *b, announcer tell) {
    scheduler *s = NEW(scheduler);
    *s = (scheduler){.uses = uses, .board = b, .announcer = tell};
    // Rounds wait for syncs as well as compute, so there are more of them than processors.
    size_t limit_bytes = uses->rt->delivery_memory.limit_bytes;
    s->round_bytes =
        MIN(MAX(limit_bytes / (processor_count() + 1), MIN_ROUND_BYTES), MAX_ROUND_BYTES);
    s->round_bytes = MAX(s->round_bytes, MIN(limit_bytes / 3, 24 * MIB));
    s->max_running = MAX(MIN(limit_bytes / s->round_bytes, processor_count() + 1), 1);
    s->pool = pool_open("delivery", s->max_running);
    s->of_legs = (peer_listener){LEGS_TOPIC, hear_of_legs, s};
    peers_listen(uses->peers, &s->of_legs);
    LOCK_SCOPE(&s->waking);
    s->ticker = ticker_open("delivery-clock", tick, s);
    return s;
}

void scheduler_wake(scheduler *s) {
    LOCK_SCOPE(&s->waking);
    if (s->ticker)
        ticker_wake(s->ticker);
}

// Channels

// Null if the channel is not this node's. The caller releases it.
static runner *find_runner(scheduler *s, const char *channel_id) {
    LOCK_SCOPE(&s->lock);
    runner *r = map_get(&s->runners, slice_text(channel_id));
    if (r)
        r->users++;
    return r;
}

void scheduler_assign(scheduler *s, const assignment *given) {
    const channel *c = given->channel;
    SCOPED(runner_release) runner *r = find_runner(s, c->id);
    bool is_new_here = !r;
    if (is_new_here)
        r = runner_open(s, given);

    LOCK_SCOPE(&s->lock);
    if (is_new_here && !atomic_load(&s->is_stopping)) {
        r->users++;
        map_put(&s->runners, slice_text(c->id), r);
    }
    int64_t freshness_ms = c->settings.freshness_seconds * SECOND_MS;
    if (r->freshness_ms != freshness_ms)
        r->deadline_ms = NEVER;
    r->freshness_ms = freshness_ms;
    if (c->state == CHANNEL_DELETING && r->retry_at_ms == NEVER)
        r->retry_at_ms = monotonic_ms();
    const flush_counts *flushes = &given->entry->flushes;
    r->flush_asked = MAX(r->flush_asked, flushes->asked);
    r->flush_answered = MAX(r->flush_answered, MAX(flushes->done, flushes->refused));
    scheduler_wake(s);
}

static runner *take_off(scheduler *s, const char *channel_id, bool waits) {
    LOCK_SCOPE(&s->lock);
    runner *r = map_remove(&s->runners, slice_text(channel_id));
    if (r)
        atomic_store(&r->is_cancelled, true);
    while (r && waits && (r->is_running || r->borrowers))
        condition_wait(&s->round_ended, &s->lock);
    return r;
}

void scheduler_dismiss(scheduler *s, const char *channel_id) {
    runner *r = take_off(s, channel_id, false);
    runner_release(&r);
}

void scheduler_remove(scheduler *s, const char *channel_id) {
    runner *r = take_off(s, channel_id, true);
    runner_release(&r);
}

int64_t scheduler_oldest_ms(scheduler *s, const char *channel_id) {
    LOCK_SCOPE(&s->lock);
    const runner *r = map_get(&s->runners, slice_text(channel_id));
    return r ? atomic_load(&r->oldest_ms) : SOURCE_LATEST;
}

// Lent rounds

static void add_replayed_rows(board_entry *entry, void *context) {
    board_entry counts = round_counts(context);
    board_entry_add(entry, &(board_entry){.last_commit_ms = counts.last_commit_ms,
                                          .delivered_rows = counts.delivered_rows});
}

static status work_for_borrower(scheduler *s, const char *channel_id, delivery_round *round,
                                round_work work, void *context, error *err) {
    if (atomic_load(round->is_cancelled))
        return fail(err, ST_CANCELLED, "The server is stopping.");
    if (!budget_reserve(&s->uses->rt->delivery_memory, s->round_bytes, BORROWER_PATIENCE_MS,
                        round->memory))
        return fail(err, ST_THROTTLED, "Deliveries have all of their memory in use. Try again.");
    TRY(channel_read(s->uses, channel_id, &round->mem, &round->channel, err));
    if (round->channel.state != CHANNEL_ACTIVE)
        return fail(err, ST_IN_USE, "The channel is not ACTIVE.");
    TRY(channel_open_source(s->uses, &round->channel, &round->source, err));
    status result = work(round, context, err);
    source_close(&round->source);
    error unposted;
    if (round->has_committed &&
        failed(board_post(s->board, channel_id, add_replayed_rows, round, &unposted)))
        LOG_DEBUG(&s->uses->rt->log, "cannot post a replay: %s", unposted.text);
    return result;
}

static void borrow(runner *r) {
    LOCK_SCOPE(&r->owner->lock);
    r->borrowers++;
    while (r->is_running)
        condition_wait(&r->owner->round_ended, &r->owner->lock);
    r->is_running = true;
}

static void give_back(runner *r, const delivery_round *round, status result) {
    LOCK_SCOPE(&r->owner->lock);
    r->last_commit_ms = round_counts(round).last_commit_ms ?: r->last_commit_ms;
    r->is_outbox_swept &= succeeded(result);
    r->borrowers--;
    r->is_running = false;
    condition_broadcast(&r->owner->round_ended);
    scheduler_wake(r->owner);
}

status scheduler_lend_round(scheduler *s, const char *channel_id, round_work work, void *context,
                            error *err) {
    SCOPED(runner_release) runner *r = find_runner(s, channel_id);
    if (r)
        borrow(r);
    reservation memory = {0};
    delivery_round round = round_for(s, &s->is_stopping, &memory);
    status result = work_for_borrower(s, channel_id, &round, work, context, err);
    reservation_release(&memory);
    if (r)
        give_back(r, &round, result);
    arena_release(&round.mem);
    return result;
}

// Stopping

void scheduler_stop(scheduler *s) {
    LOCK_SCOPE(&s->lock);
    atomic_store(&s->is_stopping, true);
    MAP_EACH (entry, &s->runners)
        atomic_store(&((runner *)entry->value)->is_cancelled, true);
    while (s->running)
        condition_wait(&s->round_ended, &s->lock);
}

void scheduler_close(scheduler **handle) {
    scheduler *s = *handle;
    if (!s)
        return;
    scheduler_stop(s);
    peers_stop_listening(s->uses->peers, &s->of_legs);
    // Sources wake the ticker, and the ticker visits the runners.
    mutex_lock(&s->waking);
    ticker *clock = s->ticker;
    s->ticker = NULL;
    mutex_unlock(&s->waking);
    ticker_close(&clock);
    pool_close(&s->pool);
    MAP_EACH (entry, &s->runners) {
        runner *r = entry->value;
        runner_release(&r);
    }
    map_release(&s->runners);
    memory_release(handle);
}
