// The operations that change a stream's settings.
#include "api/kinesis/describe.h"

#include <inttypes.h>

static status edit_stream(api_call *call, settings_edit edit, stream **out, error *err) {
    TRY(kinesis_paced_stream(call, out, err));
    return stream_update(*out, edit, call, err);
}

// Members that the operation does not have are no part of what was authorised.
static status apply_input(stream_settings *settings, void *context, error *err) {
    (void)err;
    api_call *call = context;
    json_t *own = doc_keep(call->mem, json_object());
    for (const shape *rule = call->operation->input; rule->name; rule++)
        doc_set(own, rule->name, json_incref(doc_get(call->input, rule->name)));
    read_settings(own, settings);
    return OK;
}

static status update_settings(api_call *call, error *err) {
    stream *s;
    return edit_stream(call, apply_input, &s, err);
}

static status update_warm_throughput(api_call *call, error *err) {
    stream *s;
    TRY(edit_stream(call, apply_input, &s, err));
    show_names(call->output, stream_identify(s));
    show_warm_throughput(call->output, s);
    return OK;
}

static status apply_retention(stream_settings *settings, void *context, error *err) {
    const api_call *call = context;
    bool is_increase = text_starts_with(call->operation->name, "Increase");
    int64_t hours = doc_int(call->input, "RetentionPeriodHours", 0);
    if (is_increase ? hours < settings->retention_hours : hours > settings->retention_hours)
        return fail(err, ST_INVALID,
                    "Requested retention period (%" PRId64 " hours) can not be %s than existing "
                    "retention period (%" PRId64 " hours). Use %sStreamRetentionPeriod.",
                    hours, is_increase ? "shorter" : "longer", settings->retention_hours,
                    is_increase ? "Decrease" : "Increase");
    settings->retention_hours = hours;
    return OK;
}

static status change_retention(api_call *call, error *err) {
    stream *s;
    return edit_stream(call, apply_retention, &s, err);
}

static uint32_t named_metrics(const json_t *names) {
    uint32_t bits = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        for (size_t bit = 0; shard_metric_names[bit]; bit++) {
            if (text_equal(name, "ALL") || text_equal(name, shard_metric_names[bit]))
                bits |= 1U << bit;
        }
    }
    return bits;
}

static status apply_monitoring(stream_settings *settings, void *context, error *err) {
    (void)err;
    const api_call *call = context;
    uint32_t *enabled = &settings->shard_metrics;
    uint32_t named = named_metrics(doc_get(call->input, "ShardLevelMetrics"));
    doc_set(call->output, "CurrentShardLevelMetrics", shard_metrics_document(*enabled));
    if (text_starts_with(call->operation->name, "Enable"))
        *enabled |= named;
    else
        *enabled &= ~named;
    doc_set(call->output, "DesiredShardLevelMetrics", shard_metrics_document(*enabled));
    return OK;
}

static status change_monitoring(api_call *call, error *err) {
    stream *s;
    TRY(edit_stream(call, apply_monitoring, &s, err));
    show_names(call->output, stream_identify(s));
    return OK;
}

static const shape mode_input[] = {
    STREAM_RULES,
    MODE_RULE(.required = true),
    WARM_THROUGHPUT_RULE(),
    {0},
};

static const shape size_input[] = {STREAM_RULES, RECORD_SIZE_RULE(.required = true), {0}};
static const shape distribution_input[] = {STREAM_RULES, DISTRIBUTION_RULE(.required = true), {0}};
static const shape warm_input[] = {STREAM_RULES, WARM_THROUGHPUT_RULE(.required = true), {0}};

static const shape retention_input[] = {
    STREAM_RULES,
    {"RetentionPeriodHours", SHAPE_INT, .required = true},
    {0},
};

static const shape metric_name = {
    .type = SHAPE_STRING,
    .choices = TEXTS("IncomingBytes", "IncomingRecords", "OutgoingBytes", "OutgoingRecords",
                     "WriteProvisionedThroughputExceeded", "ReadProvisionedThroughputExceeded",
                     "IteratorAgeMilliseconds", "ALL"),
};

static const shape monitoring_input[] = {
    STREAM_RULES,
    {"ShardLevelMetrics", SHAPE_LIST, .required = true, .min = 1, .max = 7, .item = &metric_name},
    {0},
};

const api_operation kinesis_setting_operations[] = {
    OPERATION("UpdateStreamMode", mode_input, locate_stream, update_settings),
    OPERATION("UpdateMaxRecordSize", size_input, locate_stream, update_settings),
    OPERATION("UpdateStreamRecordDistributionStrategy", distribution_input, locate_stream,
              update_settings),
    OPERATION("UpdateStreamWarmThroughput", warm_input, locate_stream, update_warm_throughput,
              .note = "Adds shards, up to one for each MiB/s. A lower value merges none."),
    OPERATION("IncreaseStreamRetentionPeriod", retention_input, locate_stream, change_retention),
    OPERATION("DecreaseStreamRetentionPeriod", retention_input, locate_stream, change_retention,
              .note = "Records that a channel has not delivered are kept for it."),
    OPERATION("EnableEnhancedMonitoring", monitoring_input, locate_stream, change_monitoring),
    OPERATION("DisableEnhancedMonitoring", monitoring_input, locate_stream, change_monitoring),
    {0},
};
