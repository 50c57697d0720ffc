#include "delivery/runner.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "delivery/activation.h"
#include "delivery/channel_store.h"
#include "delivery/options.h"

enum {
    FIRST_RETRY_MS = 250,
    LAST_RETRY_MS = 15000,
    BORROWER_PATIENCE_MS = 30000,
    MAX_UNKNOWN_KEYS = 100,
};

void flush_answer(flush *f) {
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
        flush_answer(f);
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

static status load_channel(const runner *r, delivery_round *round, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(round->uses->meta, &txn, err));
    return channel_load(txn, round->uses->profile, r->id, &round->mem, &round->channel, err);
}

static status load_and_deliver(runner *r, delivery_round *round, error *err) {
    const delivery_dependencies *uses = r->owner->uses;
    TRY(load_channel(r, round, err));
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

static status find_oldest(runner *r, const json_t *place, error *err) {
    int64_t found_ms;
    TRY(source_oldest_unread(r->source, place, &found_ms, err));
    note_arrival(r, found_ms);
    return OK;
}

// Keeps the lag honest for a channel that has been paused since the server started.
static void estimate_oldest(runner *r, const delivery_round *round) {
    error ignored; // The round's own failure is the one to report.
    if (!round->start.place || failed(find_oldest(r, round->start.place, &ignored)))
        return;
    if (!round->settled && round->start.outbox.len)
        note_arrival(r, round->start.committed_ms);
}

static status work(runner *r, delivery_round *round, bool *is_flushed, error *err) {
    TRY(take_up_flushes(r, &round->mem, err));
    status result = load_and_deliver(r, round, err);
    r->is_outbox_swept = succeeded(result) && (r->is_outbox_swept || round->has_committed);
    if (failed(result)) {
        estimate_oldest(r, round);
        return result;
    }

    // Forget first and ask second, so that a record that arrives in between is not overlooked.
    atomic_store(&r->oldest_ms, SOURCE_LATEST);
    *is_flushed = !round->settled; // It has failed or is being deleted: there is nothing to await.
    if (!round->settled)
        return OK;
    TRY(find_oldest(r, round->settled->place, err));
    if (!r->served_flushes.len)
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
    if (round->start.place)
        r->progress.last_commit_ms =
            (round->has_committed ? round->end : round->start).committed_ms;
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

void runner_report(const runner *r, int64_t now_ms) {
    int64_t since_ms = MAX(r->progress.last_commit_ms, r->created_ms);
    report_ages(&r->metrics, lag_of(r, now_ms), MAX(now_ms - since_ms, 0));
}

static delivery_round new_round(runner *r) {
    return (delivery_round){
        .uses = r->owner->uses,
        .source = r->source,
        .is_cancelled = &r->is_cancelled,
        .large_records = &r->owner->large_records,
        .memory_bytes = r->memory.bytes,
        .sweeps_outbox = !r->is_outbox_swept,
    };
}

static void end_round(runner *r, delivery_round *round) {
    arena_release(&round->mem);
    reservation_release(&r->memory);
    r->is_running = false;
    condition_broadcast(&r->owner->round_ended);
    ticker_wake(r->owner->ticker);
}

static void run_round(void *argument) {
    runner *r = argument;
    scheduler *s = r->owner;
    int64_t started_ms = monotonic_ms();
    delivery_round round = new_round(r);
    error err;
    bool is_flushed = false;
    status result = work(r, &round, &is_flushed, &err);
    report_round(&r->metrics, &round, result, &err);

    LOCK_SCOPE(&s->lock);
    record_progress(r, &round);
    runner_report(r, now_of(s));
    if (round.has_committed)
        r->round_ms = MAX(monotonic_ms() - started_ms, r->round_ms / 2);
    if (succeeded(result))
        resume_runner(r);
    else if (result.code != ST_CANCELLED)
        pause_runner(r, err.text);
    if (is_flushed)
        answer_flushes(r, &r->served_flushes, OK, NULL);

    r->deadline_ms = NEVER;
    s->running--;
    s->running_remote -= r->is_remote;
    end_round(r, &round);
}

static status work_for_borrower(runner *r, delivery_round *round, round_work borrowed,
                                void *context, error *err) {
    scheduler *s = r->owner;
    if (atomic_load(&r->is_cancelled))
        return fail(err, ST_CANCELLED, "The channel is stopping.");
    if (!budget_reserve(&s->uses->rt->delivery_memory, s->round_bytes, BORROWER_PATIENCE_MS,
                        &r->memory))
        return fail(err, ST_THROTTLED, "Deliveries have all of their memory in use. Try again.");
    *round = new_round(r);
    TRY(load_channel(r, round, err));
    if (round->channel.state != CHANNEL_ACTIVE)
        return fail(err, ST_IN_USE, "The channel is not ACTIVE.");
    return borrowed(round, context, err);
}

status runner_lend_round(runner *r, round_work borrowed, void *context, error *err) {
    scheduler *s = r->owner;
    r->borrowers++;
    while (r->is_running)
        condition_wait(&s->round_ended, &s->lock);
    r->is_running = true;
    mutex_unlock(&s->lock);
    delivery_round round = {0};
    status result = work_for_borrower(r, &round, borrowed, context, err);
    mutex_lock(&s->lock);

    if (round.has_committed) {
        r->progress.last_commit_ms = round.end.committed_ms;
        r->progress.delivered_rows += round.tally.good_rows;
    }
    if (failed(result)) { // The channel's own round publishes whatever this one has left.
        r->is_outbox_swept = false;
        r->retry_at_ms = MIN(r->retry_at_ms, monotonic_ms());
    }
    r->borrowers--;
    end_round(r, &round);
    return result;
}

runner *runner_open(scheduler *s, const channel *c, channel_source *source) {
    runner *r = NEW(runner);
    *r = (runner){
        .owner = s,
        .id = memory_copy_text(c->id),
        .name = memory_copy_text(c->settings.name),
        .created_ms = c->created_ms,
        .is_remote = settings_remote(&c->settings) != NULL,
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
    return r;
}

void runner_halt(runner *r, status for_flushes) {
    atomic_store(&r->is_cancelled, true);
    while (r->is_running || r->borrowers)
        condition_wait(&r->owner->round_ended, &r->owner->lock);
    answer_flushes(r, &r->served_flushes, for_flushes, "the server is stopping");
    answer_flushes(r, &r->new_flushes, for_flushes, "the server is stopping");
}

void runner_close(runner *r) {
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
