/* telemetry_private.h: what the files of telemetry/ share. */
#pragma once
#include "base/map.h"
#include "base/pool.h"
#include "telemetry/history.h"

struct metric {
    telemetry *owner;
    arena mem;
    metric_key key;
    const char *identity; // Its key in the owner's map.
    size_t open_count;    // Under the owner's lock. At 0 it goes, once its points are stored.

    mutex lock;
    metric_point_vec unstored; // By minute.
    metric_point total;        // Since it was opened.
    double last_sample;
};

typedef struct {
    const char *region;
    const char *group;
    const char *stream;
    const char *message;
    int64_t time_ms;
} log_line;

typedef struct {
    arena mem;
    VEC(log_line) lines;
} log_batch;

struct telemetry {
    runtime *rt;
    meta_store *meta;
    ticker *keeper;
    int64_t trimmed_at_ms; // The keeper's.

    mutex flush_lock; // Taken first. Only its holder frees metrics.
    bool is_failing;

    mutex lock; // Taken before a metric's.
    map metrics;
    log_batch unstored_logs;
    size_t dropped_lines;
};

// The dimensions as one JSON object with sorted keys, so that their order never matters.
const char *dimensions_text(const metric_key *key, arena *mem);

MUST_USE status history_migrate(meta_store *meta, error *err);
MUST_USE status history_store(meta_txn *txn, const metric_key *key, const metric_point *points,
                              size_t count, error *err);
MUST_USE status history_trim(telemetry *t, int64_t now_ms, error *err);

MUST_USE status logs_migrate(meta_store *meta, error *err);
MUST_USE status logs_store(meta_txn *txn, log_batch *batch, error *err);
MUST_USE status logs_trim(telemetry *t, int64_t now_ms, error *err);
