/* channels.h: what Calve's own operations on channels, pipelines and dead letters share. */
#pragma once
#include "api/admin/admin.h"
#include "delivery/delivery.h"

#define ADMIN_CHANNEL_RULE {"channel", SHAPE_STRING, .min = 1, .max = 2048}

// A `locate` for the input's "channel": an id, an ARN, or a name in the call's region.
MUST_USE status admin_locate_channel(api_call *call, error *err);
// What that found. It fails only here, so that only an authorised caller learns what exists.
MUST_USE status admin_located_channel(api_call *call, const channel **out, error *err);

caller_rights admin_caller(api_call *call);
void admin_describe_channel(api_call *call, const channel *c, json_t *into); // With its progress.

// Where it delivers: BUCKET.NAMESPACE.TABLE, NAMESPACE.TABLE at a destination, or s3://BUCKET.
const char *admin_channel_target(const channel *c, arena *mem);
