/* role.h: the one place where a channel's use of another resource is checked.
 *
 * Promise   The role is assumed afresh for each check, so a change to it holds at once.
 * Failure   ST_DENIED names the action and the resource.
 * Threads   Any.
 */
#pragma once
#include "access/access.h"
#include "delivery/delivery.h"

#define CHANNEL_SERVICE "kinesis.amazonaws.com"

// For a new channel: refuses, in AWS's words, a role that is missing or does not trust the service.
MUST_USE status role_admit(const delivery_dependencies *uses, const channel *c, error *err);

MUST_USE status role_may_on(const delivery_dependencies *uses, const channel *c, const char *action,
                            const access_resource *resource, error *err);

// `parent_arn` is the bucket, table bucket or registry that holds the resource, or null.
MUST_USE status role_may(const delivery_dependencies *uses, const channel *c, const char *action,
                         const char *resource_arn, const char *parent_arn, error *err);

// Checks that the bucket is there, with the expected owner and in the channel's region, and that
// the role may write `key` to it, or list it if `key` is null. Gives the bucket's name.
MUST_USE status role_use_bucket(const delivery_dependencies *uses, const channel *c,
                                bucket_ref bucket, const char *key, const char **name, error *err);

// Whether the role may write the channel's log, if it has one.
MUST_USE status role_may_log(const delivery_dependencies *uses, const channel *c, error *err);
