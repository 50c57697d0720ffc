/* runner.h: the scheduler's state, and its record of one channel, which runs that channel's rounds.
 *
 * Threads   The scheduler's lock guards all that is neither constant nor atomic, unless a comment
 *           says otherwise. Every function but runner_open and runner_close expects it to be held.
 */
#pragma once
#include "base/map.h"
#include "base/pool.h"
#include "delivery/report.h"
#include "delivery/scheduler.h"

#define NEVER INT64_MAX

typedef struct {
    size_t awaited; // Channels that have yet to answer.
    status result;
    error err;
    flush_done done;
    void *context;
} flush;

typedef VEC(flush *) flush_vec;

typedef struct {
    scheduler *owner;
    char *id;
    char *name;
    int64_t created_ms;
    bool is_remote;
    channel_source *source;
    channel_metrics metrics;
    task task;
    reservation memory;
    bool is_running;
    size_t borrowers; // Those in runner_lend_round. While there are any, no other round starts.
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
    mutex large_records;

    mutex lock;
    condition round_ended;
    map runners; // By channel id.
    size_t running;
    size_t running_remote; // Of those.
    bool is_stopping;
    int64_t reported_ms;
};

runner *runner_open(scheduler *s, const channel *c, channel_source *source);
// Cancels its round, lets go of the lock until that has ended, and answers its flushes.
void runner_halt(runner *r, status for_flushes);
// See scheduler_lend_round. It lets go of the lock meanwhile.
MUST_USE status runner_lend_round(runner *r, round_work borrowed, void *context, error *err);
void runner_close(runner *r);
void runner_report(const runner *r, int64_t now_ms); // Records its lag and its last commit's age.

void flush_answer(flush *f); // Counts one answer. The last one finishes the flush.

static inline int64_t now_of(const scheduler *s) {
    return clock_now_ms(&s->uses->rt->clock);
}

static inline int64_t lag_of(const runner *r, int64_t now_ms) {
    int64_t oldest_ms = atomic_load(&r->oldest_ms);
    return oldest_ms < now_ms ? now_ms - oldest_ms : 0;
}
