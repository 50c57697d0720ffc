/* report.h: a channel's CloudWatch metrics and logs.
 *
 * Threads   Any.
 */
#pragma once
#include "delivery/round.h"
#include "telemetry/telemetry.h"

typedef enum {
    FIGURE_FRESHNESS,
    FIGURE_COMMIT_AGE,
    FIGURE_BYTES_IN,
    FIGURE_BYTES_PROCESSED,
    FIGURE_BYTES_OUT,
    FIGURE_ROWS,
    FIGURE_GOOD_ROWS,
    FIGURE_BAD_ROWS,
    FIGURE_SUCCESSES,
    FIGURE_DEAD_LETTERS,
    FIGURE_FAILURES,
    FIGURE_COUNT,
} channel_figure;

typedef struct {
    metric *figures[FIGURE_COUNT];
} channel_metrics;

metric_key channel_metric_key(const channel *c, channel_figure figure, arena *mem);

void channel_metrics_open(channel_metrics *m, telemetry *t, const channel *c);
void channel_metrics_close(channel_metrics *m);

void report_ages(const channel_metrics *m, int64_t lag_ms, int64_t commit_age_ms);
void report_round(const channel_metrics *m, const delivery_round *r, status result,
                  const error *err);
