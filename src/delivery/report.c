#include "delivery/report.h"

#include "delivery/role.h"

static const struct {
    const char *for_bucket;
    const char *for_table;
    const char *unit;
} figure_names[FIGURE_COUNT] = {
    [FIGURE_FRESHNESS] = {"DataFreshness", "DataFreshness", "Seconds"},
    [FIGURE_COMMIT_AGE] = {"LastCommitAge", "LastCommitAge", "Seconds"},
    [FIGURE_BYTES_IN] = {"BytesIn", "BytesIn", "Bytes"},
    [FIGURE_BYTES_PROCESSED] = {"BytesProcessed", "BytesProcessed", "Bytes"},
    [FIGURE_BYTES_OUT] = {"BytesOut", "BytesOut", "Bytes"},
    [FIGURE_ROWS] = {"RecordCount", "TotalRowCount", "Count"},
    [FIGURE_GOOD_ROWS] = {"SuccessfulRecordCount", "SuccessfulRowCount", "Count"},
    [FIGURE_BAD_ROWS] = {"FailedRecordCount", "FailedRowCount", "Count"},
    [FIGURE_SUCCESSES] = {"DeliverySuccess", "CommitSuccess", "Count"},
    [FIGURE_DEAD_LETTERS] = {"DLQDeliverySuccess", "DLQDeliverySuccess", "Count"},
    [FIGURE_FAILURES] = {"FailedDeliveries", "FailedDeliveries", "Count"},
};

metric_key channel_metric_key(const channel *c, channel_figure figure, arena *mem) {
    VEC(metric_dimension) dimensions = {0};
    VEC_PUSH_IN(mem, &dimensions, (metric_dimension){"ChannelName", c->settings.name});
    VEC_PUSH_IN(mem, &dimensions, (metric_dimension){"ChannelId", c->id});
    VEC_PUSH_IN(mem, &dimensions,
                (metric_dimension){"StreamName", strrchr(c->settings.stream_arn, '/') + 1});
    return (metric_key){
        .region = c->settings.region,
        .space = "AWS/Kinesis",
        .name = c->settings.kind == DESTINATION_TABLE
                    ? arena_format(mem, "DeliveryToIceberg.%s", figure_names[figure].for_table)
                    : arena_format(mem, "DeliveryToS3.%s", figure_names[figure].for_bucket),
        .unit = figure_names[figure].unit,
        .is_gauge = figure == FIGURE_FRESHNESS || figure == FIGURE_COMMIT_AGE,
        .dimensions = dimensions.items,
        .dimension_count = dimensions.len,
    };
}

void channel_metrics_open(channel_metrics *m, telemetry *t, const channel *c) {
    SCOPED(arena_release) arena mem = {0};
    for (channel_figure figure = 0; figure < FIGURE_COUNT; figure++) {
        metric_key key = channel_metric_key(c, figure, &mem);
        m->figures[figure] = metric_open(t, &key);
    }
}

void channel_metrics_close(channel_metrics *m) {
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        metric_close(&m->figures[i]);
}

void report_ages(const channel_metrics *m, int64_t lag_ms, int64_t commit_age_ms) {
    metric_record(m->figures[FIGURE_FRESHNESS], (double)lag_ms / SECOND_MS);
    metric_record(m->figures[FIGURE_COMMIT_AGE], (double)commit_age_ms / SECOND_MS);
}

static void count(const channel_metrics *m, channel_figure figure, uint64_t amount) {
    metric_record(m->figures[figure], (double)amount);
}

static void record_figures(const channel_metrics *m, const delivery_round *r, status result) {
    const round_tally *tally = &r->tally;
    if (r->has_committed) {
        count(m, FIGURE_BYTES_IN, tally->read_bytes);
        count(m, FIGURE_BYTES_PROCESSED, tally->read_bytes);
        count(m, FIGURE_ROWS, tally->good_rows + tally->bad_rows);
        count(m, FIGURE_GOOD_ROWS, tally->good_rows);
        count(m, FIGURE_BAD_ROWS, tally->bad_rows);
    }
    bool is_table = r->channel.settings.kind == DESTINATION_TABLE;
    uint64_t successes = is_table ? r->has_committed + tally->other_legs : tally->published_objects;
    if (successes)
        count(m, FIGURE_BYTES_OUT, is_table ? tally->table_bytes : tally->published_bytes);
    if (successes || failed(result))
        count(m, FIGURE_SUCCESSES, successes);
    if (failed(result))
        count(m, FIGURE_FAILURES, 1);
    if (tally->published_dead_letters)
        count(m, FIGURE_DEAD_LETTERS, tally->published_dead_letters);
}

static json_t *log_event(const delivery_round *r, const char *what, arena *mem) {
    json_t *event = doc_keep(mem, json_object());
    doc_set_text(event, "event", what);
    doc_set_text(event, "channelArn", r->channel.arn);
    doc_set_text(event, "streamArn", r->channel.settings.stream_arn);
    return event;
}

static void log_send(const delivery_round *r, const json_t *event, arena *mem) {
    const channel_settings *s = &r->channel.settings;
    telemetry_log(r->uses->telemetry, s->region, s->logging.group, s->logging.stream,
                  doc_dump(mem, event));
}

static const char *error_code_of(status result) {
    if (result.code == ST_DENIED)
        return "AccessDenied";
    return result.code == ST_NOT_FOUND ? "ResourceNotFound" : "InternalError";
}

static void write_log(const delivery_round *r, status result, const error *err) {
    SCOPED(arena_release) arena mem = {0};
    if (r->has_committed) {
        json_t *event = log_event(r, "Delivered", &mem);
        doc_set_int(event, "bytesIn", (int64_t)r->tally.read_bytes);
        doc_set_int(event, "successfulCount", (int64_t)r->tally.good_rows);
        doc_set_int(event, "failedCount", (int64_t)r->tally.bad_rows);
        doc_set_int(event, "oldestArrivalTimestamp", r->oldest_ms);
        log_send(r, event, &mem);
    }
    if (failed(result)) {
        json_t *event = log_event(r, "Paused", &mem);
        doc_set_text(event, "errorCode", error_code_of(result));
        doc_set_text(event, "errorMessage", err->text);
        log_send(r, event, &mem);
    }
}

void report_round(const channel_metrics *m, const delivery_round *r, status result,
                  const error *err) {
    record_figures(m, r, result);
    error denial;
    if (r->channel.settings.logging.is_enabled &&
        succeeded(role_may_log(r->uses, &r->channel, &denial)))
        write_log(r, result, err);
}
