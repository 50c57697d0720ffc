/* relay.h: spreads one channel's backlog over the nodes.
 *
 * The node that runs the channel leads. It cuts the backlog into legs, stretches of the source that
 * follow one another, takes the first, and offers the others. Each leg is a round of its own. All
 * read and write their files at once, and then commit in turn, each only if the position stands
 * where it began. So a relay leaves what one node's rounds would have, in the same order, and no
 * byte is read twice. The leader does not wait long for a leg: its next round delivers whatever the
 * others have not.
 *
 * Threads   One for each call.
 */
#pragma once
#include "delivery/round.h"

// As round_deliver, with the help of other nodes if there is enough after `place`, which is where
// the channel is thought to stand. The tally and r->settled then cover all the legs.
MUST_USE status relay_deliver(delivery_round *r, const json_t *place, error *err);

// Claims a leg of another node's relay and runs it in `r`, which has no channel or source yet.
// `claimed` is called first. ST_NOT_FOUND if none is on offer.
MUST_USE status relay_help(delivery_round *r, void (*claimed)(void *context), void *context,
                           error *err);
