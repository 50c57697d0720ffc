#include "api/admin/status_parts.h"

#include "base/bytes.h"
#include "catalog/commits.h"
#include "delivery/options.h"
#include "delivery/report.h"
#include "maintenance/maintenance.h"

// Beyond twice its freshness, what a channel may lag before it counts as behind.
#define LAG_ALLOWANCE_MS (10 * SECOND_MS)

// Not api_authorize: leaving something out of a listing is no refusal to audit.
static bool may(const api_call *call, const char *action, access_resource resource) {
    error refusal;
    return succeeded(
        access_check(call->services->access, &call->caller, action, &resource, &refusal));
}

status_view status_view_of(api_call *call, int64_t minutes) {
    int64_t now_ms = clock_now_ms(&call->services->rt->clock);
    int64_t end_ms = (floor_divide(now_ms, MINUTE_MS) + 1) * MINUTE_MS;
    access_resource all = {"*"};
    return (status_view){
        .call = call,
        .now_ms = now_ms,
        .window = {end_ms - (minutes * MINUTE_MS), end_ms, MINUTE_MS},
        .shows_figures =
            may(call, "cloudwatch:GetMetricData", all) || may(call, "calve:GetMetrics", all),
    };
}

// Figures

static status read_points(const status_view *view, metric_key key, arena *mem,
                          metric_point_vec *out, error *err) {
    metric_series_vec found = {0};
    TRY(history_read(view->call->services->telemetry, &key, view->window, mem, &found, err));
    *out = found.len ? found.items->points : (metric_point_vec){0};
    return OK;
}

typedef struct {
    metric_key key;
    const char *series; // Its name among the series.
    const char *rate;   // The name for its amount a second, or null.
    const char *total;  // The name for its sum over the window, or null.
} shown_figure;

// A gauge here is a lag in seconds, and is shown at its worst, in milliseconds.
static void set_series(const status_view *view, const shown_figure *figure,
                       const metric_point_vec *points, json_t *part) {
    json_t *all = doc_get(part, "series") ?: doc_set_object(part, "series");
    json_t *series = doc_set_array(all, figure->series);
    for (int64_t at_ms = view->window.start_ms; at_ms < view->window.end_ms; at_ms += MINUTE_MS)
        doc_append(series, json_integer(0));
    VEC_EACH (point, points) {
        size_t minute = (size_t)((point->start_ms - view->window.start_ms) / MINUTE_MS);
        double value = figure->key.is_gauge ? point->maximum * SECOND_MS : point->sum;
        json_array_set_new(series, minute, json_integer((json_int_t)value));
    }
}

static double sum_since(const metric_point_vec *points, int64_t since_ms) {
    double sum = 0;
    VEC_EACH (point, points)
        sum += point->start_ms >= since_ms ? point->sum : 0;
    return sum;
}

// Rates are of the running minute and the one before, or of a shorter life.
static status add_figures(const status_view *view, const shown_figure *figures, size_t count,
                          int64_t created_ms, json_t *part, error *err) {
    int64_t recent_ms = MAX(view->window.end_ms - (2 * MINUTE_MS), view->window.start_ms);
    double seconds = (double)MAX(view->now_ms - MAX(recent_ms, created_ms), SECOND_MS) / SECOND_MS;
    for (const shown_figure *f = figures; view->shows_figures && f < figures + count; f++) {
        SCOPED(arena_release) arena mem = {0};
        metric_point_vec points;
        TRY(read_points(view, f->key, &mem, &points, err));
        set_series(view, f, &points, part);
        if (f->rate)
            doc_set(part, f->rate, json_real(sum_since(&points, recent_ms) / seconds));
        if (f->total)
            doc_set_int(part, f->total, (int64_t)sum_since(&points, 0));
    }
    return OK;
}

// Streams

status status_add_stream(const status_view *view, const stream_identity *s, json_t *pipeline,
                         error *err) {
    if (!may(view->call, "kinesis:DescribeStreamSummary", (access_resource){s->arn}))
        return OK;
    json_t *part = doc_set_object(pipeline, "stream");
    doc_set_text(part, "name", s->name);
    doc_set_text(part, "arn", s->arn);
    metric_key of_stream = {s->region, "AWS/Kinesis",
                            .dimensions = &(metric_dimension){"StreamName", s->name},
                            .dimension_count = 1};
    shown_figure figures[] = {
        {of_stream, "records", .rate = "recordsPerSecond"},
        {of_stream, "bytes", .rate = "bytesPerSecond"},
        {of_stream, "throttled", .total = "throttledRecords"},
    };
    figures[0].key.name = "IncomingRecords";
    figures[1].key.name = "IncomingBytes";
    figures[2].key.name = "WriteProvisionedThroughputExceeded";
    return add_figures(view, figures, COUNT_OF(figures), s->created_ms, part, err);
}

// Channels

static const char *state_of(const channel *c, int64_t now_ms) {
    const channel_progress *progress = &c->progress;
    int64_t patience_ms = (2 * c->settings.freshness_seconds * SECOND_MS) + LAG_ALLOWANCE_MS;
    if (c->state == CHANNEL_FAILED || progress->is_paused)
        return "stuck";
    if (c->state == CHANNEL_CREATING)
        return "starting";
    if (progress->lag_ms > patience_ms)
        return "behind";
    bool is_recent = now_ms - progress->last_commit_ms < MAX(patience_ms, MINUTE_MS);
    return progress->lag_ms > 0 || is_recent ? "flowing" : "idle";
}

bool status_is_troubled(const status_view *view, const channel *c) {
    return text_index(TEXTS("stuck", "behind"), state_of(c, view->now_ms)) >= 0;
}

status status_add_channel(const status_view *view, const channel *c, json_t *pipeline, error *err) {
    api_call *call = view->call;
    access_resource resource = {c->arn};
    if (!may(call, "calve:GetChannelProgress", resource) &&
        !may(call, "kinesis:DescribeChannel", resource))
        return OK;
    doc_set_text(pipeline, "state", state_of(c, view->now_ms));
    doc_set_text(pipeline, "reason", c->reason);

    json_t *part = doc_set_object(pipeline, "channel");
    admin_describe_channel(call, c, part);
    doc_set_text(part, "target", admin_channel_target(c, call->mem));
    doc_set_text(part, "destination", settings_remote(&c->settings));
    const shown_figure figures[] = {
        {channel_metric_key(c, FIGURE_GOOD_ROWS, call->mem), "rows", .rate = "rowsPerSecond"},
        {channel_metric_key(c, FIGURE_BAD_ROWS, call->mem), "failedRows", .total = "failedRows"},
        {channel_metric_key(c, FIGURE_FAILURES, call->mem), "failedDeliveries",
         .total = "failedDeliveries"},
        {channel_metric_key(c, FIGURE_FRESHNESS, call->mem), "lagMs"},
    };
    return add_figures(view, figures, COUNT_OF(figures), c->created_ms, part, err);
}

// Tables

static void copy_total(const json_t *summary, const char *name, json_t *part, const char *key) {
    int64_t total = 0;
    if (!summary || slice_to_i64(slice_text(doc_text(summary, name)), &total))
        doc_set_int(part, key, total);
}

// One table that cannot be read must not hide the others.
static void add_totals(catalog_service *catalog, const catalog_entry *entry, json_t *part) {
    SCOPED(arena_release) arena mem = {0};
    entry_version version = {*entry};
    error err;
    if (failed(catalog_load(catalog, &version, &mem, &err))) {
        doc_set_text(part, "problem", err.text);
        return;
    }
    const snapshot *current = version.table->current_snapshot;
    const json_t *summary = current ? snapshot_summary(current, &mem) : NULL;
    copy_total(summary, "total-records", part, "rows");
    copy_total(summary, "total-data-files", part, "files");
    copy_total(summary, "total-files-size", part, "bytes");
    doc_set_int(part, "snapshots", (int64_t)version.table->snapshots.len);
}

static status add_failed_job(maintenance_service *maintenance, const catalog_entry *entry,
                             json_t *part, error *err) {
    SCOPED(arena_release) arena mem = {0};
    for (job_kind kind = 0; kind < JOB_COUNT; kind++) {
        job_status last;
        TRY(maintenance_job_status(maintenance, entry, kind, &mem, &last, err));
        const char *failure = last.ran_ms ? doc_text(last.outcome, "failureMessage") : NULL;
        if (failure)
            doc_set_text(part, "problem",
                         arena_format(&mem, "%s failed: %s", job_names[kind], failure));
    }
    return OK;
}

status status_add_table(const status_view *view, const catalog_entry *entry, json_t *pipeline,
                        error *err) {
    const api_call *call = view->call;
    SCOPED(arena_release) arena mem = {0};
    access_resource resource = catalog_entry_resource(entry, &mem);
    if (!may(call, "s3tables:GetTable", resource))
        return OK;
    json_t *part = doc_set_object(pipeline, "table");
    doc_set_text(
        part, "name",
        arena_format(&mem, "%s.%s.%s", entry->bucket.name, entry->namespace_name, entry->name));
    doc_set_text(part, "bucket", entry->bucket.name);
    doc_set_text(part, "namespace", entry->namespace_name);
    doc_set_text(part, "table", entry->name);
    doc_set_text(part, "arn", entry->arn);
    doc_set_int(part, "modifiedMs", entry->modified_ms);
    if (may(call, "s3tables:GetTableMaintenanceJobStatus", resource))
        TRY(add_failed_job(call->services->maintenance, entry, part, err));
    if (entry->metadata_location && may(call, "s3tables:GetTableData", resource))
        add_totals(call->services->catalog, entry, part);
    return OK;
}
