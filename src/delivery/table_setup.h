/* table_setup.h: finding or making a channel's table. See `destination` in round.h. */
#pragma once
#include "delivery/delivery.h"
#include "stream/source.h"

MUST_USE status table_admit(const delivery_dependencies *uses, channel *c, channel_source *source,
                            arena *mem, error *err);
MUST_USE status table_prepare(const delivery_dependencies *uses, channel *c, arena *mem,
                              error *err);
