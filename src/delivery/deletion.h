/* deletion.h: the steps that take a channel from DELETING to gone.
 *
 * Threads   Any, on several nodes at once: every step can be repeated.
 */
#pragma once
#include "delivery/delivery.h"

MUST_USE status channel_finish_deleting(const delivery_dependencies *uses, const channel *c,
                                        error *err);

// A remote catalog cannot be told to refuse a commit that is on its way. So a round takes a lease
// for that time, before it checks that the channel is ACTIVE, and a deletion waits for it.
// Release *lease afterwards.
MUST_USE status deletion_hold_off(const delivery_dependencies *uses, const channel *c, arena *mem,
                                  const char **lease, error *err);

// Removes what rounds went on to stage after their channels had been deleted.
MUST_USE status sweep_deleted_channels(const delivery_dependencies *uses, error *err);
