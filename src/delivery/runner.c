#include "delivery/runner.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "delivery/activation.h"
#include "delivery/channel_source.h"
#include "delivery/channel_store.h"
#include "delivery/deletion.h"
#include "delivery/options.h"
#include "delivery/relay.h"

enum { FIRST_RETRY_MS = 250, LAST_RETRY_MS = 15000 };

// How a round went.
typedef struct {
    runner *runner;
    status result;
    error err;
    bool is_fault;   // It failed, and not because it was stopped or because another came first.
    bool is_flushed; // The served flush has its records.
    bool is_unseen;  // What it has committed cannot be read yet, so it does not count yet.
    bool is_over;    // The channel has failed or is gone.
} verdict;

// The lag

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
    atomic_store(&r->has_new_lag, true);
    scheduler_wake(r->owner);
}

static status find_oldest(runner *r, const json_t *place, error *err) {
    int64_t found_ms;
    TRY(source_oldest_unread(r->source, place, &found_ms, err));
    note_arrival(r, found_ms);
    return OK;
}

// Keeps the lag honest for a channel that has been paused since this node took it on.
static void estimate_oldest(runner *r, const delivery_round *round) {
    error ignored; // The round's own failure is the one to report.
    if (!round->start.place || failed(find_oldest(r, round->start.place, &ignored)))
        return;
    if (!round->settled && round->start.outbox.len)
        note_arrival(r, round->start.committed_ms);
}

static void raise_lag(board_entry *entry, void *context) {
    const runner *r = context;
    entry->oldest_ms = MIN(entry->oldest_ms, atomic_load(&r->oldest_ms));
}

void runner_post_lag(runner *r) {
    error err; // The next round posts it too.
    if (failed(board_post(r->owner->board, r->id, raise_lag, r, &err)))
        LOG_DEBUG(&r->owner->uses->rt->log, "cannot post the lag of %s: %s", r->name, err.text);
}

void runner_report(const runner *r, int64_t now_ms) {
    int64_t since_ms = MAX(r->last_commit_ms, r->created_ms);
    report_ages(&r->metrics, lag_of(r, now_ms), MAX(now_ms - since_ms, 0));
}

// A round

static void take_up_flush(runner *r) {
    LOCK_SCOPE(&r->owner->lock);
    if (r->flush_served > r->flush_answered)
        return;
    r->flush_served = r->flush_asked > r->flush_answered ? r->flush_asked : 0;
    json_decref(r->flush_goal);
    r->flush_goal = NULL;
}

static status load_channel(const runner *r, delivery_round *round, bool *is_over, error *err) {
    channel *c = &round->channel;
    status found = channel_read(round->uses, r->id, &round->mem, c, err);
    *is_over = found.code == ST_NOT_FOUND;
    if (failed(found))
        return *is_over ? OK : found;
    if (c->state == CHANNEL_CREATING)
        TRY(channel_activate(round->uses, c, &round->mem, err));
    if (c->state == CHANNEL_DELETING)
        TRY(channel_finish_deleting(round->uses, c, err));
    *is_over = c->state != CHANNEL_ACTIVE;
    return OK;
}

static status reach_source(runner *r, delivery_round *round, error *err) {
    if (!r->source) {
        TRY(channel_open_source(round->uses, &round->channel, &r->source, err));
        source_watch(r->source, on_new_records, r);
    }
    round->source = r->source;
    if (!r->flush_served || r->flush_goal)
        return OK;
    json_t *goal;
    TRY(source_place_at(r->source, SOURCE_LATEST, &round->mem, &goal, err));
    r->flush_goal = json_incref(goal);
    return OK;
}

static status run_as_due(runner *r, delivery_round *round, error *err) {
    bool only_looks = r->only_looks && !r->flush_served;
    r->only_looks = false;
    if (only_looks)
        return round_settle(round, err);
    return r->place ? relay_deliver(round, r->place, err) : round_deliver(round, err);
}

static status deliver(runner *r, delivery_round *round, error *err) {
    // Another node may have staged something at any time.
    round->sweeps_outbox = !r->is_outbox_swept || peers_are_possible(round->uses->peers);
    status result = run_as_due(r, round, err);
    r->is_outbox_swept = succeeded(result) && (r->is_outbox_swept || round->has_committed);
    json_decref(r->place);
    // Legs that fill up would end early, and waste those after them.
    r->place = succeeded(result) && !round->was_full ? json_deep_copy(round->settled->place) : NULL;
    if (failed(result))
        estimate_oldest(r, round);
    return result;
}

static status work(runner *r, delivery_round *round, verdict *v, error *err) {
    take_up_flush(r);
    TRY(load_channel(r, round, &v->is_over, err));
    if (v->is_over)
        return OK;
    TRY(reach_source(r, round, err));
    TRY(deliver(r, round, err));

    // Forget first and ask second, so that a record that arrives in between is not overlooked.
    atomic_store(&r->oldest_ms, SOURCE_LATEST);
    TRY(find_oldest(r, round->settled->place, err));
    if (!r->flush_served)
        return OK;
    return source_has_reached(r->source, round->settled->place, r->flush_goal, &v->is_flushed, err);
}

// What comes of it

board_entry round_counts(const delivery_round *round) {
    if (!round->has_committed)
        return (board_entry){.last_commit_ms = round->start.committed_ms};
    return (board_entry){
        // After a relay, the position may be another leg's.
        .last_commit_ms = MAX(round->end.committed_ms, round->settled->committed_ms),
        .delivered_rows = round->tally.good_rows,
        .dead_letters = round->tally.bad_rows,
        .unknown_keys = round->tally.unknown_keys,
    };
}

static void post_verdict(board_entry *entry, void *context) {
    const verdict *v = context;
    runner *r = v->runner;
    if (!v->is_unseen)
        board_entry_add(entry, &r->unposted);
    if (succeeded(v->result)) {
        entry->pause_reason = NULL;
        entry->oldest_ms = SOURCE_LATEST;
    }
    raise_lag(entry, r);
    if (v->is_flushed)
        entry->flushes.done = MAX(entry->flushes.done, r->flush_served);
    if (v->is_fault) {
        entry->pause_reason = v->err.text;
        entry->flushes.refused = MAX(entry->flushes.refused, r->flush_served);
    }
}

// False if the board could not be reached.
static bool post(runner *r, const delivery_round *round, verdict *v) {
    board_entry counts = round_counts(round);
    board_entry_add(&r->unposted, &counts);
    error err;
    status posted = v->is_over ? OK : board_post(r->owner->board, r->id, post_verdict, v, &err);
    if (failed(posted))
        LOG_DEBUG(&r->owner->uses->rt->log, "cannot post on %s: %s", r->name, err.text);
    if (!v->is_unseen && (succeeded(posted) || posted.code == ST_UNKNOWN_OUTCOME)) {
        json_object_clear(r->unposted.unknown_keys);
        r->unposted = (board_entry){.unknown_keys = r->unposted.unknown_keys};
    }
    return succeeded(posted);
}

static void set_pause_reason(runner *r, const char *reason) {
    const logger *log = &r->owner->uses->rt->log;
    if (reason && !text_equal(reason, r->pause_reason))
        LOG_WARNING(log, "channel %s is paused: %s", r->name, reason);
    if (!reason && r->pause_reason)
        LOG_INFO(log, "channel %s is delivering again", r->name);
    memory_free(r->pause_reason);
    r->pause_reason = memory_copy_text(reason);
}

static void plan_next_round(runner *r, const verdict *v, bool is_posted) {
    if (v->is_fault || succeeded(v->result))
        set_pause_reason(r, v->is_fault ? v->err.text : NULL);
    if (is_posted && (v->is_fault || v->is_flushed))
        r->flush_answered = MAX(r->flush_answered, r->flush_served);
    r->deadline_ms = NEVER;
    r->retry_at_ms = NEVER;
    if (is_posted && succeeded(v->result)) {
        r->retry_wait_ms = 0;
        return;
    }
    int64_t longest_ms = v->is_fault && is_posted ? LAST_RETRY_MS : FIRST_RETRY_MS;
    r->retry_wait_ms = MIN(MAX(2 * r->retry_wait_ms, FIRST_RETRY_MS), longest_ms);
    r->retry_at_ms = monotonic_ms() + r->retry_wait_ms;
    // A flush cuts the wait short only after a fault, or else it would keep this one spinning.
    r->holds_flushes = !(v->is_fault && is_posted);
}

static void end_round(runner *r, const delivery_round *round, const verdict *v, bool is_posted,
                      int64_t duration_ms) {
    scheduler *s = r->owner;
    LOCK_SCOPE(&s->lock);
    r->last_commit_ms = round_counts(round).last_commit_ms ?: r->last_commit_ms;
    runner_report(r, now_of(s));
    if (round->has_committed)
        r->round_ms = MAX(duration_ms, r->round_ms / 2);
    plan_next_round(r, v, is_posted);
    if (v->is_over) // Until the steward dismisses it.
        atomic_store(&r->is_cancelled, true);
    reservation_release(&r->memory);
    r->is_running = false;
    s->running--;
    s->running_remote -= r->is_remote;
    condition_broadcast(&s->round_ended);
    scheduler_wake(s);
}

static void run_round(void *argument) {
    SCOPED(runner_release) runner *r = argument;
    scheduler *s = r->owner;
    int64_t started_ms = monotonic_ms();
    delivery_round round = round_for(s, &r->is_cancelled, &r->memory);
    verdict v = {r};
    v.result = work(r, &round, &v, &v.err);
    // A node that has lost the channel no longer speaks for it.
    v.is_fault = failed(v.result) && v.result.code != ST_CANCELLED &&
                 lease_is_held(s->uses->peers, r->lease);
    v.is_unseen = failed(v.result) && round.channel.settings.kind == DESTINATION_BUCKET;
    report_round(&r->metrics, &round, v.is_fault ? v.result : OK, &v.err);
    bool is_posted = post(r, &round, &v);
    if (v.is_over || (r->flush_served && (v.is_flushed || v.is_fault)))
        s->announcer.announce(s->announcer.context, r->id);
    end_round(r, &round, &v, is_posted, monotonic_ms() - started_ms);
    arena_release(&round.mem);
}

runner *runner_open(scheduler *s, const assignment *given) {
    const channel *c = given->channel;
    runner *r = NEW(runner);
    *r = (runner){
        .owner = s,
        .id = memory_copy_text(c->id),
        .name = memory_copy_text(c->settings.name),
        .lease = memory_copy_text(given->lease),
        .created_ms = c->created_ms,
        .is_remote = settings_remote(&c->settings) || c->settings.outside,
        .task = {run_round, r},
        .users = 1,
        .oldest_ms = SOURCE_LATEST,
        .deadline_ms = NEVER,
        .retry_at_ms = monotonic_ms(),
        .last_commit_ms = given->entry->last_commit_ms,
        .only_looks = given->is_new && !given->entry->pause_reason &&
                      settings_start_ms(&c->settings) == SOURCE_LATEST &&
                      !settings_resume(&c->settings),
        .unposted.unknown_keys = json_object(),
    };
    channel_metrics_open(&r->metrics, s->uses->telemetry, c);
    return r;
}

void runner_release(runner **handle) {
    runner *r = *handle;
    *handle = NULL;
    if (!r || atomic_fetch_sub(&r->users, 1) > 1)
        return;
    source_close(&r->source);
    channel_metrics_close(&r->metrics);
    json_decref(r->flush_goal);
    json_decref(r->place);
    json_decref(r->unposted.unknown_keys);
    memory_free(r->pause_reason);
    memory_free(r->lease);
    memory_free(r->name);
    memory_free(r->id);
    memory_free(r);
}
