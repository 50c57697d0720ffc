/* history.h: metrics' stored figures: by the minute for three days, then by the hour.
 *
 * To read what was recorded in the last few seconds too, call telemetry_flush first.
 *
 * Threads   Any.
 */
#pragma once
#include "base/profile.h"
#include "telemetry/telemetry.h"

#define METRIC_MINUTES_KEPT_MS (3 * DAY_MS)
#define METRIC_HOURS_KEPT_MS (63 * DAY_MS)

// The samples of one stretch of time.
typedef struct {
    int64_t start_ms;
    double count;
    double sum;
    double minimum;
    double maximum;
} metric_point;

typedef VEC(metric_point) metric_point_vec;
typedef VEC(metric_key) metric_key_vec;

void metric_point_add(metric_point *into, const metric_point *more);

typedef struct {
    metric_key key;
    metric_point point;
} metric_datum;

// Stores figures that were measured elsewhere: all of them, durably, or none. New series
// past the account's quota are ST_LIMIT.
MUST_USE status history_put(telemetry *t, const profile *account, const metric_datum *data,
                            size_t count, error *err);

typedef struct {
    metric_key key; // A null namespace, name or dimension value matches any. The unit is not used.
    int64_t active_since_ms;
    int64_t after; // 0, or the `next` of the page before.
    size_t max_count;
} metric_filter;

// The metrics that have at least the filter's dimensions. *next is 0 on the last page.
MUST_USE status history_list(telemetry *t, const metric_filter *filter, arena *mem,
                             metric_key_vec *out, int64_t *next, error *err);

typedef struct {
    int64_t start_ms;
    int64_t end_ms; // Not included.
    int64_t period_ms;
} metric_window;

typedef struct {
    const char *unit;
    metric_point_vec points; // In order of time, for the periods that have samples.
} metric_series;

typedef VEC(metric_series) metric_series_vec;

// One series for each unit that the metric was recorded in; only the key's, if that is not null.
MUST_USE status history_read(telemetry *t, const metric_key *key, metric_window window, arena *mem,
                             metric_series_vec *out, error *err);

typedef struct {
    double sum;
    int64_t first_ms; // The start of its oldest figure, however old; 0 if it has none.
} metric_total;

// A metric in all regions together; and if the key has no dimensions, with any.
MUST_USE status history_total(telemetry *t, const metric_key *key, int64_t since_ms,
                              metric_total *out, error *err);
