/* channel_source.h: the source that a channel's settings name: a stream here, or an outside log. */
#pragma once
#include "delivery/delivery.h"
#include "stream/source.h"

// It sends nothing to an outside log, so it does not fail for one that is out of reach.
MUST_USE status channel_open_source(const delivery_dependencies *uses, const channel *c,
                                    channel_source **out, error *err);
