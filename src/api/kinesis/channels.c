// The operations on channels.
#include "api/kinesis/channel_members.h"
#include "base/arn.h"
#include "base/bytes.h"

enum { CALLS_PER_SECOND = 5, MAX_PAGE_SIZE = 100 };

static status pace(api_call *call, error *err) {
    return streams_pace(call->services->streams, call->region, call->operation->name,
                        CALLS_PER_SECOND, err);
}

static status answer(api_call *call, const channel *c) {
    channel_describe(call, c, doc_set_object(call->output, "ChannelDescription"));
    return OK;
}

static status locate_source(api_call *call, error *err) {
    channel_settings *settings = ARENA_NEW(call->mem, channel_settings);
    TRY(channel_settings_from_input(call, settings, err));
    call->state = settings;
    call->resource.arn = settings->stream_arn;
    return OK;
}

static status create_channel(api_call *call, error *err) {
    const channel_settings *settings = call->state;
    access_resource role = {.arn = settings->role_arn};
    VEC_PUSH_IN(call->mem, &role.facts,
                (access_fact){"iam:PassedToService", "kinesis.amazonaws.com"});
    TRY(api_authorize(call, "kinesis:AssociateStreamsWithChannel", &call->resource, err));
    TRY(api_authorize(call, "iam:PassRole", &role, err));
    TRY(pace(call, err));
    channel made;
    TRY(delivery_create(call->services->delivery, settings, doc_get(call->input, "Tags"), call->mem,
                        &made, err));
    return answer(call, &made);
}

static const shape channel_input[] = {CHANNEL_ARN_MEMBER, {0}};

static status locate_channel(api_call *call, error *err) {
    call->resource.arn = doc_text(call->input, "ChannelARN");
    arn parsed;
    if (!arn_parse(call->resource.arn, call->mem, &parsed) ||
        !text_equal(parsed.region, call->region))
        return refuse(err, "ChannelARN must be in the region of the request, %s.", call->region);
    return OK;
}

static status describe_channel(api_call *call, error *err) {
    TRY(pace(call, err));
    channel found;
    TRY(delivery_describe(call->services->delivery, call->resource.arn, call->mem, &found, err));
    return answer(call, &found);
}

static status update_channel(api_call *call, error *err) {
    TRY(pace(call, err));
    const json_t *table = doc_get(call->input, channel_destination_member(DESTINATION_TABLE));
    const json_t *bucket = doc_get(call->input, channel_destination_member(DESTINATION_BUCKET));
    if (table && bucket)
        return refuse(err, "Give the configuration of the channel's own destination type only.");
    int64_t freshness_seconds = doc_int(table ? table : bucket, "DataFreshnessInSeconds", 0);
    channel_logging logging = channel_logging_from_input(call);
    channel_change change = {
        .freshness_seconds = table || bucket ? &freshness_seconds : NULL,
        .freshness_of = table ? DESTINATION_TABLE : DESTINATION_BUCKET,
        .logging = doc_get(call->input, "LoggingConfiguration") ? &logging : NULL,
    };
    channel updated;
    TRY(delivery_update(call->services->delivery, call->resource.arn, change, call->mem, &updated,
                        err));
    return answer(call, &updated);
}

static status delete_channel(api_call *call, error *err) {
    TRY(pace(call, err));
    return delivery_delete(call->services->delivery, call->resource.arn, err);
}

static const shape filter_rules[] = {
    STREAM_ARN_OF_CHANNEL,
    {"StreamCreationTimestamp", SHAPE_TIMESTAMP},
    {0},
};

static const shape list_input[] = {
    {"StreamFilter", SHAPE_LIST, .min = 1, .max = 10000,
     .item = &(const shape){.type = SHAPE_STRUCT, .members = filter_rules}},
    {"MaxResults", SHAPE_INT, .min = 1, .max = 10000},
    {"NextToken", SHAPE_STRING, .min = 1, .max = 1048576},
    {0},
};

static status locate_streams(api_call *call, error *err) {
    (void)err;
    call->resource.arn = arn_format(call->mem, "kinesis", call->region, call->account, "stream/*");
    return OK;
}

// Some SDKs send whole seconds.
static bool passes_filter(const json_t *filters, const channel *c) {
    for (size_t i = 0; i < json_array_size(filters); i++) {
        const json_t *filter = json_array_get(filters, i);
        int64_t created_ms = doc_int(filter, "StreamCreationTimestamp", c->stream_created_ms);
        if (text_equal(doc_text(filter, "StreamARN"), c->settings.stream_arn) &&
            created_ms / SECOND_MS == c->stream_created_ms / SECOND_MS)
            return true;
    }
    return !filters;
}

static status list_channels(api_call *call, error *err) {
    TRY(pace(call, err));
    const char *scope = arena_format(call->mem, "ListChannels %s", call->region);
    const char *after;
    if (failed(api_page_position(call, scope, doc_text(call->input, "NextToken"), &after, err)))
        return refuse(err, "Invalid NextToken.");
    const json_t *filters = doc_get(call->input, "StreamFilter");
    int64_t page_size = MIN(doc_int(call->input, "MaxResults", MAX_PAGE_SIZE), MAX_PAGE_SIZE);
    channel_vec found;
    TRY(delivery_list(call->services->delivery, call->region, after,
                      filters ? INT64_MAX : page_size + 1, call->mem, &found, err));

    json_t *summaries = doc_set_array(call->output, "ChannelSummaries");
    VEC_EACH (c, &found) {
        if (!passes_filter(filters, c))
            continue;
        if (json_array_size(summaries) == (size_t)page_size) {
            doc_set_text(call->output, "NextToken", api_page_token(call, scope, after));
            break;
        }
        channel_summarise(call, c, doc_append_object(summaries));
        after = c->settings.name;
    }
    return OK;
}

const api_operation kinesis_channel_operations[] = {
    {"CreateChannel", "kinesis:CreateChannel", .input = create_channel_input,
     .locate = locate_source, .run = create_channel,
     .note =
         "The table is made at once. Freshness from 1 s, and any Iceberg partitioning. No KMS."},
    {"DescribeChannel", "kinesis:DescribeChannel", .input = channel_input, .locate = locate_channel,
     .run = describe_channel,
     .note = "A fault pauses an ACTIVE channel, and shows in ChannelStatusReason."},
    {"UpdateChannel", "kinesis:UpdateChannel", .input = update_channel_input,
     .locate = locate_channel, .run = update_channel},
    {"DeleteChannel", "kinesis:DeleteChannel", .input = channel_input, .locate = locate_channel,
     .run = delete_channel},
    {"ListChannels", "kinesis:ListChannels", .input = list_input, .locate = locate_streams,
     .run = list_channels},
    {0},
};
