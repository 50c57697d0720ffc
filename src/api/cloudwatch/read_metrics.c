/* ListMetrics, GetMetricStatistics and GetMetricData. */
#include "api/cloudwatch/metrics.h"
#include "base/bytes.h"

#define NO_PERCENTILES "only the count, sum, minimum and maximum of each minute are kept"
#define ONE_ACCOUNT "a server has one account"
#define STATISTICS TEXTS("SampleCount", "Average", "Sum", "Minimum", "Maximum")
#define PERIOD_RULE {"Period", SHAPE_INT, .required = true, .min = 1, .max = INT32_MAX}
#define WINDOW_RULES                                                                               \
    {"StartTime", SHAPE_TIMESTAMP, .required = true}, {                                            \
        "EndTime", SHAPE_TIMESTAMP, .required = true                                               \
    }

enum {
    METRICS_PER_PAGE = 500,
    STATISTICS_MAX_POINTS = 1440,
    DATA_MAX_QUERIES = 500,
    DATA_POINTS_PER_PAGE = 100800,
};

static const shape dimension_filter[] = {
    {"Name", SHAPE_STRING, .required = true, .min = 1, .max = 255},
    {"Value", SHAPE_STRING, .min = 1, .max = 1024},
    {0},
};

static const shape list_metrics_input[] = {
    NAMESPACE_RULE(false),
    METRIC_NAME_RULE(false),
    {"Dimensions", SHAPE_LIST, .max = 10,
     .item = &(const shape){.type = SHAPE_STRUCT, .members = dimension_filter}},
    {"NextToken", SHAPE_STRING},
    {"RecentlyActive", SHAPE_STRING, .choices = TEXTS("PT3H")},
    {"OwningAccount", SHAPE_STRING, .unsupported = ONE_ACCOUNT},
    {0},
};

static const shape get_statistics_input[] = {
    NAMESPACE_RULE(true),
    METRIC_NAME_RULE(true),
    DIMENSIONS_RULE,
    WINDOW_RULES,
    PERIOD_RULE,
    {"Statistics", SHAPE_LIST, .min = 1, .max = 5,
     .item = &(const shape){.type = SHAPE_STRING, .choices = STATISTICS}},
    {"ExtendedStatistics", SHAPE_LIST, .unsupported = NO_PERCENTILES},
    UNIT_RULE,
    {0},
};

static const shape metric_members[] = {
    NAMESPACE_RULE(true), METRIC_NAME_RULE(true), DIMENSIONS_RULE, {0}};

static const shape metric_stat_members[] = {
    {"Metric", SHAPE_STRUCT, .required = true, .members = metric_members},
    PERIOD_RULE,
    {"Stat", SHAPE_STRING, .required = true},
    UNIT_RULE,
    {0},
};

static const shape data_query_members[] = {
    {"Id", SHAPE_STRING, .required = true, .max = 255, .pattern = "[a-z][a-zA-Z0-9_]*"},
    {"Expression", SHAPE_STRING, .unsupported = "there is no metric math; ask for each MetricStat"},
    {"MetricStat", SHAPE_STRUCT, .members = metric_stat_members},
    {"Label", SHAPE_STRING},
    {"ReturnData", SHAPE_BOOL},
    {"AccountId", SHAPE_STRING, .unsupported = ONE_ACCOUNT},
    {0},
};

static const shape get_data_input[] = {
    {"MetricDataQueries", SHAPE_LIST, .required = true, .min = 1, .max = DATA_MAX_QUERIES,
     .item = &(const shape){.type = SHAPE_STRUCT, .members = data_query_members}},
    WINDOW_RULES,
    {"NextToken", SHAPE_STRING},
    {"ScanBy", SHAPE_STRING, .choices = TEXTS("TimestampDescending", "TimestampAscending")},
    {"MaxDatapoints", SHAPE_INT, .min = 1},
    {0},
};

static status list_metrics(api_call *call, error *err) {
    telemetry_flush(call->services->telemetry);
    bool is_recent = doc_text(call->input, "RecentlyActive") != NULL;
    metric_filter filter = {
        .key = metric_key_of(call, call->input),
        .active_since_ms =
            clock_now_ms(&call->services->rt->clock) - (is_recent ? 3 * HOUR_MS : 14 * DAY_MS),
        .max_count = METRICS_PER_PAGE,
    };
    TRY(api_page_number(call, call->region, doc_text(call->input, "NextToken"), &filter.after,
                        err));
    metric_key_vec keys = {0};
    int64_t next;
    TRY(history_list(call->services->telemetry, &filter, call->mem, &keys, &next, err));
    json_t *metrics = doc_set_array(call->output, "Metrics");
    VEC_EACH (key, &keys) {
        json_t *entry = doc_append_object(metrics);
        doc_set_text(entry, "Namespace", key->space);
        doc_set_text(entry, "MetricName", key->name);
        json_t *dimensions = doc_set_array(entry, "Dimensions");
        for (size_t i = 0; i < key->dimension_count; i++)
            doc_append(dimensions, json_pack("{ssss}", "Name", key->dimensions[i].name, "Value",
                                             key->dimensions[i].value));
    }
    if (next)
        doc_set_text(call->output, "NextToken", api_number_token(call, call->region, next));
    return OK;
}

// As on AWS, the start is rounded down to its minute, and a shorter period gives whole minutes.
static status read_window(api_call *call, int64_t period_seconds, metric_window *out, error *err) {
    int64_t start_ms = doc_int(call->input, "StartTime", 0);
    *out = (metric_window){
        .start_ms = floor_divide(start_ms, MINUTE_MS) * MINUTE_MS,
        .end_ms = doc_int(call->input, "EndTime", 0),
        .period_ms = period_seconds * SECOND_MS,
    };
    if (start_ms >= out->end_ms)
        return fail(err, ST_INVALID, "StartTime must be before EndTime.");
    if (out->period_ms % MINUTE_MS && MINUTE_MS % out->period_ms)
        return fail(err, ST_INVALID, "Period must be a multiple of 60.");
    return OK;
}

static double statistic_of(const metric_point *point, const char *statistic) {
    if (text_equal(statistic, "SampleCount"))
        return point->count;
    if (text_equal(statistic, "Average"))
        return point->sum / point->count;
    if (text_equal(statistic, "Sum"))
        return point->sum;
    return text_equal(statistic, "Minimum") ? point->minimum : point->maximum;
}

static json_t *datapoint_of(api_call *call, const metric_point *point, const char *unit) {
    json_t *datapoint = json_object();
    api_set_time(call, datapoint, "Timestamp", point->start_ms);
    size_t i;
    json_t *statistic;
    json_array_foreach (doc_get(call->input, "Statistics"), i, statistic) {
        const char *name = json_string_value(statistic);
        doc_set(datapoint, name, json_real(statistic_of(point, name)));
    }
    doc_set_text(datapoint, "Unit", unit);
    return datapoint;
}

static status get_metric_statistics(api_call *call, error *err) {
    telemetry_flush(call->services->telemetry);
    if (!doc_get(call->input, "Statistics"))
        return fail_as(err, ST_INVALID, "Combination", "Name at least one of the Statistics.");
    metric_window window;
    TRY(read_window(call, doc_int(call->input, "Period", 0), &window, err));
    int64_t point_count = (window.end_ms - window.start_ms) / window.period_ms;
    if (point_count > STATISTICS_MAX_POINTS)
        return fail_as(err, ST_INVALID, "Combination",
                       "You have requested up to %jd datapoints, which exceeds the limit of %d. "
                       "Lengthen Period, or shorten the time range.",
                       (intmax_t)point_count, STATISTICS_MAX_POINTS);
    metric_key key = metric_key_of(call, call->input);
    metric_series_vec found = {0};
    TRY(history_read(call->services->telemetry, &key, window, call->mem, &found, err));
    doc_set_text(call->output, "Label", key.name);
    json_t *datapoints = doc_set_array(call->output, "Datapoints");
    VEC_EACH (series, &found)
        VEC_EACH (point, &series->points)
            doc_append(datapoints, datapoint_of(call, point, series->unit));
    return OK;
}

// A page of GetMetricData is a stretch of all its queries' points, laid end to end.
typedef struct {
    int64_t first;
    int64_t end;
    int64_t visited;
} data_page;

static status read_points(api_call *call, const json_t *stat, arena *mem, metric_point_vec *out,
                          error *err) {
    if (text_index(STATISTICS, doc_text(stat, "Stat")) < 0)
        return fail(err, ST_UNSUPPORTED, "The statistic %s is not supported: " NO_PERCENTILES ".",
                    doc_text(stat, "Stat"));
    metric_window window;
    TRY(read_window(call, doc_int(stat, "Period", 0), &window, err));
    metric_key key = metric_key_of(call, doc_get(stat, "Metric"));
    key.unit = doc_text(stat, "Unit");
    metric_series_vec found = {0};
    TRY(history_read(call->services->telemetry, &key, window, mem, &found, err));
    VEC_EACH (series, &found) {
        if (series->points.len && out->len)
            return fail(err, ST_INVALID, "%s has values in several units: give a Unit.", key.name);
        if (series->points.len)
            *out = series->points;
    }
    return OK;
}

static status answer_query(api_call *call, const json_t *query, data_page *page, json_t *result,
                           error *err) {
    const json_t *stat = doc_get(query, "MetricStat");
    if (!stat)
        return fail(err, ST_INVALID, "The query %s has no MetricStat.", doc_text(query, "Id"));
    SCOPED(arena_release) arena mem = {0};
    metric_point_vec points = {0};
    TRY(read_points(call, stat, &mem, &points, err));

    const char *name = doc_text(doc_get(stat, "Metric"), "MetricName");
    doc_set_text(result, "Id", doc_text(query, "Id"));
    doc_set_text(result, "Label", doc_text_or(query, "Label", name));
    json_t *times = doc_set_array(result, "Timestamps");
    json_t *values = doc_set_array(result, "Values");
    bool is_ascending = text_equal(doc_text(call->input, "ScanBy"), "TimestampAscending");
    for (size_t i = 0; i < points.len; i++, page->visited++) {
        const metric_point *point = &points.items[is_ascending ? i : points.len - 1 - i];
        if (page->visited >= page->first && page->visited < page->end) {
            doc_append(times, api_time(call, point->start_ms));
            doc_append(values, json_real(statistic_of(point, doc_text(stat, "Stat"))));
        }
    }
    bool is_cut = points.len && page->visited > page->end;
    doc_set_text(result, "StatusCode", is_cut ? "PartialData" : "Complete");
    return OK;
}

static status get_metric_data(api_call *call, error *err) {
    telemetry_flush(call->services->telemetry);
    data_page page = {0};
    TRY(api_page_number(call, call->region, doc_text(call->input, "NextToken"), &page.first, err));
    page.end =
        page.first + MIN(doc_int(call->input, "MaxDatapoints", INT64_MAX), DATA_POINTS_PER_PAGE);
    json_t *results = doc_set_array(call->output, "MetricDataResults");
    doc_set_array(call->output, "Messages");
    size_t i;
    json_t *query;
    json_array_foreach (doc_get(call->input, "MetricDataQueries"), i, query)
        if (doc_bool(query, "ReturnData", true))
            TRY(answer_query(call, query, &page, doc_append_object(results), err));
    if (page.visited > page.end)
        doc_set_text(call->output, "NextToken", api_number_token(call, call->region, page.end));
    return OK;
}

const api_operation metric_read_operations[] = {
    {"ListMetrics", "cloudwatch:ListMetrics", .input = list_metrics_input, .run = list_metrics},
    {"GetMetricStatistics", "cloudwatch:GetMetricStatistics", .input = get_statistics_input,
     .run = get_metric_statistics,
     .note = "By the minute for 3 days, then by the hour for 63. No percentiles."},
    {"GetMetricData", "cloudwatch:GetMetricData", .input = get_data_input, .run = get_metric_data,
     .note = "No expressions and no percentiles."},
    {0},
};
