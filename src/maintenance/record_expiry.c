// Record expiry: drops the files whose rows are all too old, and rewrites those that have some.
#include "format/iceberg/single_value.h"
#include "maintenance/tiers.h"
#include "table/storage.h"

#define TIME_COLUMN_PROPERTY "calve.record-expiration.column"

static bool holds_moments(const field *f) {
    type_kind kind = f ? f->type.kind : TYPE_UNKNOWN;
    bool is_moment = kind == TYPE_DATE || (kind >= TYPE_TIMESTAMP && kind <= TYPE_TIMESTAMPTZ_NS);
    return is_moment && f->rep_level == 0;
}

static const field *partitioning_time(const table_metadata *m) {
    for (size_t i = 0; i < m->spec->field_count; i++) {
        const field *source = schema_find_id(m->schema, m->spec->fields[i].source_id);
        transform by = m->spec->fields[i].transform;
        if (holds_moments(source) && (transform_period_ms(by) || by.kind == TRANSFORM_IDENTITY))
            return source;
    }
    return NULL;
}

status find_time_column(const table_metadata *m, const field **out, error *err) {
    const char *named = metadata_property(m, TIME_COLUMN_PROPERTY);
    *out = named ? schema_find_path(m->schema, named) : partitioning_time(m);
    if (holds_moments(*out))
        return OK;
    if (named)
        return fail(err, ST_INVALID,
                    "The table's property " TIME_COLUMN_PROPERTY
                    " is '%s', which is not a date or timestamp column outside lists and maps.",
                    named);
    return fail(err, ST_INVALID,
                "Records expire by the table's time column, and it has none. Partition it by time, "
                "or name the column in its property " TIME_COLUMN_PROPERTY ".");
}

// In the column's own unit. A date expires only once all of its day is too old.
static int64_t least_time(const job *j, type_kind kind) {
    int64_t least_ms = clock_now_ms(&j->rt->clock) - j->settings.record_age_ms;
    if (kind == TYPE_DATE)
        return floor_divide(least_ms, DAY_MS);
    int64_t per_ms = kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMPTZ ? 1000 : 1000000;
    int64_t least;
    return __builtin_mul_overflow(least_ms, per_ms, &least) ? INT64_MIN : least;
}

static bool find_bound(const rewriter *r, const data_file *f, metric_kind kind, int64_t *out) {
    slice bytes;
    datum value;
    if (!data_file_bound(f, kind, r->time_column->id, &bytes) ||
        !single_value_decode(bytes, r->time_column->type.kind, &value))
        return false;
    *out = value.integer;
    return true;
}

static bool has_no_old_rows(const rewriter *r, const data_file *f) {
    int64_t lowest;
    return data_file_count(f, METRIC_NULL_COUNTS, r->time_column->id) == f->record_count ||
           (find_bound(r, f, METRIC_LOWER_BOUNDS, &lowest) && lowest >= r->least_time);
}

static bool has_only_old_rows(const rewriter *r, const data_file *f) {
    int64_t highest;
    return data_file_count(f, METRIC_NULL_COUNTS, r->time_column->id) == 0 &&
           find_bound(r, f, METRIC_UPPER_BOUNDS, &highest) && highest < r->least_time;
}

static status expire_file(rewriter *r, const scan_task *task, arena *scratch, error *err) {
    const data_file *f = &task->data.file;
    if (has_no_old_rows(r, f))
        return OK;
    const partition_type *type;
    TRY(storage_partition_type(r->job->table.metadata, NULL, f->spec_id, scratch, &type, err));
    scan_task lasting = task_copy_slim(task, type, &r->pending_mem);
    return has_only_old_rows(r, f) ? rewriter_drop(r, &lasting, err)
                                   : rewriter_replace(r, &lasting, 1, err);
}

status expire_records(job *j, error *err) {
    const table_metadata *m = j->table.metadata;
    SCOPED(scan_plan_close) scan_plan *plan = NULL;
    SCOPED(rewriter_release) rewriter r = {j};
    TRY(find_time_column(m, &r.time_column, err));
    if (!m->current_snapshot)
        return OK;
    r.least_time = least_time(j, r.time_column->type.kind);
    TRY(rewriter_start(&r, err));
    TRY(scan_plan_open(&j->table, m->current_snapshot, &plan, err));
    for (;;) {
        SCOPED(arena_release) arena mem = {0};
        scan_task task;
        bool found = false;
        TRY(job_check_cancelled(j, err));
        TRY(scan_plan_next(plan, &mem, &task, &found, err));
        if (!found)
            return rewriter_commit(&r, err);
        TRY(expire_file(&r, &task, &mem, err));
    }
}
