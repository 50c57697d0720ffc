/* CloudWatch began on the query protocol. Today's SDKs speak JSON or CBOR to it. */
#include "api/cloudwatch/cloudwatch.h"
#include "api/cloudwatch/metrics.h"
#include "api/core/cbor_protocol.h"
#include "api/core/query_protocol.h"

const char *const metric_units[] = {
    "Seconds",
    "Microseconds",
    "Milliseconds",
    "Bytes",
    "Kilobytes",
    "Megabytes",
    "Gigabytes",
    "Terabytes",
    "Bits",
    "Kilobits",
    "Megabits",
    "Gigabits",
    "Terabits",
    "Percent",
    "Count",
    "Bytes/Second",
    "Kilobytes/Second",
    "Megabytes/Second",
    "Gigabytes/Second",
    "Terabytes/Second",
    "Bits/Second",
    "Kilobits/Second",
    "Megabits/Second",
    "Gigabits/Second",
    "Terabits/Second",
    "Count/Second",
    "None",
    NULL,
};

static const shape dimension_members[] = {
    {"Name", SHAPE_STRING, .required = true, .min = 1, .max = 255},
    {"Value", SHAPE_STRING, .required = true, .min = 1, .max = 1024},
    {0},
};

const shape metric_dimension_rule = {.type = SHAPE_STRUCT, .members = dimension_members};

metric_key metric_key_of(api_call *call, const json_t *object) {
    const json_t *listed = doc_get(object, "Dimensions");
    metric_dimension *dimensions =
        ARENA_ARRAY(call->mem, metric_dimension, json_array_size(listed));
    size_t i;
    json_t *dimension;
    json_array_foreach (listed, i, dimension)
        dimensions[i] =
            (metric_dimension){doc_text(dimension, "Name"), doc_text(dimension, "Value")};
    return (metric_key){
        .region = call->region,
        .space = doc_text(object, "Namespace"),
        .name = doc_text(object, "MetricName"),
        .unit = doc_text(object, "Unit"),
        .dimensions = dimensions,
        .dimension_count = json_array_size(listed),
    };
}

// By their names in the query protocol, which the others carry in a header.
static const api_error_name errors[] = {
    {ST_INVALID, "Combination", 400, "InvalidParameterCombination"},
    {ST_INVALID, "InvalidPageToken", 400, "InvalidNextToken"},
    {ST_INVALID, "Serialization", 400, "MalformedInput"},
    {ST_INVALID, "Validation", 400, "ValidationError"},
    {ST_NOT_FOUND, "UnknownOperation", 400, "InvalidAction"},
    {ST_INVALID, NULL, 400, "InvalidParameterValue"},
    {ST_DENIED, NULL, 403, "AccessDenied"},
    {0},
};

static const api_protocol *spoken_protocol(const http_exchange *x) {
    if (text_equal(http_find(&x->headers, "smithy-protocol"), "rpc-v2-cbor"))
        return &rpc_cbor_protocol;
    return http_find(&x->headers, "x-amz-target") ? &aws_json_protocol : &query_protocol;
}

static const api_operation *const operations[] = {metric_read_operations, metric_write_operations,
                                                  NULL};

const api_service cloudwatch_api = {
    .title = "CloudWatch",
    .signing_names = TEXTS("monitoring"),
    .target_prefix = "GraniteServiceVersion20100801",
    .xml_namespace = "http://monitoring.amazonaws.com/doc/2010-08-01/",
    .is_query_compatible = true,
    .protocol = spoken_protocol,
    .operations = operations,
    .errors = errors,
};
