#include "maintenance/tiers.h"

#include "base/memory.h"

// Deletes are applied to a larger file only once they cost readers enough.
#define CHEAP_FILE_BYTES ((int64_t)(16 * MIB))

enum {
    GROWTH = 5,
    DELETED_SHARE_DIVISOR = 10,
    MANY_DELETE_FILES = 10,
    QUIET_DIVISOR = 6, // An hour has gone quiet after ten minutes.
    LATE_SHARE_DIVISOR = 10,
};

static int64_t rows_of(const scan_task *task) {
    return task->data.file.record_count;
}

static bool is_small(const rewriter *r, const scan_task *task) {
    return task->data.file.size_bytes < r->job->settings.target_bytes / 4 * 3;
}

static bool has_costly_deletes(const rewriter *r, const scan_task *task) {
    if (!task->deletes.len)
        return false;
    int64_t deleted = 0;
    VEC_EACH (deletes, &task->deletes)
        deleted = amount_add(deleted, (*deletes)->file.record_count);
    return r->job->is_thorough || task->data.file.size_bytes < CHEAP_FILE_BYTES ||
           task->deletes.len >= MANY_DELETE_FILES ||
           deleted >= rows_of(task) / DELETED_SHARE_DIVISOR;
}

// A small file in the wrong order can wait for its tier.
static bool is_due_alone(const rewriter *r, const scan_task *task) {
    const data_file *f = &task->data.file;
    bool is_oversized = f->size_bytes > r->job->settings.target_bytes / 5 * 9 && rows_of(task) > 1;
    bool may_wait = is_small(r, task) && !r->job->is_thorough;
    return is_oversized || has_costly_deletes(r, task) ||
           (!may_wait && !rewriter_accepts_layout(r, f));
}

bool tiers_consider(const rewriter *r, const scan_task *task) {
    return is_small(r, task) || is_due_alone(r, task);
}

int64_t transform_period_ms(transform t) {
    switch (t.kind) {
    case TRANSFORM_HOUR:
        return HOUR_MS;
    case TRANSFORM_DAY:
        return DAY_MS;
    case TRANSFORM_MONTH:
        return 30 * DAY_MS;
    case TRANSFORM_YEAR:
        return 365 * DAY_MS;
    default:
        return 0;
    }
}

static int64_t period_of(const partition_spec *spec) {
    int64_t shortest_ms = 0;
    for (size_t i = 0; i < spec->field_count; i++) {
        int64_t period_ms = transform_period_ms(spec->fields[i].transform);
        if (period_ms && (!shortest_ms || period_ms < shortest_ms))
            shortest_ms = period_ms;
    }
    return shortest_ms;
}

static status find_written_ms(const job *j, const scan_task *task, int64_t *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    object_name name;
    object_info info;
    TRY(object_name_parse(task->data.file.path, &mem, &name, err));
    TRY(object_head(j->table.objects, name, &mem, &info, err));
    *out = info.modified_ms;
    return OK;
}

static int compare_numbers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_rows(const void *a, const void *b) {
    return compare_numbers(rows_of(a), rows_of(b));
}

static int compare_age(const void *first, const void *second) {
    const manifest_entry *a = &((const scan_task *)first)->data;
    const manifest_entry *b = &((const scan_task *)second)->data;
    return compare_numbers(a->data_sequence_number, b->data_sequence_number)
               ?: compare_numbers(a->file.first_row_id, b->file.first_row_id);
}

// A few rows that come after the last merge do not earn the rest another one until a day has
// passed.
static status has_gone_quiet(const job *j, int64_t period_ms, const scan_task_vec *by_rows,
                             bool *out, error *err) {
    const scan_task *largest = &by_rows->items[by_rows->len - 1];
    const scan_task *newest = largest;
    int64_t other_rows = 0;
    for (const scan_task *task = by_rows->items; task < largest; task++) {
        other_rows = amount_add(other_rows, rows_of(task));
        if (compare_age(task, newest) > 0)
            newest = task;
    }
    int64_t largest_ms;
    int64_t newest_ms;
    TRY(find_written_ms(j, largest, &largest_ms, err));
    TRY(find_written_ms(j, newest, &newest_ms, err));
    int64_t quiet_ms = period_ms / QUIET_DIVISOR;
    if (newest_ms - largest_ms > quiet_ms && other_rows < rows_of(largest) / LATE_SHARE_DIVISOR)
        quiet_ms = MAX(quiet_ms, DAY_MS);
    *out = clock_now_ms(&j->rt->clock) - newest_ms >= quiet_ms;
    return OK;
}

// The most of the smallest files that grow enough together, or that fill a file.
static size_t ripe_count(const job *j, const scan_task_vec *by_rows) {
    size_t count = 0;
    int64_t rows = 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < by_rows->len; i++) {
        const scan_task *task = &by_rows->items[i];
        rows = amount_add(rows, rows_of(task));
        bytes = amount_add(bytes, task->data.file.size_bytes);
        if (i + 1 >= GROWTH && rows / GROWTH >= rows_of(task))
            count = i + 1;
    }
    return bytes >= j->settings.target_bytes ? by_rows->len : count;
}

// Sorts the small files by their rows, and drops those that should wait.
static status choose_small(const job *j, const partition_spec *spec, scan_task_vec *small,
                           error *err) {
    if (j->is_thorough)
        return OK;
    VEC_SORT(small, compare_rows);
    size_t count = ripe_count(j, small);
    bool is_quiet = false;
    if (count < small->len && small->len > 1 && period_of(spec))
        TRY(has_gone_quiet(j, period_of(spec), small, &is_quiet, err));
    if (!is_quiet)
        small->len = count;
    return OK;
}

status tiers_choose(const rewriter *r, const partition_spec *spec, scan_task_vec *files,
                    error *err) {
    SCOPED(vec_release) scan_task_vec small = {0};
    size_t due_count = 0;
    VEC_EACH (task, files) {
        if (is_due_alone(r, task))
            files->items[due_count++] = *task;
        else
            VEC_PUSH(&small, *task);
    }
    TRY(choose_small(r->job, spec, &small, err));
    files->len = due_count;
    if (due_count || small.len > 1) {
        VEC_EACH (task, &small)
            files->items[files->len++] = *task;
    }
    VEC_SORT(files, compare_age);
    return OK;
}
