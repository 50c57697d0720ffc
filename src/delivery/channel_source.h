/* channel_source.h: the source that a channel's settings name: a stream here, or an outside log. */
#pragma once
#include "delivery/delivery.h"
#include "stream/source.h"

// It sends nothing to an outside log, so it does not fail for one that is out of reach.
MUST_USE status channel_open_source(const delivery_dependencies *uses, const channel *c,
                                    channel_source **out, error *err);

// Whether a channel can go back to a place that it does not hold. Retention may be at work on the
// records that are past it, so they are "PositionTrimmed" (source.h) even while they are there.
MUST_USE status check_place_is_retained(channel_source *source, const json_t *place, error *err);
