/* steward.h: keeps this node's scheduler in step with the stored channels.
 *
 * To review a channel is to read it and its entry on the board, claim its lease, have the scheduler
 * run it or drop it accordingly, and pass on the flushes that are asked of it or answered. A
 * channel is reviewed when a node announces it. Where there are peers, all are reviewed when nodes
 * come or go, and every few seconds in case a notice was lost.
 *
 * Threads   Any.
 */
#pragma once
#include "delivery/scheduler.h"

typedef struct steward steward;

// Reviews every channel.
MUST_USE status steward_open(const delivery_dependencies *uses, board *b, steward **out,
                             error *err);
void steward_stop(steward *s); // Cuts rounds short, fails every flush, and gives up the leases.
void steward_close(steward **handle);

scheduler *steward_scheduler(steward *s);

// Has every node review the channel soon. For after any change to it.
void steward_announce(steward *s, const char *channel_id);

void steward_flush(steward *s, const channel_vec *channels, flush_done done, void *context);
