/* channel_source.h: opens the source that a channel's settings name. */
#pragma once
#include "delivery/delivery.h"
#include "stream/source.h"

MUST_USE status channel_open_source(const delivery_dependencies *uses, const channel *c,
                                    channel_source **out, error *err);
