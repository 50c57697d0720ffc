#include "table/widen.h"

#include "base/map.h"
#include "format/json/infer.h"
#include "table/evolution.h"
#include "table/scan.h"
#include "table/writer.h"

#include <inttypes.h>

#define cannot_widen(err, ...) fail_as(err, ST_INVALID, "CannotWiden", __VA_ARGS__)

enum { MAX_CATCH_UPS = 20 };

typedef struct {
    const widening *job;
    arena mem;
    loaded_table table; // The version whose files have all been rewritten.
    const schema *read_schema;
    const schema *write_schema; // It has the same leaves, but for their types and ids.
    commit_request request;
    map rewritten; // Paths.
    VEC(table_writer *) writers;
    bool may_have_committed;
} widener;

static bool is_source(const table_metadata *m, int32_t id) {
    VEC_EACH (spec, &m->specs)
        for (size_t i = 0; i < spec->field_count; i++)
            if (spec->fields[i].source_id == id)
                return true;
    for (size_t i = 0; i < m->order->field_count; i++)
        if (m->order->fields[i].source_id == id)
            return true;
    for (size_t i = 0; i < m->schema->identifier_count; i++)
        if (m->schema->identifier_ids[i] == id)
            return true;
    return false;
}

status widen_check_column(const table_metadata *m, const char *path, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const field *f = schema_find_path(m->schema, path);
    if (!f)
        return cannot_widen(err, "the table has no column \"%s\"", path);
    if (f->type.kind != TYPE_LONG)
        return cannot_widen(err, "\"%s\" is of type %s; only a long can be widened", path,
                            type_name(f->type, &mem));
    if (f->parent->type.kind == TYPE_MAP && f == f->parent->children)
        return cannot_widen(err, "\"%s\" is a map's key, which cannot be widened", path);
    if (is_source(m, f->id))
        return cannot_widen(err, "the table is partitioned, sorted or identified by \"%s\"", path);
    return OK;
}

static status check_unasked(const table_metadata *m, error *err) {
    VEC_EACH (written, &m->snapshots) {
        SCOPED(arena_release) arena mem = {0};
        const json_t *summary = snapshot_summary(written, &mem);
        if (!text_equal(doc_text(summary, "engine-name"), "calve"))
            return cannot_widen(err, "another engine has written to the table");
        int64_t size_bytes;
        if (written == m->current_snapshot &&
            (!slice_to_i64(slice_text(doc_text(summary, "total-files-size")), &size_bytes) ||
             size_bytes >= WIDEN_UNASKED_MAX_BYTES))
            return cannot_widen(err, "the table is not known to be under 1 GiB");
    }
    return OK;
}

static status choose_schemas(widener *w, error *err) {
    const table_metadata *m = w->table.metadata;
    int32_t last_field_id = m->last_column_id;
    const schema *next;
    TRY(schema_widen(m->schema, &w->job->paths, &last_field_id, &w->mem, &next, err));
    w->request.new_schema = next;

    field_rules rules = {0};
    inferred_fields_from_property(m->schema, metadata_property(m, INFERRED_FIELDS_PROPERTY),
                                  &w->mem, &rules);
    json_t *properties = doc_keep(&w->mem, json_object());
    if (rules.len > 0)
        doc_set_text(properties, INFERRED_FIELDS_PROPERTY,
                     inferred_fields_to_property(next, &rules, &w->mem));
    w->request.properties = properties;

    w->read_schema = m->schema;
    w->write_schema = next;
    if (m->format_version < 3)
        return OK;
    TRY(schema_with_lineage(m->schema, &w->mem, &w->read_schema, err));
    return schema_with_lineage(next, &w->mem, &w->write_schema, err);
}

static void release_values(void *values) {
    buffer_release(values);
}

// Gives `c`, a borrowed copy, values of its own.
static status convert_values(column *c, arena *mem, error *err) {
    buffer doubles = {0};
    const int64_t *from = (const int64_t *)c->values.ptr;
    double *to = (double *)buffer_extend(&doubles, c->value_count * sizeof *to);
    c->values = doubles;
    arena_defer(mem, release_values, &c->values);
    for (size_t i = 0; i < c->value_count; i++) {
        to[i] = (double)from[i];
        if ((int128)to[i] != from[i])
            return cannot_widen(err, "\"%s\" holds %" PRId64 ", which no double holds exactly",
                                c->leaf->path, from[i]);
    }
    return OK;
}

static status write_widened(const widener *w, const batch *rows, table_writer *writer, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const schema *s = w->write_schema;
    batch widened = {s, ARENA_ARRAY(&mem, column, s->leaf_count), rows->row_count};
    for (size_t i = 0; i < s->leaf_count; i++) {
        widened.columns[i] = rows->columns[i];
        widened.columns[i].leaf = s->leaves[i];
        if (s->leaves[i]->type.kind != rows->columns[i].leaf->type.kind)
            TRY(convert_values(&widened.columns[i], &mem, err));
    }
    return table_writer_write(writer, &widened, err);
}

static status rewrite_file(const widener *w, const scan_task *task, table_writer *writer,
                           error *err) {
    SCOPED(file_scan_close) file_scan *scan = NULL;
    TRY(file_scan_open(&w->table, task, w->read_schema, &scan, err));
    for (;;) {
        const batch *rows;
        TRY(file_scan_next(scan, &rows, err));
        if (!rows)
            return OK;
        TRY(write_widened(w, rows, writer, err));
    }
}

static void close_plan(void *object) {
    scan_plan *plan = object;
    scan_plan_close(&plan);
}

static status rewrite_new_files(widener *w, error *err) {
    const snapshot *head = w->table.metadata->current_snapshot;
    w->request.planned_sequence_number = head ? head->sequence_number : 0;
    scan_plan *plan;
    TRY(scan_plan_open(&w->table, head, &plan, err));
    arena_defer(&w->mem, close_plan, plan);
    table_writer *writer;
    table_write_options options = {w->write_schema, .memory_bytes = w->job->memory_bytes};
    TRY(table_writer_open(w->job->rt, &w->table, &options, &writer, err));
    VEC_PUSH_IN(&w->mem, &w->writers, writer);
    for (;;) {
        scan_task task;
        bool found;
        TRY(scan_plan_next(plan, &w->mem, &task, &found, err));
        if (!found)
            return table_writer_finish(writer, &w->mem, &w->request.added, err);
        if (!set_add(&w->rewritten, slice_text(task.data.file.path)))
            continue;
        VEC_PUSH_IN(&w->mem, &w->request.inputs, task);
        TRY(rewrite_file(w, &task, writer, err));
    }
}

// A file that was not rewritten would show nulls in the new columns.
static status check_head(void *context, const table_metadata *current, error *err) {
    const widener *w = context;
    if (metadata_head_id(current) != metadata_head_id(w->table.metadata))
        return fail_as(err, ST_CONFLICT, "Behind", "the table is being written too often to widen");
    return OK;
}

static status widen(widener *w, const loaded_table *base, arena *mem, loaded_table *out,
                    error *err) {
    const widening *job = w->job;
    VEC_EACH (path, &job->paths)
        TRY(widen_check_column(base->metadata, *path, err));
    TRY(choose_schemas(w, err));
    for (int count = 1;; count++) {
        if (job->is_unasked)
            TRY(check_unasked(w->table.metadata, err));
        TRY(rewrite_new_files(w, err));
        status result =
            table_commit(job->rt, job->catalog, job->name, &w->table, &w->request, mem, out, err);
        w->may_have_committed = succeeded(result) || result.code == ST_UNKNOWN_OUTCOME;
        if (result.code != ST_CONFLICT || !error_is(err, "Behind") || count == MAX_CATCH_UPS)
            return result;
        TRY(client_load_table(job->catalog, job->name, &w->mem, &w->table, err));
        const table_metadata *now = w->table.metadata;
        if (!text_equal(now->uuid, base->metadata->uuid) ||
            now->schema->id != base->metadata->schema->id ||
            now->last_column_id != base->metadata->last_column_id)
            return fail_as(err, ST_CONFLICT, "SchemaChanged",
                           "the table's schema changed while it was being widened");
    }
}

status table_widen(const widening *job, const loaded_table *base, arena *mem, loaded_table *out,
                   error *err) {
    widener w = {job, .table = *base};
    w.request = (commit_request){COMMIT_REWRITE, .precondition = check_head, .context = &w};
    status result = widen(&w, base, mem, out, err);
    VEC_EACH (writer, &w.writers) {
        if (job->removes_unused_files && !w.may_have_committed)
            table_writer_abandon(*writer);
        table_writer_close(writer);
    }
    map_release(&w.rewritten);
    arena_release(&w.mem);
    return result;
}
