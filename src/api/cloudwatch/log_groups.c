/* CloudWatch Logs: the service, its groups and its streams. */
#include "api/cloudwatch/cloudwatch.h"
#include "api/cloudwatch/logs.h"
#include "base/arn.h"

#define PAGE_RULES                                                                                 \
    {"nextToken", SHAPE_STRING}, {                                                                 \
        "limit", SHAPE_INT, .min = 1, .max = NAMES_PER_PAGE                                        \
    }
#define BY_PREFIX "filter by logGroupNamePrefix"

enum { NAMES_PER_PAGE = 50 };

static const shape group_input[] = {
    LOG_GROUP_RULE("logGroupName", true),
    {"kmsKeyId", SHAPE_STRING, .unsupported = "encryption at rest is the disk's job"},
    {"tags", SHAPE_ANY, .unsupported = "log groups have no tags"},
    {"logGroupClass", SHAPE_STRING, .choices = TEXTS("STANDARD")},
    {"deletionProtectionEnabled", SHAPE_BOOL, .unsupported = "any log group can be deleted"},
    {0},
};

static const shape stream_input[] = {
    LOG_GROUP_RULE("logGroupName", true),
    LOG_STREAM_RULE("logStreamName", true),
    {0},
};

static const shape describe_groups_input[] = {
    LOG_GROUP_RULE("logGroupNamePrefix", false),
    {"logGroupNamePattern", SHAPE_STRING, .unsupported = BY_PREFIX},
    {"logGroupIdentifiers", SHAPE_ANY, .unsupported = BY_PREFIX},
    {"logGroupClass", SHAPE_STRING, .choices = TEXTS("STANDARD")},
    {"accountIdentifiers", SHAPE_ANY, .unsupported = "a server has one account"},
    PAGE_RULES,
    {0},
};

static const shape describe_streams_input[] = {
    LOG_GROUP_RULES,
    LOG_STREAM_RULE("logStreamNamePrefix", false),
    {"orderBy", SHAPE_STRING, .choices = TEXTS("LogStreamName", "LastEventTime")},
    {"descending", SHAPE_BOOL},
    PAGE_RULES,
    {0},
};

static const char *group_arn(api_call *call, const char *group) {
    return arn_format(call->mem, "logs", call->region, call->account, "log-group:%s", group);
}

static const char *stream_arn(api_call *call, const char *group, const char *stream) {
    return arena_format(call->mem, "%s:log-stream:%s", group_arn(call, group), stream);
}

status logs_locate(api_call *call, error *err) {
    const char *by_name = doc_text(call->input, "logGroupName");
    slice identifier = slice_text(doc_text(call->input, "logGroupIdentifier"));
    if (!by_name == !identifier.len)
        return fail(err, ST_INVALID, "Give either logGroupName or logGroupIdentifier.");
    if (slice_skip_prefix(&identifier, slice_text(group_arn(call, ""))))
        identifier = slice_cut(&identifier, ':');

    log_name *name = ARENA_NEW(call->mem, log_name);
    name->region = call->region;
    name->group = by_name ? by_name : arena_text(call->mem, identifier);
    name->stream = api_declared_text(call, "logStreamName");
    call->state = name;
    // As on AWS, so that a policy's "log-group:NAME:*" covers the group and its streams.
    call->resource.arn = stream_arn(call, name->group, name->stream ? name->stream : "");
    return OK;
}

static status create_log(api_call *call, error *err) {
    return logs_create(call->services->telemetry, located_log(call), err);
}

static status delete_log(api_call *call, error *err) {
    return logs_delete(call->services->telemetry, located_log(call), err);
}

// Asks for one more than the page holds, to learn whether another follows.
static status start_page(api_call *call, const char *prefix_member, log_listing *out, error *err) {
    int64_t skip_count;
    TRY(api_page_number(call, call->resource.arn, doc_text(call->input, "nextToken"), &skip_count,
                        err));
    *out = (log_listing){
        .prefix = doc_text(call->input, prefix_member),
        .by_last_event = text_equal(doc_text(call->input, "orderBy"), "LastEventTime"),
        .is_descending = doc_bool(call->input, "descending", false),
        .skip_count = (size_t)skip_count,
        .max_count = (size_t)doc_int(call->input, "limit", NAMES_PER_PAGE) + 1,
    };
    return OK;
}

static void end_page(api_call *call, const log_listing *listing, log_info_vec *found) {
    if (found->len < listing->max_count)
        return;
    found->len--;
    int64_t next = (int64_t)(listing->skip_count + found->len);
    doc_set_text(call->output, "nextToken", api_number_token(call, call->resource.arn, next));
}

static status describe_log_groups(api_call *call, error *err) {
    log_listing listing;
    TRY(start_page(call, "logGroupNamePrefix", &listing, err));
    log_info_vec found = {0};
    TRY(logs_list_groups(call->services->telemetry, call->region, &listing, call->mem, &found,
                         err));
    end_page(call, &listing, &found);
    json_t *groups = doc_set_array(call->output, "logGroups");
    VEC_EACH (group, &found) {
        json_t *entry = doc_append_object(groups);
        doc_set_text(entry, "logGroupName", group->name);
        doc_set_int(entry, "creationTime", group->created_ms);
        doc_set_int(entry, "retentionInDays", LOG_DAYS_KEPT);
        doc_set_text(entry, "arn", arena_format(call->mem, "%s:*", group_arn(call, group->name)));
        doc_set_text(entry, "logGroupArn", group_arn(call, group->name));
        doc_set_text(entry, "logGroupClass", "STANDARD");
    }
    return OK;
}

static status describe_log_streams(api_call *call, error *err) {
    log_name group = located_log(call);
    log_listing listing;
    TRY(start_page(call, "logStreamNamePrefix", &listing, err));
    log_info_vec found = {0};
    TRY(logs_list_streams(call->services->telemetry, group, &listing, call->mem, &found, err));
    end_page(call, &listing, &found);
    json_t *streams = doc_set_array(call->output, "logStreams");
    VEC_EACH (stream, &found) {
        json_t *entry = doc_append_object(streams);
        doc_set_text(entry, "logStreamName", stream->name);
        doc_set_int(entry, "creationTime", stream->created_ms);
        doc_set_text(entry, "arn", stream_arn(call, group.group, stream->name));
        if (stream->last_event_ms) {
            doc_set_int(entry, "firstEventTimestamp", stream->first_event_ms);
            doc_set_int(entry, "lastEventTimestamp", stream->last_event_ms);
            doc_set_int(entry, "lastIngestionTime", stream->last_event_ms);
        }
    }
    return OK;
}

static const api_operation group_operations[] = {
    {"CreateLogGroup", "logs:CreateLogGroup", .input = group_input, .locate = logs_locate,
     .run = create_log},
    {"DeleteLogGroup", "logs:DeleteLogGroup", .input = group_input, .locate = logs_locate,
     .run = delete_log},
    {"CreateLogStream", "logs:CreateLogStream", .input = stream_input, .locate = logs_locate,
     .run = create_log},
    {"DeleteLogStream", "logs:DeleteLogStream", .input = stream_input, .locate = logs_locate,
     .run = delete_log},
    {"DescribeLogGroups", "logs:DescribeLogGroups", .input = describe_groups_input,
     .run = describe_log_groups},
    {"DescribeLogStreams", "logs:DescribeLogStreams", .input = describe_streams_input,
     .locate = logs_locate, .run = describe_log_streams},
    {"PutLogEvents", "logs:PutLogEvents", .unsupported = "only channels write to the logs"},
    {"PutRetentionPolicy", "logs:PutRetentionPolicy", .unsupported = "events are kept for 14 days"},
    {0},
};

static const api_error_name errors[] = {
    {ST_INVALID, "InvalidPageToken", 400, "InvalidParameterException"},
    {ST_INVALID, "Validation", 400, "InvalidParameterException"},
    {ST_INVALID, NULL, 400, "InvalidParameterException"},
    {ST_NOT_FOUND, NULL, 400, "ResourceNotFoundException"},
    {ST_EXISTS, NULL, 400, "ResourceAlreadyExistsException"},
    {ST_DENIED, NULL, 400, "AccessDeniedException"},
    {0},
};

static const api_protocol *protocol(const http_exchange *x) {
    (void)x;
    return &aws_json_protocol;
}

static const api_operation *const operations[] = {group_operations, log_event_operations, NULL};

const api_service cloudwatch_logs_api = {
    .title = "CloudWatch Logs",
    .signing_names = TEXTS("logs"),
    .target_prefix = "Logs_20140328",
    .protocol = protocol,
    .operations = operations,
    .errors = errors,
};
