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

// How a reader has every node store what it has recorded. Requests are numbered by their node.
typedef struct {
    peer_listener requests;
    peer_listener replies;

    mutex asking; // Held for the whole of a request, so that there is one at a time.
    mutex lock;
    condition answered;
    int64_t request_number;
    size_t reply_count;
    map owed; // The other nodes' requests that the keeper has yet to answer.
} roll_call;

struct telemetry {
    runtime *rt;
    meta_store *meta;
    peers *nodes;
    roll_call call;
    ticker *keeper;
    int64_t trimmed_at_ms; // The keeper's.

    mutex flush_lock; // Taken first. Only its holder frees metrics.
    bool is_failing;

    mutex lock; // Taken before a metric's.
    map metrics;
    log_batch unstored_logs;
    size_t dropped_lines;
};

void store_recorded(telemetry *t); // This node's part of telemetry_flush.

void roll_call_open(telemetry *t);
void roll_call_answer(telemetry *t); // Stores what was recorded, and tells whoever asked for that.
void roll_call_stop(telemetry *t);

// The dimensions as one JSON object with sorted keys, so that their order never matters.
const char *dimensions_text(const metric_key *key, arena *mem);

MUST_USE status history_migrate(meta_store *meta, error *err);
// Adds the points to their series if that exists. It changes only their own rows.
MUST_USE status history_extend(meta_txn *txn, const metric_key *key, const metric_point *points,
                               size_t count, bool *is_known, error *err);
// The same, but makes the series if need be, so it needs meta_begin_write.
MUST_USE status history_store(meta_txn *txn, const metric_key *key, const metric_point *points,
                              size_t count, error *err);
MUST_USE status history_trim(telemetry *t, int64_t now_ms, error *err);

MUST_USE status logs_migrate(meta_store *meta, error *err);
MUST_USE status logs_store(meta_txn *txn, log_batch *batch, error *err);
MUST_USE status logs_trim(telemetry *t, int64_t now_ms, error *err);
