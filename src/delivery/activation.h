/* activation.h: the step that takes a channel from CREATING to ACTIVE or FAILED. */
#pragma once
#include "delivery/delivery.h"

// Stores the new state and sets it in *c. After a failure the step can be tried again. If another
// node has activated or deleted the channel meanwhile, its state stands.
MUST_USE status channel_activate(const delivery_dependencies *uses, channel *c, arena *mem,
                                 error *err);
