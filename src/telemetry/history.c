#include "base/bytes.h"
#include "base/document.h"
#include "telemetry/telemetry_private.h"

#define INSERT_POINT                                                                               \
    "INSERT INTO metric_points AS p (metric_id, start_ms, samples, total, minimum, maximum) "
#define OR_ADD_TO_POINT                                                                            \
    " ON CONFLICT (metric_id, start_ms) DO UPDATE SET samples = p.samples + excluded.samples,"     \
    " total = p.total + excluded.total,"                                                           \
    " minimum = CASE WHEN excluded.minimum < p.minimum THEN excluded.minimum ELSE p.minimum END,"  \
    " maximum = CASE WHEN excluded.maximum > p.maximum THEN excluded.maximum ELSE p.maximum END"
#define POINT_SUMS "SUM(samples), SUM(total), MIN(minimum), MAX(maximum)"
// Dimensions can be longer than an entry of PostgreSQL's indexes.
#define INDEXED(dimensions) "substr(" dimensions ", 1, 400)"
#define INDEXED_DIMENSIONS INDEXED("dimensions")
#define SAME_DIMENSIONS(a, b) INDEXED(a) " = " INDEXED(b) " AND " a " = " b
#define SAME_AS_LISTED SAME_DIMENSIONS("same.dimensions", "m.dimensions")
#define HAS_KEY                                                                                    \
    "region = $1 AND namespace = $2 AND name = $3 AND " SAME_DIMENSIONS("dimensions", "$4")

enum { METRICS_PER_BATCH = 100 };

static const char *const migrations[] = {
    "CREATE TABLE metrics ("
    "  id BIGINT PRIMARY KEY, region TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,"
    "  dimensions TEXT NOT NULL, unit TEXT NOT NULL);"
    "CREATE INDEX metrics_by_key ON metrics (region, namespace, name, " INDEXED_DIMENSIONS ");"
    "CREATE TABLE metric_points ("
    "  metric_id BIGINT NOT NULL, start_ms BIGINT NOT NULL, samples DOUBLE PRECISION NOT NULL,"
    "  total DOUBLE PRECISION NOT NULL, minimum DOUBLE PRECISION NOT NULL,"
    "  maximum DOUBLE PRECISION NOT NULL, PRIMARY KEY (metric_id, start_ms));",
    NULL,
};

status history_migrate(meta_store *meta, error *err) {
    return meta_migrate(meta, "metrics", migrations, err);
}

void metric_point_add(metric_point *into, const metric_point *more) {
    bool is_first = into->count == 0;
    into->minimum = is_first ? more->minimum : MIN(into->minimum, more->minimum);
    into->maximum = is_first ? more->maximum : MAX(into->maximum, more->maximum);
    into->count += more->count;
    into->sum += more->sum;
}

static int compare_dimensions(const void *a, const void *b) {
    return strcmp(((const metric_dimension *)a)->name, ((const metric_dimension *)b)->name);
}

const char *dimensions_text(const metric_key *key, arena *mem) {
    VEC(metric_dimension) sorted = {0};
    for (size_t i = 0; i < key->dimension_count; i++)
        VEC_PUSH_IN(mem, &sorted, key->dimensions[i]);
    VEC_SORT(&sorted, compare_dimensions);
    json_t *object = doc_keep(mem, json_object());
    VEC_EACH (dimension, &sorted)
        doc_set_text(object, dimension->name, dimension->value);
    return doc_dump(mem, object);
}

status history_extend(meta_txn *txn, const metric_key *key, const metric_point *points,
                      size_t count, bool *is_known, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *dimensions = dimensions_text(key, &mem);
    *is_known = true;
    for (const metric_point *p = points; p < points + count && *is_known; p++) {
        int64_t minute_ms = floor_divide(p->start_ms, MINUTE_MS) * MINUTE_MS;
        int64_t changed;
        TRY(meta_change(txn,
                        SQL(INSERT_POINT "SELECT id, $6, $7, $8, $9, $10 FROM metrics"
                                         " WHERE " HAS_KEY " AND unit = $5" OR_ADD_TO_POINT,
                            key->region, key->space, key->name, dimensions, key->unit, minute_ms,
                            p->count, p->sum, p->minimum, p->maximum),
                        &changed, err));
        *is_known = changed > 0;
    }
    return OK;
}

static status add_metric(meta_txn *txn, const metric_key *key, error *err) {
    SCOPED(arena_release) arena mem = {0};
    int64_t id;
    TRY(meta_next_id(txn, "metrics", &id, err));
    return meta_run(txn,
                    SQL("INSERT INTO metrics (id, region, namespace, name, dimensions, unit)"
                        " VALUES ($1, $2, $3, $4, $5, $6)",
                        id, key->region, key->space, key->name, dimensions_text(key, &mem),
                        key->unit),
                    err);
}

status history_store(meta_txn *txn, const metric_key *key, const metric_point *points, size_t count,
                     error *err) {
    bool is_known;
    TRY(history_extend(txn, key, points, count, &is_known, err));
    if (is_known)
        return OK;
    TRY(add_metric(txn, key, err));
    return history_extend(txn, key, points, count, &is_known, err);
}

status history_put(telemetry *t, const profile *account, const metric_datum *data, size_t count,
                   error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    int64_t newest_id;
    TRY(meta_begin_write(t->meta, &txn, err));
    TRY(meta_query_int(txn, SQL("SELECT MAX(id) FROM metrics"), &newest_id, err));
    for (size_t i = 0; i < count; i++)
        TRY(history_store(txn, &data[i].key, &data[i].point, 1, err));

    // Counting takes time, so it is done only if a series was added.
    int64_t series_count;
    TRY(meta_query_int(
        txn,
        SQL("SELECT CASE WHEN (SELECT MAX(id) FROM metrics) > $1 THEN"
            " (SELECT count(*) FROM metrics WHERE substr(namespace, 1, 4) <> 'AWS/') ELSE 0 END",
            newest_id),
        &series_count, err));
    TRY(profile_check_quota(account, QUOTA_CUSTOM_METRICS, series_count, err));
    return meta_commit(txn, err);
}

static status trim_metric(meta_txn *txn, int64_t id, int64_t now_ms, error *err) {
    int64_t fold_before_ms = now_ms - METRIC_MINUTES_KEPT_MS;
    TRY(meta_run(txn,
                 SQL(INSERT_POINT "SELECT metric_id, start_ms - start_ms % 3600000, " POINT_SUMS
                                  " FROM metric_points WHERE metric_id = $1 AND start_ms < $2"
                                  " AND start_ms % 3600000 <> 0 GROUP BY 1, 2" OR_ADD_TO_POINT,
                     id, fold_before_ms),
                 err));
    TRY(meta_run(txn,
                 SQL("DELETE FROM metric_points WHERE metric_id = $1 AND start_ms < $2"
                     " AND (start_ms % 3600000 <> 0 OR start_ms < $3)",
                     id, fold_before_ms, now_ms - METRIC_HOURS_KEPT_MS),
                 err));
    return meta_run(txn,
                    SQL("DELETE FROM metrics WHERE id = $1"
                        " AND NOT EXISTS (SELECT 1 FROM metric_points WHERE metric_id = $1)",
                        id),
                    err);
}

// In short transactions, so that other writers never wait for long.
status history_trim(telemetry *t, int64_t now_ms, error *err) {
    for (int64_t after = 0;;) {
        SCOPED(arena_release) arena mem = {0};
        meta_rows rows;
        TRY(meta_read(t->meta,
                      SQL("SELECT id FROM metrics WHERE id > $1 ORDER BY id LIMIT $2", after,
                          METRICS_PER_BATCH),
                      &mem, &rows, err));
        if (rows.len == 0)
            return OK;
        SCOPED(meta_end) meta_txn *txn = NULL;
        TRY(meta_begin_write(t->meta, &txn, err));
        VEC_EACH (row, &rows) {
            after = row_int(row, 0);
            TRY(trim_metric(txn, after, now_ms, err));
        }
        TRY(meta_commit(txn, err));
    }
}

static bool has_dimensions(const json_t *dimensions, const metric_key *wanted) {
    for (size_t i = 0; i < wanted->dimension_count; i++) {
        const metric_dimension *d = &wanted->dimensions[i];
        const char *value = doc_text(dimensions, d->name);
        if (!value || (d->value && !text_equal(value, d->value)))
            return false;
    }
    return true;
}

static metric_key key_of_row(const meta_row *row, json_t *dimensions, arena *mem) {
    metric_dimension *list = ARENA_ARRAY(mem, metric_dimension, json_object_size(dimensions));
    metric_key key = {
        .space = arena_copy_text(mem, row_text(row, 1)),
        .name = arena_copy_text(mem, row_text(row, 2)),
        .dimensions = list,
    };
    const char *name;
    json_t *value;
    json_object_foreach (dimensions, name, value)
        list[key.dimension_count++] = (metric_dimension){
            arena_copy_text(mem, name), arena_copy_text(mem, json_string_value(value))};
    return key;
}

// A metric that was recorded in several units is listed under the first.
static status read_metrics(telemetry *t, const metric_filter *filter, int64_t after, arena *mem,
                           meta_rows *out, error *err) {
    const metric_key *key = &filter->key;
    return meta_read(
        t->meta,
        SQL("SELECT id, namespace, name, dimensions FROM metrics m WHERE id > $1"
            " AND region = $2 AND namespace = COALESCE($3, namespace)"
            " AND name = COALESCE($4, name) AND id = (SELECT MIN(id) FROM metrics same"
            "  WHERE same.region = m.region AND same.namespace = m.namespace"
            "  AND same.name = m.name AND " SAME_AS_LISTED " AND EXISTS ("
            "   SELECT 1 FROM metric_points WHERE metric_id = same.id AND start_ms >= $5))"
            " ORDER BY id LIMIT $6",
            after, key->region, key->space, key->name, filter->active_since_ms, METRICS_PER_BATCH),
        mem, out, err);
}

status history_list(telemetry *t, const metric_filter *filter, arena *mem, metric_key_vec *out,
                    int64_t *next, error *err) {
    *next = 0;
    for (int64_t after = filter->after;;) {
        SCOPED(arena_release) arena scratch = {0};
        meta_rows rows;
        TRY(read_metrics(t, filter, after, &scratch, &rows, err));
        VEC_EACH (row, &rows) {
            json_t *dimensions;
            TRY(doc_parse(slice_text(row_text(row, 3)), &scratch, &dimensions, err));
            if (has_dimensions(dimensions, &filter->key)) {
                if (out->len == filter->max_count) {
                    *next = after;
                    return OK;
                }
                VEC_PUSH_IN(mem, out, key_of_row(row, dimensions, mem));
            }
            after = row_int(row, 0);
        }
        if (rows.len < METRICS_PER_BATCH)
            return OK;
    }
}

static status read_points(telemetry *t, int64_t id, metric_window window, arena *mem,
                          metric_point_vec *out, error *err) {
    SCOPED(arena_release) arena scratch = {0};
    meta_rows rows;
    TRY(meta_read(t->meta,
                  SQL("SELECT (start_ms - $2) / $4, " POINT_SUMS " FROM metric_points"
                      " WHERE metric_id = $1 AND start_ms >= $2 AND start_ms < $3"
                      " GROUP BY 1 ORDER BY 1",
                      id, window.start_ms, window.end_ms, window.period_ms),
                  &scratch, &rows, err));
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out,
                    (metric_point){window.start_ms + (row_int(row, 0) * window.period_ms),
                                   row_real(row, 1), row_real(row, 2), row_real(row, 3),
                                   row_real(row, 4)});
    return OK;
}

status history_read(telemetry *t, const metric_key *key, metric_window window, arena *mem,
                    metric_series_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(t->meta,
                  SQL("SELECT id, unit FROM metrics WHERE " HAS_KEY
                      " AND unit = COALESCE($5, unit) ORDER BY id",
                      key->region, key->space, key->name, dimensions_text(key, mem), key->unit),
                  mem, &rows, err));
    VEC_EACH (row, &rows) {
        metric_series series = {.unit = row_text(row, 1)};
        TRY(read_points(t, row_int(row, 0), window, mem, &series.points, err));
        VEC_PUSH_IN(mem, out, series);
    }
    return OK;
}

status history_total(telemetry *t, const metric_key *key, int64_t since_ms, metric_total *out,
                     error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *dimensions = key->dimension_count ? dimensions_text(key, &mem) : NULL;
    meta_rows rows;
    TRY(meta_read(t->meta,
                  SQL("SELECT COALESCE(SUM(CASE WHEN start_ms >= $1 THEN total END), 0.0),"
                      " COALESCE(MIN(start_ms), 0) FROM metric_points WHERE metric_id IN ("
                      "  SELECT id FROM metrics WHERE namespace = $2 AND name = $3"
                      "  AND dimensions = COALESCE($4, dimensions))",
                      since_ms, key->space, key->name, dimensions),
                  &mem, &rows, err));
    *out = (metric_total){row_real(rows.items, 0), row_int(rows.items, 1)};
    return OK;
}
