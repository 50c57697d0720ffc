/* scheduler.h: decides when the next round of each of this node's channels runs, and runs it on a
 * small pool. What comes of a round goes on the board.
 *
 * A round is due when the channel's oldest waiting record would otherwise be readable too late,
 * when a flush waits for it, or when it is time to try again after a fault. Rounds start in order
 * of those times, and only when a thread and their memory are free. While none is due, the node
 * helps with other nodes' relays.
 *
 * Threads   Any.
 */
#pragma once
#include "delivery/board.h"
#include "delivery/round.h"

typedef struct scheduler scheduler;

// Told when a round has answered a flush, or has found that its channel is not ACTIVE.
typedef struct {
    void (*announce)(void *context, const char *channel_id);
    void *context;
} announcer;

scheduler *scheduler_open(const delivery_dependencies *uses, board *b, announcer tell);
void scheduler_stop(scheduler *s);
void scheduler_close(scheduler **handle);

typedef struct {
    const channel *channel;
    const board_entry *entry;
    const char *lease;
    bool is_new; // No node has run it yet, as far as the caller knows.
} assignment;

// Takes a channel on, or takes note of its freshness and its flushes. Its first round, which is due
// at once, also finishes its creation or its deletion if need be.
void scheduler_assign(scheduler *s, const assignment *given);
// Both cut the channel's round short. The second also waits for it to end.
void scheduler_dismiss(scheduler *s, const char *channel_id);
void scheduler_remove(scheduler *s, const char *channel_id);

// When the oldest waiting record arrived, as known here before it is on the board; else
// SOURCE_LATEST.
int64_t scheduler_oldest_ms(scheduler *s, const char *channel_id);

// Runs a round of the caller's own, on the caller's thread. It takes turns with the channel's
// rounds on this node, and races those on another. ST_IN_USE unless the channel is ACTIVE.
typedef status (*round_work)(delivery_round *r, void *context, error *err);
MUST_USE status scheduler_lend_round(scheduler *s, const char *channel_id, round_work work,
                                     void *context, error *err);
