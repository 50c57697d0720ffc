/* runner.h: the scheduler's state, and its record of one channel, which runs that channel's rounds.
 *
 * Threads   The scheduler's lock guards all that is neither constant nor atomic, unless a comment
 *           says otherwise.
 */
#pragma once
#include "base/map.h"
#include "base/pool.h"
#include "delivery/report.h"
#include "delivery/scheduler.h"
#include "store/meta/peers.h"

#define NEVER INT64_MAX

typedef struct {
    scheduler *owner;
    char *id;
    char *name;
    char *lease;
    int64_t created_ms;
    bool is_remote;
    channel_metrics metrics;
    task task;
    reservation memory;
    _Atomic size_t users; // The scheduler's map, a round, and so on. The last one closes it.
    bool is_running;
    size_t borrowers; // Those in scheduler_lend_round. While there are any, no other round starts.
    atomic_bool is_cancelled;

    int64_t freshness_ms;
    int64_t round_ms;          // How long recent rounds took.
    _Atomic int64_t oldest_ms; // When the oldest waiting record arrived, or SOURCE_LATEST.
    atomic_bool has_new_lag;   // That has yet to be posted.
    int64_t deadline_ms;       // Monotonic, for a clock that jumps back. NEVER if not yet set.
    int64_t retry_at_ms;       // Monotonic. NEVER unless the last round failed or none has run.
    int64_t retry_wait_ms;
    int64_t last_commit_ms;
    char *pause_reason;

    int64_t flush_asked; // These two are numbers from the board.
    int64_t flush_answered;
    bool holds_flushes; // Not even a flush starts a round before retry_at_ms.

    // Only for the thread that runs the round.
    channel_source *source; // Null until a round has opened it.
    bool only_looks;        // The next round is to find out what waits, and to leave it waiting.
    int64_t flush_served;   // The flush that the rounds are working towards, or 0.
    json_t *flush_goal;     // The source's end when that was taken up.
    json_t *place;          // Where the last round left the channel, if a relay may start there.
    bool is_outbox_swept;
    board_entry unposted; // What has been delivered since the last post that succeeded.
} runner;

struct scheduler {
    const delivery_dependencies *uses;
    board *board;
    announcer announcer;
    size_t round_bytes;
    size_t max_running;
    pool *pool;
    ticker *ticker; // Null once the scheduler is closing. Guarded by `waking`, which is taken last.
    mutex waking;
    mutex large_records;
    atomic_bool is_stopping;
    peer_listener of_legs;
    atomic_bool has_offers; // Another node's relay may have a leg for this one.

    mutex lock;
    condition round_ended;
    map runners; // By channel id.
    size_t running;
    size_t running_remote; // Of those.
    int64_t reported_ms;
};

void scheduler_wake(scheduler *s);

// These are called without the lock.
runner *runner_open(scheduler *s, const assignment *given); // With one user.
void runner_release(runner **handle);                       // Accepts a null one.
void runner_post_lag(runner *r);

void runner_report(const runner *r, int64_t now_ms); // Records its lag and its last commit's age.

// What a round adds to its channel's entry on the board.
board_entry round_counts(const delivery_round *round);

static inline delivery_round round_for(scheduler *s, const atomic_bool *is_cancelled,
                                       reservation *memory) {
    return (delivery_round){
        .uses = s->uses,
        .is_cancelled = is_cancelled,
        .large_records = &s->large_records,
        .memory_bytes = s->round_bytes,
        .memory = memory,
    };
}

static inline int64_t now_of(const scheduler *s) {
    return clock_now_ms(&s->uses->rt->clock);
}

static inline int64_t lag_of(const runner *r, int64_t now_ms) {
    int64_t oldest_ms = atomic_load(&r->oldest_ms);
    return oldest_ms < now_ms ? now_ms - oldest_ms : 0;
}
