/* logs.h: what the operations of CloudWatch Logs share. */
#pragma once
#include "api/core/service.h"
#include "telemetry/logs.h"

#define LOG_GROUP_RULE(member, need)                                                               \
    {member, SHAPE_STRING, .required = (need), .min = 1, .max = 512, .pattern = "[-._/#A-Za-z0-9]+"}
#define LOG_STREAM_RULE(member, need)                                                              \
    {member, SHAPE_STRING, .required = (need), .min = 1, .max = 512, .pattern = "[^:*]*"}
// Either names the group.
#define LOG_GROUP_RULES                                                                            \
    LOG_GROUP_RULE("logGroupName", false),                                                         \
        {"logGroupIdentifier", SHAPE_STRING, .min = 1, .max = 2048}

extern const api_operation log_event_operations[];

// The `locate` of an operation on a group, or on its `logStreamName`.
MUST_USE status logs_locate(api_call *call, error *err);

static inline log_name located_log(const api_call *call) {
    return *(const log_name *)call->state;
}
