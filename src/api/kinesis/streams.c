// Creating, describing, listing and deleting streams; and the account's limits and settings.
#include "api/kinesis/describe.h"
#include "stream/account.h"
#include "stream/holds.h"

enum { STREAMS_PER_PAGE = 100, DESCRIBED_SHARDS_PER_PAGE = 100, LARGEST_LIMIT = 1000000 };

static const shape create_input[] = {
    NAME_RULE("StreamName", .required = true),
    {"ShardCount", SHAPE_INT, .min = 1},
    MODE_RULE(),
    TAGS_RULE(),
    WARM_THROUGHPUT_RULE(),
    RECORD_SIZE_RULE(),
    DISTRIBUTION_RULE(),
    {0},
};

static status create_stream(api_call *call, error *err) {
    stream_request request = {
        .region = call->region,
        .name = doc_text(call->input, "StreamName"),
        .shard_count = doc_int(call->input, "ShardCount", 0),
        .tags = doc_get(call->input, "Tags"),
        .settings = {.retention_hours = RETENTION_MIN_HOURS, .max_record_kib = RECORD_DEFAULT_KIB},
    };
    request.settings.is_on_demand = request.shard_count == 0;
    read_settings(call->input, &request.settings);
    if (request.tags)
        TRY(api_authorize(call, "kinesis:AddTagsToStream", &call->resource, err));
    TRY(kinesis_pace(call, err));
    return streams_create(call->services->streams, &request, err);
}

static const shape delete_input[] = {STREAM_RULES, {"EnforceConsumerDeletion", SHAPE_BOOL}, {0}};

static status delete_stream(api_call *call, error *err) {
    stream *s;
    TRY(kinesis_paced_stream(call, &s, err));
    TRY(stream_delete(s, doc_bool(call->input, "EnforceConsumerDeletion", false), err));
    access_await_change(call->services->access); // Its policy has gone with it.
    return OK;
}

static void show_summary(api_call *call, json_t *into, const stream_identity *identity,
                         bool is_on_demand) {
    show_names(into, identity);
    doc_set_text(into, "StreamStatus", "ACTIVE");
    doc_set_text(doc_set_object(into, "StreamModeDetails"), "StreamMode",
                 is_on_demand ? "ON_DEMAND" : "PROVISIONED");
    api_set_time(call, into, "StreamCreationTimestamp", identity->created_ms);
}

static json_t *show_description(api_call *call, const char *key, const stream *s,
                                const stream_settings *settings) {
    json_t *shown = doc_set_object(call->output, key);
    show_summary(call, shown, stream_identify(s), settings->is_on_demand);
    doc_set_int(shown, "RetentionPeriodHours", settings->retention_hours);
    doc_set(doc_append_object(doc_set_array(shown, "EnhancedMonitoring")), "ShardLevelMetrics",
            shard_metrics_document(settings->shard_metrics));
    doc_set_text(shown, "EncryptionType", "NONE");
    return shown;
}

static const shape describe_input[] = {
    STREAM_RULES,
    PAGE_SIZE_RULE("Limit"),
    NAME_RULE("ExclusiveStartShardId"),
    {0},
};

static status describe_stream(api_call *call, error *err) {
    stream *s;
    TRY(kinesis_paced_stream(call, &s, err));
    stream_settings settings = stream_get_settings(s);
    json_t *shown = show_description(call, "StreamDescription", s, &settings);
    shard_vec shards = {0};
    stream_list_shards(s, SHARDS_FROM_TIME, INT64_MIN, call->mem, &shards);
    bool has_more = show_shards(shown, s, &shards, doc_text(call->input, "ExclusiveStartShardId"),
                                kinesis_page_size(call, "Limit", DESCRIBED_SHARDS_PER_PAGE));
    doc_set_bool(shown, "HasMoreShards", has_more);
    return OK;
}

static const shape summary_input[] = {STREAM_RULES, {0}};

static status describe_summary(api_call *call, error *err) {
    stream *s;
    int64_t channel_count;
    consumer_vec consumers = {0};
    TRY(kinesis_paced_stream(call, &s, err));
    TRY(stream_count_holds(s, &channel_count, err));
    TRY(consumers_list(s, call->mem, &consumers, err));

    stream_settings settings = stream_get_settings(s);
    json_t *shown = show_description(call, "StreamDescriptionSummary", s, &settings);
    doc_set_int(shown, "OpenShardCount", (int64_t)stream_count_open_shards(s));
    doc_set_int(shown, "ConsumerCount", (int64_t)consumers.len);
    doc_set_int(shown, "ChannelCount", channel_count);
    doc_set_int(shown, "QueueCount", 0);
    doc_set_int(shown, "MaxRecordSizeInKiB", settings.max_record_kib);
    if (settings.is_on_demand)
        doc_set_text(shown, "RecordDistributionStrategy",
                     settings.places_records ? "AUTO" : "USER_PARTITION_KEY");
    if (settings.warm_mibps > 0)
        show_warm_throughput(shown, s);
    return OK;
}

static const shape list_input[] = {
    PAGE_SIZE_RULE("Limit"),
    NAME_RULE("ExclusiveStartStreamName"),
    NEXT_TOKEN_RULE,
    {0},
};

static status list_streams(api_call *call, error *err) {
    const char *after;
    TRY(kinesis_pace(call, err));
    TRY(kinesis_page_position(call, call->region, &after, err));
    if (!*after)
        after = doc_text_or(call->input, "ExclusiveStartStreamName", "");
    size_t limit = kinesis_page_size(call, "Limit", STREAMS_PER_PAGE);
    stream_summaries found = {0};
    TRY(streams_list(call->services->streams, call->region, after, limit + 1, call->mem, &found,
                     err));

    doc_set_bool(call->output, "HasMoreStreams", found.len > limit);
    if (found.len > limit) {
        found.len = limit;
        kinesis_set_next_token(call, call->region, found.items[limit - 1].identity.name);
    }
    json_t *names = doc_set_array(call->output, "StreamNames");
    json_t *summaries = doc_set_array(call->output, "StreamSummaries");
    VEC_EACH (summary, &found) {
        doc_append(names, json_string(summary->identity.name));
        show_summary(call, doc_append_object(summaries), &summary->identity, summary->is_on_demand);
    }
    return OK;
}

static status describe_limits(api_call *call, error *err) {
    stream_usage usage;
    TRY(kinesis_pace(call, err));
    TRY(streams_usage(call->services->streams, call->region, &usage, err));
    const int64_t *quotas = call->services->profile->quotas;
    doc_set_int(call->output, "ShardLimit", MIN(quotas[QUOTA_SHARDS], LARGEST_LIMIT));
    doc_set_int(call->output, "OpenShardCount", usage.open_shards);
    doc_set_int(call->output, "OnDemandStreamCountLimit",
                MIN(quotas[QUOTA_STREAMS], LARGEST_LIMIT));
    doc_set_int(call->output, "OnDemandStreamCount", usage.on_demand_streams);
    doc_set_int(call->output, "ChannelCount", usage.channels);
    return OK;
}

static status show_account_settings(api_call *call, error *err) {
    billing_commitment commitment;
    TRY(streams_get_commitment(call->services->streams, call->region, &commitment, err));
    json_t *shown = doc_set_object(call->output, "MinimumThroughputBillingCommitment");
    const char *active = commitment.ends_ms ? "ENABLED_UNTIL_EARLIEST_ALLOWED_END" : "ENABLED";
    doc_set_text(shown, "Status", commitment.is_active ? active : "DISABLED");
    if (commitment.started_ms == 0)
        return OK;
    api_set_time(call, shown, "StartedAt", commitment.started_ms);
    if (commitment.is_active)
        api_set_time(call, shown, "EarliestAllowedEndAt",
                     commitment.started_ms + COMMITMENT_MIN_MS);
    else
        api_set_time(call, shown, "EndedAt", commitment.ends_ms);
    return OK;
}

static status describe_account_settings(api_call *call, error *err) {
    TRY(kinesis_pace(call, err));
    return show_account_settings(call, err);
}

static const shape commitment_members[] = {
    {"Status", SHAPE_STRING, .required = true, .choices = TEXTS("ENABLED", "DISABLED")},
    {0},
};

static const shape account_input[] = {
    {"MinimumThroughputBillingCommitment", SHAPE_STRUCT, .required = true,
     .members = commitment_members},
    {0},
};

static status update_account_settings(api_call *call, error *err) {
    json_t *wanted = doc_get(call->input, "MinimumThroughputBillingCommitment");
    TRY(kinesis_pace(call, err));
    TRY(streams_set_commitment(call->services->streams, call->region,
                               text_equal(doc_text(wanted, "Status"), "ENABLED"), err));
    return show_account_settings(call, err);
}

// CreateStream has no StreamARN, so one that is sent must not decide what is authorised.
static status locate_new_stream(api_call *call, error *err) {
    json_object_del(call->input, "StreamARN");
    return locate_stream(call, err);
}

const api_operation kinesis_stream_operations[] = {
    OPERATION("CreateStream", create_input, locate_new_stream, create_stream,
              .note = "The stream is ACTIVE at once, and stays so through every change."),
    OPERATION("DeleteStream", delete_input, locate_stream, delete_stream),
    OPERATION("DescribeStream", describe_input, locate_stream, describe_stream),
    OPERATION("DescribeStreamSummary", summary_input, locate_stream, describe_summary,
              .note = "There is no StreamId, which would make SDKs leave a custom endpoint."),
    OPERATION("ListStreams", list_input, NULL, list_streams),
    OPERATION("DescribeLimits", NULL, NULL, describe_limits),
    OPERATION("DescribeAccountSettings", NULL, NULL, describe_account_settings),
    OPERATION("UpdateAccountSettings", account_input, NULL, update_account_settings,
              .note = "Nothing is billed. The commitment allows 50 consumers for each stream and, "
                      "under --strict-aws, warm throughput."),
    {0},
};
