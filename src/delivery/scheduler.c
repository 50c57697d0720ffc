#include "delivery/scheduler.h"

#include "base/bytes.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/pool.h"
#include "delivery/activation.h"
#include "delivery/channel_store.h"
#include "delivery/report.h"

#define NEVER INT64_MAX
#define MIN_ROUND_BYTES (8 * MIB)
#define MAX_ROUND_BYTES (128 * MIB)

enum {
    TICK_MS = 1000, // The longest sleep, which bounds how late a jump of the clock is seen.
    MEMORY_POLL_MS = 20,
    FIRST_RETRY_MS = 250,
    LAST_RETRY_MS = 15000,
    MAX_UNKNOWN_KEYS = 100,
};

typedef struct {
    size_t awaited; // Channels that have yet to answer.
    status result;
    error err;
    flush_done done;
    void *context;
} flush;

typedef VEC(flush *) flush_vec;

// A channel as the scheduler sees it. Its lock guards what is neither constant nor atomic.
typedef struct {
    scheduler *owner;
    char *id;
    char *name;
    int64_t created_ms;
    channel_source *source;
    channel_metrics metrics;
    task task;
    reservation memory;
    bool is_running;
    atomic_bool is_cancelled;

    int64_t freshness_ms;
    int64_t round_ms;          // How long recent rounds took.
    _Atomic int64_t oldest_ms; // When the oldest waiting record arrived, or SOURCE_LATEST.
    int64_t deadline_ms;       // Monotonic, for a clock that jumps back. NEVER if not yet set.
    int64_t retry_at_ms;       // Monotonic. NEVER unless the last round failed or none has run.
    int64_t retry_wait_ms;
    char *pause_reason;

    flush_vec new_flushes;
    channel_progress progress;

    // Only for the thread that runs the round.
    flush_vec served_flushes;
    json_t *flush_goal; // The source's end when the served flushes were taken up.
    bool is_outbox_swept;
} runner;

struct scheduler {
    const delivery_dependencies *uses;
    size_t round_bytes;
    size_t max_running;
    pool *pool;
    ticker *ticker;

    mutex lock;
    condition round_ended;
    map runners; // By channel id.
    size_t running;
    bool is_stopping;
    int64_t reported_ms;
};

static int64_t now_of(const scheduler *s) {
    return clock_now_ms(&s->uses->rt->clock);
}

static int64_t lag_of(const runner *r, int64_t now_ms) {
    int64_t oldest_ms = atomic_load(&r->oldest_ms);
    return oldest_ms < now_ms ? now_ms - oldest_ms : 0;
}

// Holds the lock. Answering is quick: it only hands a reply to the event loop.
static void answer_flush(flush *f) {
    if (--f->awaited > 0)
        return;
    f->done(f->context, f->result, &f->err);
    memory_free(f);
}

static void answer_flushes(const runner *r, flush_vec *flushes, status result, const char *reason) {
    VEC_EACH (each, flushes) {
        flush *f = *each;
        if (failed(result) && succeeded(f->result))
            f->result =
                fail(&f->err, result.code, "Channel %s is not delivering: %s", r->name, reason);
        answer_flush(f);
    }
    flushes->len = 0;
}

static void note_arrival(runner *r, int64_t arrival_ms) {
    int64_t known_ms = atomic_load(&r->oldest_ms);
    while (arrival_ms < known_ms &&
           !atomic_compare_exchange_weak(&r->oldest_ms, &known_ms, arrival_ms)) {
    }
}

// On the path of every put, so all but the first since the last round cost one load.
static void on_new_records(void *context) {
    runner *r = context;
    if (atomic_load(&r->oldest_ms) != SOURCE_LATEST)
        return;
    note_arrival(r, now_of(r->owner));
    ticker_wake(r->owner->ticker);
}

static status load_and_deliver(runner *r, delivery_round *round, error *err) {
    const delivery_dependencies *uses = r->owner->uses;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(uses->meta, &txn, err));
    TRY(channel_load(txn, uses->profile, r->id, &round->mem, &round->channel, err));
    meta_end(&txn);
    if (round->channel.state == CHANNEL_CREATING)
        TRY(channel_activate(uses, &round->channel, &round->mem, err));
    return round->channel.state == CHANNEL_ACTIVE ? round_deliver(round, err) : OK;
}

static status take_up_flushes(runner *r, arena *mem, error *err) {
    if (r->served_flushes.len)
        return OK;
    mutex_lock(&r->owner->lock);
    VEC_EACH (f, &r->new_flushes)
        VEC_PUSH(&r->served_flushes, *f);
    r->new_flushes.len = 0;
    mutex_unlock(&r->owner->lock);
    if (!r->served_flushes.len)
        return OK;
    json_t *goal;
    TRY(source_place_at(r->source, SOURCE_LATEST, mem, &goal, err));
    json_decref(r->flush_goal);
    r->flush_goal = json_incref(goal);
    return OK;
}

// Forgets first and asks second, so that a record that arrives in between is not overlooked.
static status find_oldest(runner *r, const json_t *place, error *err) {
    int64_t oldest_ms = atomic_exchange(&r->oldest_ms, SOURCE_LATEST);
    int64_t found_ms;
    status result = source_oldest_unread(r->source, place, &found_ms, err);
    note_arrival(r, succeeded(result) ? found_ms : oldest_ms);
    return result;
}

static status work(runner *r, delivery_round *round, bool *is_flushed, error *err) {
    TRY(take_up_flushes(r, &round->mem, err));
    status result = load_and_deliver(r, round, err);
    r->is_outbox_swept = succeeded(result) && (r->is_outbox_swept || round->has_committed);
    if (round->settled) {
        error second_failure;
        status found =
            find_oldest(r, round->settled->place, failed(result) ? &second_failure : err);
        result = failed(result) ? result : found;
    }
    TRY(result);
    if (!round->settled) { // It has failed or is being deleted, so there is nothing to wait for.
        atomic_store(&r->oldest_ms, SOURCE_LATEST);
        *is_flushed = true;
    }
    if (!round->settled || !r->served_flushes.len)
        return OK;
    return source_has_reached(r->source, round->settled->place, r->flush_goal, is_flushed, err);
}

static void add_unknown_keys(json_t *counts, json_t *found) {
    const char *path;
    json_t *count;
    json_object_foreach (found, path, count) {
        bool has_room = json_object_size(counts) < MAX_UNKNOWN_KEYS && strlen(path) <= KIB;
        const char *name = has_room || doc_get(counts, path) ? path : "";
        doc_set_int(counts, name, doc_int(counts, name, 0) + json_integer_value(count));
    }
}

static void record_progress(runner *r, const delivery_round *round) {
    if (round->settled)
        r->progress.last_commit_ms = round->settled->committed_ms;
    if (!round->has_committed)
        return;
    r->progress.delivered_rows += round->tally.good_rows;
    r->progress.dead_letters += round->tally.bad_rows;
    add_unknown_keys(r->progress.unknown_keys, round->tally.unknown_keys);
}

static void pause_runner(runner *r, const char *reason) {
    if (!text_equal(reason, r->pause_reason))
        LOG_WARNING(&r->owner->uses->rt->log, "channel %s is paused: %s", r->name, reason);
    memory_free(r->pause_reason);
    r->pause_reason = memory_copy_text(reason);
    r->retry_wait_ms = MIN(MAX(2 * r->retry_wait_ms, FIRST_RETRY_MS), LAST_RETRY_MS);
    r->retry_at_ms = monotonic_ms() + r->retry_wait_ms;
    answer_flushes(r, &r->served_flushes, (status){ST_IN_USE}, reason);
}

static void resume_runner(runner *r) {
    if (r->pause_reason)
        LOG_INFO(&r->owner->uses->rt->log, "channel %s is delivering again", r->name);
    memory_free(r->pause_reason);
    r->pause_reason = NULL;
    r->retry_wait_ms = 0;
    r->retry_at_ms = NEVER;
}

static void report_runner(const runner *r, int64_t now_ms) {
    int64_t since_ms = MAX(r->progress.last_commit_ms, r->created_ms);
    report_ages(&r->metrics, lag_of(r, now_ms), MAX(now_ms - since_ms, 0));
}

static void run_round(void *argument) {
    runner *r = argument;
    scheduler *s = r->owner;
    int64_t started_ms = monotonic_ms();
    delivery_round round = {
        .uses = s->uses,
        .source = r->source,
        .is_cancelled = &r->is_cancelled,
        .memory_bytes = r->memory.bytes,
        .sweeps_outbox = !r->is_outbox_swept,
    };
    error err;
    bool is_flushed = false;
    status result = work(r, &round, &is_flushed, &err);
    report_round(&r->metrics, &round, result, &err);

    LOCK_SCOPE(&s->lock);
    record_progress(r, &round);
    report_runner(r, now_of(s));
    if (round.has_committed)
        r->round_ms = MAX(monotonic_ms() - started_ms, r->round_ms / 2);
    if (succeeded(result))
        resume_runner(r);
    else if (result.code != ST_CANCELLED)
        pause_runner(r, err.text);
    if (is_flushed)
        answer_flushes(r, &r->served_flushes, OK, NULL);

    arena_release(&round.mem);
    reservation_release(&r->memory);
    r->deadline_ms = NEVER;
    r->is_running = false;
    s->running--;
    condition_broadcast(&s->round_ended);
    ticker_wake(s->ticker);
}

// Freshness is the longest wait until a record is readable, so a round starts early enough to
// take twice as long as recent ones. It never starts before half time: files would only shrink.
static int64_t longest_wait_ms(const runner *r) {
    int64_t margin_ms = MIN(r->freshness_ms / 10, 5 * SECOND_MS);
    return r->freshness_ms - MIN(2 * r->round_ms + margin_ms, r->freshness_ms / 2);
}

// In monotonic time.
static int64_t due_at(runner *r, int64_t now_ms, int64_t monotonic_now_ms) {
    if (r->is_running || atomic_load(&r->is_cancelled))
        return NEVER;
    if (r->new_flushes.len || r->served_flushes.len)
        r->deadline_ms = MIN(r->deadline_ms, monotonic_now_ms);
    else if (r->retry_at_ms != NEVER)
        return r->retry_at_ms;
    else if (atomic_load(&r->oldest_ms) != SOURCE_LATEST) {
        // A backlog counts as due since its last round, so that it cannot starve other channels.
        int64_t wait_ms = MAX(longest_wait_ms(r) - lag_of(r, now_ms), 0);
        r->deadline_ms = MIN(r->deadline_ms, monotonic_now_ms + wait_ms);
    }
    return r->deadline_ms;
}

// Starts the round that is due first, or says how long to sleep before looking again.
static int64_t start_next(scheduler *s) {
    int64_t now_ms = now_of(s);
    int64_t monotonic_now_ms = monotonic_ms();
    runner *first = NULL;
    int64_t first_due_ms = NEVER;
    MAP_EACH (entry, &s->runners) {
        int64_t due_ms = due_at(entry->value, now_ms, monotonic_now_ms);
        if (due_ms < first_due_ms) {
            first = entry->value;
            first_due_ms = due_ms;
        }
    }
    if (!first || s->running == s->max_running)
        return TICK_MS;
    if (first_due_ms > monotonic_now_ms)
        return MIN(first_due_ms - monotonic_now_ms, TICK_MS);
    if (!budget_reserve(&s->uses->rt->delivery_memory, s->round_bytes, 0, &first->memory))
        return MEMORY_POLL_MS;
    first->is_running = true;
    s->running++;
    pool_submit(s->pool, &first->task);
    return 0;
}

static int64_t tick(void *argument) {
    scheduler *s = argument;
    LOCK_SCOPE(&s->lock);
    if (monotonic_ms() - s->reported_ms >= TICK_MS) {
        s->reported_ms = monotonic_ms();
        MAP_EACH (entry, &s->runners)
            report_runner(entry->value, now_of(s));
    }
    return start_next(s);
}

scheduler *scheduler_open(const delivery_dependencies *uses) {
    scheduler *s = NEW(scheduler);
    s->uses = uses;
    // Rounds wait for syncs as well as compute, so there are more of them than processors.
    size_t limit_bytes = uses->rt->delivery_memory.limit_bytes;
    s->round_bytes =
        MIN(MAX(limit_bytes / (processor_count() + 1), MIN_ROUND_BYTES), MAX_ROUND_BYTES);
    s->round_bytes = MAX(s->round_bytes, MIN(limit_bytes / 3, 24 * MIB));
    s->max_running = MAX(MIN(limit_bytes / s->round_bytes, processor_count() + 1), 1);
    s->pool = pool_open("delivery", s->max_running);
    LOCK_SCOPE(&s->lock);
    s->ticker = ticker_open("delivery-clock", tick, s);
    return s;
}

void scheduler_add(scheduler *s, const channel *c, channel_source *source) {
    runner *r = NEW(runner);
    *r = (runner){
        .owner = s,
        .id = memory_copy_text(c->id),
        .name = memory_copy_text(c->settings.name),
        .created_ms = c->created_ms,
        .source = source,
        .task = {run_round, r},
        .freshness_ms = c->settings.freshness_seconds * SECOND_MS,
        .oldest_ms = SOURCE_LATEST,
        .deadline_ms = NEVER,
        .retry_at_ms = monotonic_ms(),
        .progress.unknown_keys = json_object(),
    };
    channel_metrics_open(&r->metrics, s->uses->telemetry, c);
    source_watch(source, on_new_records, r);
    LOCK_SCOPE(&s->lock);
    atomic_store(&r->is_cancelled, s->is_stopping);
    map_put(&s->runners, slice_text(c->id), r);
    ticker_wake(s->ticker);
}

void scheduler_set_freshness(scheduler *s, const char *channel_id, int64_t seconds) {
    LOCK_SCOPE(&s->lock);
    runner *r = map_get(&s->runners, slice_text(channel_id));
    if (!r)
        return;
    r->freshness_ms = seconds * SECOND_MS;
    r->deadline_ms = NEVER;
    ticker_wake(s->ticker);
}

// Holds the lock, but lets go of it while it waits.
static void halt_runner(runner *r, status for_flushes) {
    atomic_store(&r->is_cancelled, true);
    while (r->is_running)
        condition_wait(&r->owner->round_ended, &r->owner->lock);
    answer_flushes(r, &r->served_flushes, for_flushes, "the server is stopping");
    answer_flushes(r, &r->new_flushes, for_flushes, "the server is stopping");
}

static void free_runner(runner *r) {
    source_close(&r->source);
    channel_metrics_close(&r->metrics);
    vec_release(&r->new_flushes);
    vec_release(&r->served_flushes);
    json_decref(r->flush_goal);
    json_decref(r->progress.unknown_keys);
    memory_free(r->pause_reason);
    memory_free(r->name);
    memory_free(r->id);
    memory_free(r);
}

void scheduler_remove(scheduler *s, const char *channel_id) {
    mutex_lock(&s->lock);
    runner *r = map_remove(&s->runners, slice_text(channel_id));
    if (r)
        halt_runner(r, OK);
    mutex_unlock(&s->lock);
    if (r)
        free_runner(r);
}

void scheduler_stop(scheduler *s) {
    LOCK_SCOPE(&s->lock);
    s->is_stopping = true;
    MAP_EACH (entry, &s->runners)
        atomic_store(&((runner *)entry->value)->is_cancelled, true);
    while (s->running)
        condition_wait(&s->round_ended, &s->lock);
    MAP_EACH (entry, &s->runners)
        halt_runner(entry->value, (status){ST_UNAVAILABLE});
}

void scheduler_close(scheduler **handle) {
    scheduler *s = *handle;
    if (!s)
        return;
    scheduler_stop(s);
    // Sources wake the ticker, and the ticker visits the runners.
    mutex_lock(&s->lock);
    map runners = s->runners;
    s->runners = (map){0};
    mutex_unlock(&s->lock);
    MAP_EACH (entry, &runners)
        free_runner(entry->value);
    map_release(&runners);
    pool_close(&s->pool);
    ticker_close(&s->ticker);
    memory_free(s);
    *handle = NULL;
}

channel_progress scheduler_progress(scheduler *s, const char *channel_id, arena *mem,
                                    const char **pause_reason) {
    LOCK_SCOPE(&s->lock);
    const runner *r = map_get(&s->runners, slice_text(channel_id));
    *pause_reason = r ? arena_copy_text(mem, r->pause_reason) : NULL;
    if (!r)
        return (channel_progress){.unknown_keys = doc_keep(mem, json_object())};
    channel_progress progress = r->progress;
    progress.lag_ms = lag_of(r, now_of(s));
    progress.is_paused = r->pause_reason != NULL;
    progress.unknown_keys = doc_keep(mem, json_deep_copy(progress.unknown_keys));
    return progress;
}

void scheduler_flush(scheduler *s, const channel_vec *channels, flush_done done, void *context) {
    flush *f = NEW(flush);
    *f = (flush){.awaited = 1, .done = done, .context = context};
    LOCK_SCOPE(&s->lock);
    if (s->is_stopping)
        f->result = fail(&f->err, ST_UNAVAILABLE, "The server is stopping.");
    VEC_EACH (c, channels) {
        runner *r = map_get(&s->runners, slice_text(c->id));
        if (r && !s->is_stopping) {
            f->awaited++;
            VEC_PUSH(&r->new_flushes, f);
        }
    }
    ticker_wake(s->ticker);
    answer_flush(f);
}
