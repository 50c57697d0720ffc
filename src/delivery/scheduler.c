#include "delivery/scheduler.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "delivery/runner.h"

#define MIN_ROUND_BYTES (8 * MIB)
#define MAX_ROUND_BYTES (128 * MIB)

enum {
    TICK_MS = 1000, // The longest sleep, which bounds how late a jump of the clock is seen.
    MEMORY_POLL_MS = 20,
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

// A destination that has fallen silent holds its thread for minutes, so one is kept for the rest.
static bool may_start(const scheduler *s, const runner *r) {
    return !r->is_remote || s->running_remote < MAX(s->max_running - 1, 1);
}

// Starts the round that is due first, or says how long to sleep before looking again.
static int64_t start_next(scheduler *s) {
    int64_t now_ms = now_of(s);
    int64_t monotonic_now_ms = monotonic_ms();
    runner *first = NULL;
    int64_t first_due_ms = NEVER;
    MAP_EACH (entry, &s->runners) {
        int64_t due_ms = due_at(entry->value, now_ms, monotonic_now_ms);
        if (due_ms < first_due_ms && may_start(s, entry->value)) {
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
    s->running_remote += first->is_remote;
    pool_submit(s->pool, &first->task);
    return 0;
}

static int64_t tick(void *argument) {
    scheduler *s = argument;
    LOCK_SCOPE(&s->lock);
    if (monotonic_ms() - s->reported_ms >= TICK_MS) {
        s->reported_ms = monotonic_ms();
        MAP_EACH (entry, &s->runners)
            runner_report(entry->value, now_of(s));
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
    runner *r = runner_open(s, c, source);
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

void scheduler_remove(scheduler *s, const char *channel_id) {
    mutex_lock(&s->lock);
    runner *r = map_remove(&s->runners, slice_text(channel_id));
    if (r)
        runner_halt(r, OK);
    mutex_unlock(&s->lock);
    if (r)
        runner_close(r);
}

void scheduler_stop(scheduler *s) {
    LOCK_SCOPE(&s->lock);
    s->is_stopping = true;
    MAP_EACH (entry, &s->runners)
        atomic_store(&((runner *)entry->value)->is_cancelled, true);
    while (s->running)
        condition_wait(&s->round_ended, &s->lock);
    MAP_EACH (entry, &s->runners)
        runner_halt(entry->value, (status){ST_UNAVAILABLE});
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
        runner_close(entry->value);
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

status scheduler_lend_round(scheduler *s, const char *channel_id, round_work work, void *context,
                            error *err) {
    LOCK_SCOPE(&s->lock);
    runner *r = map_get(&s->runners, slice_text(channel_id));
    if (!r)
        return fail(err, ST_IN_USE, "The channel is not ACTIVE.");
    return runner_lend_round(r, work, context, err);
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
    flush_answer(f);
}
