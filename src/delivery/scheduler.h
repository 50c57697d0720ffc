/* scheduler.h: decides when each channel's next round runs, and runs it on a small pool.
 *
 * A round is due when the channel's oldest waiting record would otherwise be readable too late,
 * when a flush waits for it, or when it is time to try again after a fault. Rounds start in order
 * of those times, and only when a thread and their memory are free.
 *
 * Threads   Any, but the caller adds, changes and removes one channel at a time.
 */
#pragma once
#include "delivery/round.h"

typedef struct scheduler scheduler;

scheduler *scheduler_open(const delivery_dependencies *uses);
void scheduler_stop(scheduler *s);
void scheduler_close(scheduler **handle);

// Takes over the source. The channel's first round, which is due at once, also finishes its
// creation if need be.
void scheduler_add(scheduler *s, const channel *c, channel_source *source);
void scheduler_set_freshness(scheduler *s, const char *channel_id, int64_t seconds);
// Cuts the channel's round short and waits for it. Flushes no longer wait for the channel.
void scheduler_remove(scheduler *s, const char *channel_id);

// *pause_reason is null unless the channel is paused.
channel_progress scheduler_progress(scheduler *s, const char *channel_id, arena *mem,
                                    const char **pause_reason);

// Runs a round of the caller's own, on the caller's thread, between the channel's. ST_IN_USE unless
// the channel is ACTIVE.
typedef status (*round_work)(delivery_round *r, void *context, error *err);
MUST_USE status scheduler_lend_round(scheduler *s, const char *channel_id, round_work work,
                                     void *context, error *err);

void scheduler_flush(scheduler *s, const channel_vec *channels, flush_done done, void *context);
