#include "maintenance/rewrite.h"

#include "base/memory.h"
#include "table/scan.h"
#include "table/sorter.h"
#include "table/storage.h"

enum {
    RESERVE_WAIT_MS = 100,
    MAX_PENDING_FILES = 2000,
    // A channel's commits come first, so this one may have to try often.
    COMMIT_ATTEMPTS = 60,
};

status rewriter_start(rewriter *r, error *err) {
    job *j = r->job;
    const table_metadata *m = j->table.metadata;
    TRY(storage_check_writable(m, err));
    if (r->layout != LAYOUT_AS_IS)
        TRY(sort_order_check(m->order, m->schema, err));
    r->schema = m->schema;
    if (m->format_version >= 3)
        TRY(schema_with_lineage(m->schema, &j->mem, &r->schema, err));
    job_pin pin = {m->current_snapshot->id, clock_now_ms(&j->rt->clock)};
    if (j->pins && !j->is_dry_run)
        TRY(j->pins->set(j->pins, pin, err));

    budget *share = &j->rt->maintenance_memory;
    while (!budget_reserve(share, share->limit_bytes / 4 * 3, RESERVE_WAIT_MS, &r->memory))
        TRY(job_check_cancelled(j, err));
    return OK;
}

// Iceberg cannot record a Z curve, and a sort order's id would be a lie. So the name says it.
static const char *z_curve_suffix(const rewriter *r, arena *mem) {
    return arena_format(mem, "-z%d", r->job->table.metadata->order->id);
}

bool rewriter_accepts_layout(const rewriter *r, const data_file *f) {
    if (r->layout == LAYOUT_SORTED)
        return f->sort_order_id == r->job->table.metadata->order->id;
    if (r->layout == LAYOUT_AS_IS)
        return true;
    SCOPED(arena_release) arena mem = {0};
    return text_ends_with(f->path, arena_format(&mem, "%s.parquet", z_curve_suffix(r, &mem)));
}

// One group of files on its way through.
typedef struct transfer {
    rewriter *rewriter;
    const scan_task *tasks;
    size_t count;
    arena mem;
    sort_keys *keys;
    sorter *sorter;
    table_writer *writer;
    VEC(uint32_t) kept_rows;
    batch kept;
    int64_t expired_rows;
} transfer;

static void transfer_release(transfer *t) {
    sorter_close(&t->sorter);
    if (t->writer && t->rewriter->job->removes_unused_files)
        table_writer_abandon(t->writer);
    table_writer_close(&t->writer);
    vec_release(&t->kept_rows);
    batch_release(&t->kept);
    arena_release(&t->mem);
}

typedef status (*row_taker)(transfer *t, const batch *rows, error *err);

static status read_file(transfer *t, const scan_task *task, const schema *wanted, row_taker take,
                        error *err) {
    const job *j = t->rewriter->job;
    SCOPED(file_scan_close) file_scan *scan = NULL;
    TRY(file_scan_open(&j->table, task, wanted, &scan, err));
    for (;;) {
        const batch *rows;
        TRY(job_check_cancelled(j, err));
        TRY(file_scan_next(scan, &rows, err));
        if (!rows)
            return OK;
        TRY(take(t, rows, err));
    }
}

static status read_files(transfer *t, const schema *wanted, row_taker take, error *err) {
    for (size_t i = 0; i < t->count; i++)
        TRY(read_file(t, &t->tasks[i], wanted, take, err));
    return OK;
}

static status sample_rows(transfer *t, const batch *rows, error *err) {
    (void)err;
    sort_keys_sample(t->keys, rows);
    return OK;
}

static status sample_files(transfer *t, const sort_order *order, error *err) {
    int32_t *ids = ARENA_ARRAY(&t->mem, int32_t, order->field_count);
    for (size_t i = 0; i < order->field_count; i++)
        ids[i] = order->fields[i].source_id;
    const schema *sources;
    TRY(schema_select(t->rewriter->schema, ids, order->field_count, &t->mem, &sources, err));
    return read_files(t, sources, sample_rows, err);
}

static status open_sorter(transfer *t, error *err) {
    const rewriter *r = t->rewriter;
    const sort_order *order = r->job->table.metadata->order;
    t->keys = sort_keys_new(order, r->layout == LAYOUT_Z_CURVE, &t->mem);
    if (r->layout == LAYOUT_Z_CURVE)
        TRY(sample_files(t, order, err));
    sorter_options options = {r->schema, t->keys, r->memory.bytes / 3 * 2, r->job->is_cancelled};
    return sorter_open(r->job->rt, &options, &t->sorter, err);
}

// Files keep their spec, unless the schema can no longer support it.
static status open_writer(transfer *t, error *err) {
    const rewriter *r = t->rewriter;
    const job *j = r->job;
    const table_metadata *m = j->table.metadata;
    const partition_spec *spec = metadata_find_spec(m, t->tasks[0].data.file.spec_id);
    table_write_options options = {
        .schema = r->schema,
        .spec = spec && succeeded(partition_spec_check(spec, m->schema, err)) ? spec : NULL,
        .memory_bytes = r->memory.bytes / 3 * 2,
        .target_file_bytes = (uint64_t)j->settings.target_bytes,
        .sort_order_id = r->layout == LAYOUT_SORTED ? m->order->id : 0,
        .name_suffix = r->layout == LAYOUT_Z_CURVE ? z_curve_suffix(r, &t->mem) : NULL,
    };
    return table_writer_open(j->rt, &j->table, &options, &t->writer, err);
}

static const batch *drop_expired(transfer *t, const batch *rows) {
    const rewriter *r = t->rewriter;
    column_cursor times = {.source = &rows->columns[r->time_column->first_leaf]};
    t->kept_rows.len = 0;
    for (uint32_t row = 0; row < rows->row_count; row++) {
        datum time = column_next(&times);
        if (time.is_null || time.integer >= r->least_time)
            VEC_PUSH(&t->kept_rows, row);
    }
    t->expired_rows += (int64_t)(rows->row_count - t->kept_rows.len);
    batch_clear(&t->kept);
    batch_append_rows(&t->kept, rows, t->kept_rows.items, t->kept_rows.len);
    return &t->kept;
}

static status pass_rows_on(transfer *t, const batch *rows, error *err) {
    if (t->rewriter->time_column)
        rows = drop_expired(t, rows);
    return t->sorter ? sorter_add(t->sorter, rows, err) : table_writer_write(t->writer, rows, err);
}

static status write_files(transfer *t, data_file_vec *written, error *err) {
    rewriter *r = t->rewriter;
    batch_init(&t->kept, r->schema);
    TRY(open_writer(t, err));
    if (r->layout != LAYOUT_AS_IS)
        TRY(open_sorter(t, err));
    TRY(read_files(t, r->schema, pass_rows_on, err));
    if (t->sorter)
        TRY(sorter_drain(t->sorter, t->writer, err));
    return table_writer_finish(t->writer, &r->pending_mem, written, err);
}

// Committing a rewrite that gains nothing would only invite the next run to do it again.
static bool is_a_gain(const transfer *t, size_t written_count) {
    const rewriter *r = t->rewriter;
    if (r->time_column)
        return t->expired_rows > 0;
    for (const scan_task *task = t->tasks; task < t->tasks + t->count; task++) {
        const data_file *f = &task->data.file;
        if (task->deletes.len || !rewriter_accepts_layout(r, f) ||
            f->size_bytes > r->job->settings.target_bytes)
            return true;
    }
    return written_count < t->count;
}

static status add_inputs(rewriter *r, const scan_task *tasks, size_t count, error *err) {
    for (const scan_task *task = tasks; task < tasks + count; task++) {
        VEC_PUSH_IN(&r->pending_mem, &r->pending.inputs, *task);
        r->pending_bytes = amount_add(r->pending_bytes, task->data.file.size_bytes);
    }
    bool is_enough = r->pending_bytes >= r->job->settings.target_bytes ||
                     r->pending.inputs.len >= MAX_PENDING_FILES;
    return is_enough ? rewriter_commit(r, err) : OK;
}

static status prepare_replacement(rewriter *r, const scan_task *tasks, size_t count, bool *gains,
                                  error *err) {
    SCOPED(transfer_release) transfer t = {r, tasks, count};
    data_file_vec written = {0};
    TRY(write_files(&t, &written, err));
    *gains = is_a_gain(&t, written.len);
    if (!*gains)
        return OK;
    table_writer_close(&t.writer); // So that its files are not abandoned.
    VEC_EACH (f, &written)
        VEC_PUSH_IN(&r->pending_mem, &r->pending.added, *f);
    r->pending_expired_rows += t.expired_rows;
    return OK;
}

status rewriter_replace(rewriter *r, const scan_task *tasks, size_t count, error *err) {
    bool gains = true;
    if (!r->job->is_dry_run)
        TRY(prepare_replacement(r, tasks, count, &gains, err));
    return gains ? add_inputs(r, tasks, count, err) : OK;
}

status rewriter_drop(rewriter *r, const scan_task *task, error *err) {
    r->pending_expired_rows = amount_add(r->pending_expired_rows, task->data.file.record_count);
    return add_inputs(r, task, 1, err);
}

static void clear_pending(rewriter *r) {
    arena_release(&r->pending_mem);
    r->pending = (commit_request){0};
    r->pending_bytes = 0;
    r->pending_expired_rows = 0;
}

// What cannot be deleted is left as an orphan.
static void delete_output(rewriter *r) {
    VEC_EACH (f, &r->pending.added) {
        object_name name;
        error ignored;
        if (failed(object_name_parse(f->path, &r->pending_mem, &name, &ignored)) ||
            failed(object_delete(r->job->table.objects, name, &ignored)))
            break;
    }
}

static void count_pending(const rewriter *r) {
    int64_t *did = r->job->did;
    did[DID_FILES_REPLACED] += (int64_t)r->pending.inputs.len;
    did[DID_BYTES_REPLACED] = amount_add(did[DID_BYTES_REPLACED], r->pending_bytes);
    did[DID_ROWS_EXPIRED] = amount_add(did[DID_ROWS_EXPIRED], r->pending_expired_rows);
    VEC_EACH (f, &r->pending.added) {
        did[DID_FILES_WRITTEN]++;
        did[DID_BYTES_WRITTEN] += f->size_bytes;
        did[DID_ROWS_WRITTEN] += f->record_count;
    }
}

static status still_wanted(void *context, const table_metadata *current, error *err) {
    (void)current;
    return job_check_cancelled(context, err);
}

static status commit_pending(rewriter *r, error *err) {
    job *j = r->job;
    commit_request *request = &r->pending;
    request->kind = COMMIT_REWRITE;
    request->planned_sequence_number = j->table.metadata->current_snapshot->sequence_number;
    request->drops_rows = r->time_column != NULL;
    request->max_attempts = COMMIT_ATTEMPTS;
    request->precondition = still_wanted;
    request->context = j;
    SCOPED(arena_release) arena mem = {0};
    loaded_table base;
    TRY(client_load_table(j->catalog, j->name, &mem, &base, err));
    if (!text_equal(base.metadata->uuid, j->table.metadata->uuid))
        return fail(err, ST_CONFLICT, "the name now belongs to another table");
    return table_commit(j->rt, j->catalog, j->name, &base, request, &mem, &base, err);
}

static status settle_pending(rewriter *r, error *err) {
    status result = r->job->is_dry_run ? OK : commit_pending(r, err);
    if (succeeded(result))
        count_pending(r);
    if (succeeded(result) || result.code == ST_UNKNOWN_OUTCOME)
        clear_pending(r);
    if (result.code == ST_CONFLICT)
        return fail(err, ST_CONFLICT, "Failed to commit because of out of date metadata. %s",
                    err->text);
    return result;
}

status rewriter_commit(rewriter *r, error *err) {
    return r->pending.inputs.len ? settle_pending(r, err) : OK;
}

status rewriter_merge_manifests(rewriter *r, error *err) {
    return settle_pending(r, err);
}

void rewriter_release(rewriter *r) {
    if (r->job->removes_unused_files)
        delete_output(r);
    clear_pending(r);
    reservation_release(&r->memory);
    pin_keeper *pins = r->job->pins;
    error err; // The next rewrite's pin replaces it.
    if (pins && failed(pins->clear(pins, &err)))
        LOG_DEBUG(&r->job->rt->log, "a pin is left over: %s", err.text);
}

scan_task task_copy_slim(const scan_task *task, const partition_type *type, arena *mem) {
    scan_task copy = {.data = task->data};
    data_file *f = &copy.data.file;
    f->path = arena_copy_text(mem, f->path);
    f->format = arena_copy_text(mem, f->format);
    f->key_metadata = arena_copy(mem, f->key_metadata);
    f->referenced_path = NULL;
    f->split_offsets = (number_vec){0};
    f->equality_ids = (number_vec){0};
    memset(f->metrics, 0, sizeof f->metrics);
    datum *partition = ARENA_ARRAY(mem, datum, type->spec->field_count);
    for (size_t i = 0; i < type->spec->field_count; i++)
        partition[i] = datum_copy(type->types[i].kind, f->partition[i], mem);
    f->partition = partition;
    VEC_EACH (deletes, &task->deletes)
        VEC_PUSH_IN(mem, &copy.deletes, *deletes);
    return copy;
}
