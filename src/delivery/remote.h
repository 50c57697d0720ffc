/* remote.h: the stored destination that a channel names with the tag calve:destination.
 *
 * The channel's role needs calve:UseDestination on it; the destination's own keys do the rest.
 *
 * Memory    What is reached is closed when `mem` is released.
 */
#pragma once
#include "catalog/destinations.h"
#include "delivery/delivery.h"

// Refuses a destination that is missing, of the other kind, or not what the settings name.
MUST_USE status remote_admit(const delivery_dependencies *uses, const channel *c, arena *mem,
                             error *err);

MUST_USE status remote_reach_catalog(const delivery_dependencies *uses, const channel *c,
                                     arena *mem, catalog_client **out, error *err);
MUST_USE status remote_reach_bucket(const delivery_dependencies *uses, const channel *c, arena *mem,
                                    object_store **out, const char **bucket, error *err);

// The settings of an outside source are stored as a destination too, and need the same right.
MUST_USE status remote_may_read_source(const delivery_dependencies *uses, const channel *c,
                                       arena *mem, error *err);

const char *remote_arn(const profile *account, const char *name, arena *mem);
