/* metrics.h: what CloudWatch's operations on metrics share. */
#pragma once
#include "api/core/service.h"
#include "telemetry/history.h"

extern const api_operation metric_read_operations[], metric_write_operations[];
extern const shape metric_dimension_rule;
extern const char *const metric_units[];

#define NAMESPACE_RULE(need) {"Namespace", SHAPE_STRING, .required = (need), .min = 1, .max = 255}
#define METRIC_NAME_RULE(need)                                                                     \
    {"MetricName", SHAPE_STRING, .required = (need), .min = 1, .max = 255}
#define DIMENSIONS_RULE                                                                            \
    {"Dimensions", SHAPE_LIST, .max = METRIC_MAX_DIMENSIONS, .item = &metric_dimension_rule}
#define UNIT_RULE {"Unit", SHAPE_STRING, .choices = metric_units}

// From the members Namespace, MetricName, Dimensions and Unit; those that are absent stay null.
metric_key metric_key_of(api_call *call, const json_t *object);
