/* role.h: the one place where a channel's use of another resource is checked.
 *
 * Failure   ST_DENIED names the action and the resource.
 * Threads   Any.
 */
#pragma once
#include "delivery/delivery.h"

// `parent_arn` is the bucket, table bucket or registry that holds the resource, or null.
MUST_USE status role_may(const delivery_dependencies *uses, const channel *c, const char *action,
                         const char *resource_arn, const char *parent_arn, error *err);

// Checks that the bucket is there, with the expected owner and in the channel's region, and that
// the role may write `key` to it, or list it if `key` is null. Gives the bucket's name.
MUST_USE status role_use_bucket(const delivery_dependencies *uses, const channel *c,
                                bucket_ref bucket, const char *key, const char **name, error *err);
