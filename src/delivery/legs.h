/* legs.h: the rows through which nodes share a relay (relay.h). A channel has one relay at a time.
 *
 * Promise   None that safety rests on: a leg's commit checks the position, as every round's does.
 * Threads   Any.
 */
#pragma once
#include "delivery/round.h"

#define LEGS_TOPIC "legs" // Of the notice that some are on offer.

typedef struct {
    const char *channel_id;
    const char *relay; // A UUID.
    int64_t number;    // From 0, which is the leader's.
    const json_t *from;
    const json_t *until; // Null for the last, if it goes to the source's end.
} leg;

MUST_USE status legs_migrate(meta_store *meta, error *err);

// Replaces the channel's legs. The first is this node's.
MUST_USE status legs_offer(const delivery_dependencies *uses, const leg *legs, size_t count,
                           error *err);

// The first open leg of a relay that this node has no part in. ST_NOT_FOUND if there is none.
MUST_USE status leg_claim(const delivery_dependencies *uses, arena *mem, leg *out, error *err);

// How many legs before this one have yet to finish. ST_CANCELLED if it has been withdrawn.
MUST_USE status leg_count_ahead(meta_store *meta, const leg *own, int64_t *out, error *err);

MUST_USE status leg_finish(meta_store *meta, const leg *own, const round_tally *tally, error *err);
MUST_USE status legs_withdraw_from(meta_store *meta, const leg *own, int64_t number, error *err);

// These are for the leader.
MUST_USE status legs_withdraw_unclaimed(meta_store *meta, const leg *own, error *err);
MUST_USE status legs_count_running(meta_store *meta, const leg *own, int64_t *out, error *err);
// Ends the relay, and adds what the other legs did to `total`, in `mem`.
MUST_USE status legs_collect(meta_store *meta, const leg *own, arena *mem, round_tally *total,
                             error *err);
