#include "table/removals.h"

// Many vectors may share a file, so a path alone does not name one.
static slice identify(const data_file *f, buffer *name) {
    buffer_append_text(name, f->path);
    buffer_append_le64(name, (uint64_t)f->content_offset);
    return buffer_view(name);
}

static bool add_file(map *set, const data_file *f) {
    SCOPED(buffer_release) buffer name = {0};
    return set_add(set, identify(f, &name));
}

static bool has_file(const map *set, const data_file *f) {
    SCOPED(buffer_release) buffer name = {0};
    return set_has(set, identify(f, &name));
}

static void remove_entry(removals *r, const manifest_entry *entry) {
    add_file(&r->files, &entry->file);
    set_add(&r->manifests, slice_text(entry->origin->path));
}

static bool have_same_deletes(const scan_task *a, const scan_task *b) {
    SCOPED(map_release) map files = {0};
    VEC_EACH (deletes, &a->deletes)
        add_file(&files, &(*deletes)->file);
    VEC_EACH (deletes, &b->deletes)
        if (!has_file(&files, &(*deletes)->file))
            return false;
    return a->deletes.len == b->deletes.len;
}

// Comparing states, rather than walking the history between them, also catches a rollback.
static status check_unchanged(const scan_task *planned, const scan_task *current, error *err) {
    const data_file *f = &current->data.file;
    if (!have_same_deletes(planned, current))
        return fail_as(err, ST_CONFLICT, "InputsChanged",
                       "the deletes of %s changed while it was being rewritten", f->path);
    if (planned->data.file.first_row_id != f->first_row_id)
        return fail_as(err, ST_CONFLICT, "InputsChanged",
                       "%s was given row ids while it was being rewritten", f->path);
    return OK;
}

// Removes the inputs, and gathers in `needed` the delete files of all other data files.
static status find_inputs(removals *r, scan_plan *plan, const map *inputs, map *needed,
                          error *err) {
    for (;;) {
        SCOPED(arena_release) arena mem = {0};
        scan_task task;
        bool found = false;
        TRY(scan_plan_next(plan, &mem, &task, &found, err));
        if (!found)
            return OK;
        const scan_task *planned = map_get(inputs, slice_text(task.data.file.path));
        if (planned) {
            TRY(check_unchanged(planned, &task, err));
            remove_entry(r, &task.data);
        } else {
            VEC_EACH (deletes, &task.deletes)
                add_file(needed, &(*deletes)->file);
        }
    }
}

// Rows that move to another spec could come within reach of equality deletes that missed them.
static status check_output(const scan_plan *plan, const data_file *output, int64_t sequence_number,
                           error *err) {
    SCOPED(arena_release) arena mem = {0};
    manifest_entry entry = {.data_sequence_number = sequence_number, .file = *output};
    scan_task task;
    TRY(scan_plan_task(plan, &entry, &mem, &task, err));
    VEC_EACH (deletes, &task.deletes)
        if ((*deletes)->file.content == CONTENT_EQUALITY_DELETES)
            return fail_as(err, ST_CONFLICT, "InputsChanged",
                           "the deletes %s arrived while their partition was being rewritten",
                           (*deletes)->file.path);
    return OK;
}

static status find_rewritten(removals *r, const loaded_table *table, const commit_request *request,
                             error *err) {
    SCOPED(map_release) map inputs = {0};
    SCOPED(map_release) map needed = {0};
    SCOPED(scan_plan_close) scan_plan *plan = NULL;
    VEC_EACH (input, &request->inputs)
        map_put(&inputs, slice_text(input->data.file.path), input);
    TRY(scan_plan_open(table, table->metadata->current_snapshot, &plan, err));
    TRY(find_inputs(r, plan, &inputs, &needed, err));

    VEC_EACH (input, &request->inputs)
        if (!has_file(&r->files, &input->data.file))
            return fail_as(err, ST_CONFLICT, "InputsChanged",
                           "%s left the table while it was being rewritten", input->data.file.path);
    VEC_EACH (output, &request->added)
        TRY(check_output(plan, output, request->planned_sequence_number, err));
    VEC_EACH (deletes, scan_plan_deletes(plan))
        if (!has_file(&needed, &(*deletes)->file))
            remove_entry(r, *deletes);
    return OK;
}

status removals_find(removals *r, const loaded_table *table, const commit_request *request,
                     error *err) {
    *r = (removals){.everything = request->kind == COMMIT_REPLACE};
    return request->kind == COMMIT_REWRITE ? find_rewritten(r, table, request, err) : OK;
}

bool removals_touch(const removals *r, const manifest_file *manifest) {
    return r->everything || set_has(&r->manifests, slice_text(manifest->path));
}

bool removals_include(const removals *r, const data_file *f) {
    return r->everything || (r->files.len && has_file(&r->files, f));
}

void removals_release(removals *r) {
    map_release(&r->files);
    map_release(&r->manifests);
}
