/* deletion.h: the steps that take a channel from DELETING to gone.
 *
 * Threads   Any, on several nodes at once: every step can be repeated.
 */
#pragma once
#include "delivery/delivery.h"

MUST_USE status channel_finish_deleting(const delivery_dependencies *uses, const channel *c,
                                        error *err);

// Removes what rounds went on to stage after their channels had been deleted.
MUST_USE status sweep_deleted_channels(const delivery_dependencies *uses, error *err);
