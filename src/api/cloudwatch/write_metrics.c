/* PutMetricData, which the Kinesis client libraries send. */
#include "api/cloudwatch/metrics.h"
#include "api/core/query_protocol.h"

#include <math.h>

#define LARGEST_VALUE 0x1p360

enum { DATA_PER_CALL = 1000, VALUES_PER_DATUM = 150 };

static const shape statistic_members[] = {
    {"SampleCount", SHAPE_REAL, .required = true},
    {"Sum", SHAPE_REAL, .required = true},
    {"Minimum", SHAPE_REAL, .required = true},
    {"Maximum", SHAPE_REAL, .required = true},
    {0},
};

static const shape datum_members[] = {
    METRIC_NAME_RULE(true),
    DIMENSIONS_RULE,
    {"Timestamp", SHAPE_TIMESTAMP},
    {"Value", SHAPE_REAL},
    {"StatisticValues", SHAPE_STRUCT, .members = statistic_members},
    {"Values", SHAPE_LIST, .max = VALUES_PER_DATUM, .item = &(const shape){.type = SHAPE_REAL}},
    {"Counts", SHAPE_LIST, .max = VALUES_PER_DATUM, .item = &(const shape){.type = SHAPE_REAL}},
    UNIT_RULE,
    {"StorageResolution", SHAPE_INT},
    {0},
};

static const shape put_input[] = {
    NAMESPACE_RULE(true),
    {"MetricData", SHAPE_LIST, .required = true, .min = 1, .max = DATA_PER_CALL,
     .item = &(const shape){.type = SHAPE_STRUCT, .members = datum_members}},
    {"EntityMetricData", SHAPE_ANY, .unsupported = "metrics have no entities"},
    {0},
};

// SDKs compress this operation's larger requests, in every protocol.
static status decode_packed(api_call *call, error *err) {
    TRY(api_unpack_body(call, &call->http->body, err));
    TRY(call->protocol->decode(call, err));
    return shape_check(call->shapes, put_input, call->input, call->protocol->input_is_text, err);
}

static status locate_namespace(api_call *call, error *err) {
    (void)err;
    VEC_PUSH_IN(call->mem, &call->resource.facts,
                (access_fact){"cloudwatch:namespace", doc_text(call->input, "Namespace")});
    return OK;
}

static double number_in(const json_t *object, const char *key) {
    return json_number_value(doc_get(object, key));
}

static status sum_values(const json_t *values, const json_t *counts, metric_point *out,
                         error *err) {
    if (json_array_size(counts) && json_array_size(counts) != json_array_size(values))
        return fail(err, ST_INVALID, "Values and Counts must be of one length.");
    for (size_t i = 0; i < json_array_size(values); i++) {
        double value = json_number_value(json_array_get(values, i));
        double count = json_array_size(counts) ? json_number_value(json_array_get(counts, i)) : 1;
        if (count < 0)
            return fail(err, ST_INVALID, "Counts must not be negative.");
        if (count > 0)
            metric_point_add(out, &(metric_point){0, count, count * value, value, value});
    }
    return OK;
}

static status read_figures(const json_t *datum, metric_point *out, error *err) {
    const json_t *single = doc_get(datum, "Value");
    const json_t *set = doc_get(datum, "StatisticValues");
    const json_t *values = doc_get(datum, "Values");
    if ((single != NULL) + (set != NULL) + (json_array_size(values) > 0) != 1)
        return fail_as(err, ST_INVALID, "Combination",
                       "Give exactly one of Value, Values and StatisticValues.");
    double value = json_number_value(single);
    if (single)
        *out = (metric_point){0, 1, value, value, value};
    else if (set)
        *out = (metric_point){0, number_in(set, "SampleCount"), number_in(set, "Sum"),
                              number_in(set, "Minimum"), number_in(set, "Maximum")};
    else
        TRY(sum_values(values, doc_get(datum, "Counts"), out, err));

    double largest = fmax(fmax(out->count, fabs(out->sum)), fmax(-out->minimum, out->maximum));
    if (largest > LARGEST_VALUE || out->count < 1 / LARGEST_VALUE || out->minimum > out->maximum)
        return fail(err, ST_INVALID,
                    "There must be samples, within 2^360 of 0, with Minimum not above Maximum.");
    return OK;
}

static status read_datum(api_call *call, const json_t *datum, metric_datum *out, error *err) {
    if (doc_int(datum, "StorageResolution", 60) != 60)
        return fail(err, ST_UNSUPPORTED, "Only a StorageResolution of 60 is supported.");
    TRY(read_figures(datum, &out->point, err));
    int64_t now_ms = clock_now_ms(&call->services->rt->clock);
    out->point.start_ms = doc_int(datum, "Timestamp", now_ms);
    if (out->point.start_ms < now_ms - (14 * DAY_MS) ||
        out->point.start_ms > now_ms + (2 * HOUR_MS))
        return fail(err, ST_INVALID, "Timestamp must be from two weeks ago to two hours ahead.");
    out->key = metric_key_of(call, datum);
    out->key.space = doc_text(call->input, "Namespace");
    out->key.unit = doc_text_or(datum, "Unit", "None");
    for (size_t i = 0; i < out->key.dimension_count; i++)
        for (size_t k = 0; k < i; k++)
            if (text_equal(out->key.dimensions[i].name, out->key.dimensions[k].name))
                return fail(err, ST_INVALID, "The dimension %s is given twice.",
                            out->key.dimensions[i].name);
    return OK;
}

static status put_metric_data(api_call *call, error *err) {
    if (text_starts_with(doc_text(call->input, "Namespace"), "AWS/"))
        return fail(err, ST_INVALID, "Namespaces that start with AWS/ are the server's own.");
    const json_t *listed = doc_get(call->input, "MetricData");
    size_t count = json_array_size(listed);
    metric_datum *data = ARENA_ARRAY(call->mem, metric_datum, count);
    for (size_t i = 0; i < count; i++)
        TRY_IN(read_datum(call, json_array_get(listed, i), &data[i], err), err,
               "MetricData.member.%zu", i + 1);
    return history_put(call->services->telemetry, call->services->profile, data, count, err);
}

const api_operation metric_write_operations[] = {
    {"PutMetricData", "cloudwatch:PutMetricData", .input = put_input, .decode = decode_packed,
     .locate = locate_namespace, .run = put_metric_data, .note = "No high resolution."},
    {0},
};
