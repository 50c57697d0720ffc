#include "base/bytes.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "telemetry/telemetry_private.h"

#include <math.h>
#include <string.h>

#define FLUSH_INTERVAL_MS (5 * SECOND_MS)

// What may wait in memory while the disk refuses it.
enum { UNSTORED_MAX_MINUTES = 60, UNSTORED_MAX_LINES = 10000, UNSTORED_MAX_LOG_BYTES = 4 << 20 };
enum { LOG_MESSAGE_MAX_BYTES = 16 << 10 };

static metric_key copy_key(const metric_key *key, arena *mem) {
    metric_dimension *dimensions = ARENA_ARRAY(mem, metric_dimension, key->dimension_count);
    for (size_t i = 0; i < key->dimension_count; i++) {
        dimensions[i].name = arena_copy_text(mem, key->dimensions[i].name);
        dimensions[i].value = arena_copy_text(mem, key->dimensions[i].value);
    }
    metric_key copy = *key;
    copy.region = arena_copy_text(mem, key->region ? key->region : "");
    copy.space = arena_copy_text(mem, key->space);
    copy.name = arena_copy_text(mem, key->name);
    copy.unit = arena_copy_text(mem, key->unit ? key->unit : "None");
    copy.dimensions = dimensions;
    return copy;
}

static void metric_free(metric *m) {
    vec_release(&m->unstored);
    arena_release(&m->mem);
    memory_free(m);
}

metric *metric_open(telemetry *t, const metric_key *key) {
    if (!t)
        return NULL;
    metric *fresh = NEW(metric);
    fresh->owner = t;
    fresh->key = copy_key(key, &fresh->mem);
    fresh->identity = arena_format(&fresh->mem, "%s\n%s\n%s\n%s", key->space, key->name,
                                   fresh->key.region, dimensions_text(key, &fresh->mem));
    LOCK_SCOPE(&t->lock);
    metric *m = map_get(&t->metrics, slice_text(fresh->identity));
    if (m) {
        metric_free(fresh);
    } else {
        m = fresh;
        map_put(&t->metrics, slice_text(m->identity), m);
    }
    m->open_count++;
    return m;
}

void metric_close(metric **m) {
    if (!*m)
        return;
    LOCK_SCOPE(&(*m)->owner->lock);
    (*m)->open_count--;
    *m = NULL;
}

// Needs the metric's lock. Past the limit, figures are counted under a neighbouring minute.
static void keep_point(metric *m, const metric_point *point) {
    metric_point *last = m->unstored.len ? &m->unstored.items[m->unstored.len - 1] : NULL;
    if (last && (last->start_ms == point->start_ms || m->unstored.len == UNSTORED_MAX_MINUTES))
        metric_point_add(last, point);
    else
        VEC_PUSH(&m->unstored, *point);
}

void metric_record(metric *m, double sample) {
    if (!m || !isfinite(sample))
        return;
    int64_t minute_ms = floor_divide(clock_now_ms(&m->owner->rt->clock), MINUTE_MS) * MINUTE_MS;
    metric_point point = {minute_ms, 1, sample, sample, sample};
    LOCK_SCOPE(&m->lock);
    keep_point(m, &point);
    metric_point_add(&m->total, &point);
    m->last_sample = sample;
}

void telemetry_log(telemetry *t, const char *region, const char *group, const char *stream,
                   const char *message) {
    if (!t)
        return;
    SCOPED(buffer_release) buffer text = {0};
    utf8_append_repaired(&text, slice_take(slice_text(message), LOG_MESSAGE_MAX_BYTES));
    LOCK_SCOPE(&t->lock);
    log_batch *batch = &t->unstored_logs;
    if (batch->lines.len == UNSTORED_MAX_LINES || batch->mem.held_bytes > UNSTORED_MAX_LOG_BYTES) {
        t->dropped_lines++;
        return;
    }
    log_line line = {
        .region = arena_copy_text(&batch->mem, region),
        .group = arena_copy_text(&batch->mem, group),
        .stream = arena_copy_text(&batch->mem, stream),
        .message = arena_text(&batch->mem, buffer_view(&text)),
        .time_ms = clock_now_ms(&t->rt->clock),
    };
    VEC_PUSH_IN(&batch->mem, &batch->lines, line);
    if (batch->lines.len == UNSTORED_MAX_LINES / 2)
        ticker_wake(t->keeper);
}

typedef struct {
    metric *source;
    metric_point_vec points;
    bool is_known;  // Its series exists.
    bool is_stored; // Or may be, so it must not be stored again.
} taken_points;

// All that one flush takes out of memory.
typedef struct {
    VEC(taken_points) metrics;
    log_batch logs;
    size_t dropped_lines;
} harvest;

static harvest take_unstored(telemetry *t) {
    SCOPED(vec_release) VEC(metric *) finished = {0};
    LOCK_SCOPE(&t->lock);
    harvest h = {.logs = t->unstored_logs, .dropped_lines = t->dropped_lines};
    t->unstored_logs = (log_batch){0};
    t->dropped_lines = 0;
    MAP_EACH (entry, &t->metrics) {
        metric *m = entry->value;
        LOCK_SCOPE(&m->lock);
        if (m->unstored.len)
            VEC_PUSH(&h.metrics, (taken_points){m, m->unstored});
        else if (m->open_count == 0)
            VEC_PUSH(&finished, m);
        m->unstored = (metric_point_vec){0};
    }
    VEC_EACH (m, &finished) {
        map_remove(&t->metrics, slice_text((*m)->identity));
        metric_free(*m);
    }
    return h;
}

static int compare_taken(const void *a, const void *b) {
    return strcmp(((const taken_points *)a)->source->identity,
                  ((const taken_points *)b)->source->identity);
}

static status commit_points(meta_txn *txn, harvest *h, bool of_known, error *err) {
    status committed = meta_commit(txn, err);
    VEC_EACH (taken, &h->metrics) {
        if (taken->is_known == of_known)
            taken->is_stored = succeeded(committed) || committed.code == ST_UNKNOWN_OUTCOME;
    }
    return committed;
}

// This is a statement for each busy metric every few seconds, so it must not hold up other writers.
// Every node locks its rows in the order of their identities.
static status extend_known_series(telemetry *t, harvest *h, error *err) {
    if (h->metrics.len == 0)
        return OK;
    VEC_SORT(&h->metrics, compare_taken);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(t->meta, &txn, err));
    VEC_EACH (taken, &h->metrics)
        TRY(history_extend(txn, &taken->source->key, taken->points.items, taken->points.len,
                           &taken->is_known, err));
    return commit_points(txn, h, true, err);
}

static status store_new_series_and_logs(telemetry *t, harvest *h, error *err) {
    bool has_work = h->logs.lines.len > 0;
    VEC_EACH (taken, &h->metrics)
        has_work |= !taken->is_known;
    if (!has_work)
        return OK;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(t->meta, &txn, err));
    VEC_EACH (taken, &h->metrics) {
        if (!taken->is_known)
            TRY(history_store(txn, &taken->source->key, taken->points.items, taken->points.len,
                              err));
    }
    TRY(logs_store(txn, &h->logs, err));
    return commit_points(txn, h, false, err);
}

static status store_harvest(telemetry *t, harvest *h, error *err) {
    TRY(extend_known_series(t, h, err));
    return store_new_series_and_logs(t, h, err);
}

static void give_back(taken_points *taken) {
    LOCK_SCOPE(&taken->source->lock);
    VEC_EACH (point, &taken->points)
        keep_point(taken->source, point);
}

void store_recorded(telemetry *t) {
    LOCK_SCOPE(&t->flush_lock);
    harvest h = take_unstored(t);
    error err;
    status stored = store_harvest(t, &h, &err);
    if (failed(stored) && !t->is_failing)
        LOG_WARNING(&t->rt->log, "metrics and channel logs cannot be stored: %s", err.text);
    t->is_failing = failed(stored);
    if (h.dropped_lines)
        LOG_WARNING(&t->rt->log, "%zu lines of channel logs came too fast, and were dropped",
                    h.dropped_lines);
    VEC_EACH (taken, &h.metrics) {
        if (!taken->is_stored)
            give_back(taken);
        vec_release(&taken->points);
    }
    vec_release(&h.metrics);
    arena_release(&h.logs.mem);
}

static int64_t keep_up(void *argument) {
    telemetry *t = argument;
    roll_call_answer(t);
    int64_t now_ms = clock_now_ms(&t->rt->clock);
    if (now_ms / HOUR_MS != t->trimmed_at_ms / HOUR_MS) {
        t->trimmed_at_ms = now_ms;
        error err;
        if (failed(history_trim(t, now_ms, &err)) || failed(logs_trim(t, now_ms, &err)))
            LOG_WARNING(&t->rt->log, "old metrics and logs stay for another hour: %s", err.text);
    }
    return FLUSH_INTERVAL_MS;
}

status telemetry_open(runtime *rt, meta_store *meta, peers *nodes, telemetry **out, error *err) {
    TRY(history_migrate(meta, err));
    TRY(logs_migrate(meta, err));
    telemetry *t = NEW(telemetry);
    t->rt = rt;
    t->meta = meta;
    t->nodes = nodes;
    t->keeper = ticker_open("telemetry", keep_up, t);
    roll_call_open(t);
    *out = t;
    return OK;
}

void telemetry_close(telemetry **t) {
    if (!*t)
        return;
    roll_call_stop(*t);
    ticker_close(&(*t)->keeper);
    roll_call_answer(*t);
    MAP_EACH (entry, &(*t)->metrics)
        metric_free(entry->value);
    map_release(&(*t)->metrics);
    memory_free(*t);
    *t = NULL;
}
