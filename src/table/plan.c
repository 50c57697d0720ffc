#include "table/plan.h"

#include "base/map.h"
#include "base/memory.h"
#include "table/storage.h"

struct scan_plan {
    arena mem;
    loaded_table table;
    manifest_file_vec manifests;
    size_t unread_count; // Lists put the newest manifest first, so they are read from the end.
    manifest_input input;

    delete_vec deletes;
    map partition_types; // By the bytes of a spec's id.
    // The deletes again, each in one place. The maps hold a delete_vec.
    map by_path;
    map by_partition;
    delete_vec global;
};

static bool may_have_live_files(const manifest_file *manifest) {
    return manifest->file_counts[ENTRY_ADDED] != 0 || manifest->file_counts[ENTRY_EXISTING] != 0;
}

// The one data file that a delete file can apply to; empty if it may apply to more.
static slice only_target(const data_file *deletes) {
    if (deletes->content != CONTENT_POSITION_DELETES)
        return (slice){0};
    if (deletes->referenced_path)
        return slice_text(deletes->referenced_path);
    slice lower;
    slice upper;
    bool is_single = data_file_bound(deletes, METRIC_LOWER_BOUNDS, FIELD_ID_DELETED_PATH, &lower) &&
                     data_file_bound(deletes, METRIC_UPPER_BOUNDS, FIELD_ID_DELETED_PATH, &upper) &&
                     slice_equal(lower, upper);
    return is_single ? lower : (slice){0};
}

// False if no deletes are filed by partition under the file's spec.
static bool partition_key(const scan_plan *plan, const data_file *f, buffer *key) {
    slice spec_id = slice_of(&f->spec_id, sizeof f->spec_id);
    const partition_type *type = map_get(&plan->partition_types, spec_id);
    if (!type)
        return false;
    buffer_append(key, spec_id);
    partition_append_key(key, type, f->partition);
    return true;
}

static delete_vec *shelf_in(scan_plan *plan, map *index, slice key) {
    delete_vec *shelf = map_get(index, key);
    if (!shelf) {
        shelf = ARENA_NEW(&plan->mem, delete_vec);
        map_put(index, key, shelf);
    }
    return shelf;
}

static delete_vec *shelf_for(scan_plan *plan, const data_file *deletes,
                             const partition_spec *spec) {
    slice target = only_target(deletes);
    if (target.len)
        return shelf_in(plan, &plan->by_path, target);
    if (deletes->content == CONTENT_EQUALITY_DELETES && partition_spec_is_empty(spec))
        return &plan->global;

    slice spec_id = slice_of(&spec->id, sizeof spec->id);
    if (!map_get(&plan->partition_types, spec_id)) {
        partition_type *type = ARENA_NEW(&plan->mem, partition_type);
        *type = partition_type_of(plan->table.metadata, NULL, spec, &plan->mem);
        map_put(&plan->partition_types, spec_id, type);
    }
    SCOPED(buffer_release) buffer key = {0};
    partition_key(plan, deletes, &key);
    return shelf_in(plan, &plan->by_partition, buffer_view(&key));
}

static status index_deletes(scan_plan *plan, const manifest_file *manifest, error *err) {
    SCOPED(manifest_input_release) manifest_input input = {0};
    TRY(manifest_input_open(&input, &plan->table, manifest, err));
    for (;;) {
        manifest_entry *entry = ARENA_NEW(&plan->mem, manifest_entry);
        bool found = false;
        TRY(manifest_input_next(&input, &plan->mem, entry, &found, err));
        if (!found)
            return OK;
        delete_vec *shelf = shelf_for(plan, &entry->file, input.partition->spec);
        VEC_PUSH_IN(&plan->mem, shelf, entry);
        VEC_PUSH_IN(&plan->mem, &plan->deletes, entry);
    }
}

static status load(scan_plan *plan, const snapshot *of, error *err) {
    TRY(storage_list_manifests(&plan->table, of, &plan->mem, &plan->manifests, err));
    plan->unread_count = plan->manifests.len;
    VEC_EACH (manifest, &plan->manifests)
        if (manifest->holds_deletes && may_have_live_files(manifest))
            TRY(index_deletes(plan, manifest, err));
    return OK;
}

status scan_plan_open(const loaded_table *table, const snapshot *of, scan_plan **out, error *err) {
    scan_plan *plan = NEW(scan_plan);
    plan->table = *table;
    status result = load(plan, of, err);
    if (failed(result))
        scan_plan_close(&plan);
    *out = plan;
    return result;
}

static bool bounds_exclude(const data_file *deletes, slice path) {
    slice bound;
    if (data_file_bound(deletes, METRIC_LOWER_BOUNDS, FIELD_ID_DELETED_PATH, &bound) &&
        slice_compare(path, bound) < 0)
        return true;
    return data_file_bound(deletes, METRIC_UPPER_BOUNDS, FIELD_ID_DELETED_PATH, &bound) &&
           slice_compare(path, bound) > 0;
}

// A commit's position deletes reach its own rows; its equality deletes reach only older ones.
static bool applies(const manifest_entry *deletes, const manifest_entry *data) {
    if (deletes->file.content == CONTENT_EQUALITY_DELETES)
        return data->data_sequence_number < deletes->data_sequence_number;
    return data->data_sequence_number <= deletes->data_sequence_number &&
           !bounds_exclude(&deletes->file, slice_text(data->file.path));
}

static void add_applicable(const delete_vec *shelf, arena *mem, scan_task *task) {
    for (size_t i = 0; shelf && i < shelf->len; i++)
        if (applies(shelf->items[i], &task->data))
            VEC_PUSH_IN(mem, &task->deletes, shelf->items[i]);
}

// A vector holds every earlier position delete of its data file.
static status let_vector_prevail(scan_task *task, error *err) {
    size_t vector_count = 0;
    VEC_EACH (deletes, &task->deletes)
        vector_count += data_file_is_vector(&(*deletes)->file);
    if (vector_count > 1)
        return fail(err, ST_CORRUPT, "%s has more than one deletion vector", task->data.file.path);
    size_t kept = 0;
    VEC_EACH (deletes, &task->deletes) {
        const data_file *f = &(*deletes)->file;
        if (!vector_count || data_file_is_vector(f) || f->content == CONTENT_EQUALITY_DELETES)
            task->deletes.items[kept++] = *deletes;
    }
    task->deletes.len = kept;
    return OK;
}

status scan_plan_task(const scan_plan *plan, const manifest_entry *data, arena *mem, scan_task *out,
                      error *err) {
    *out = (scan_task){.data = *data};
    SCOPED(buffer_release) buffer key = {0};
    add_applicable(map_get(&plan->by_path, slice_text(data->file.path)), mem, out);
    if (partition_key(plan, &data->file, &key))
        add_applicable(map_get(&plan->by_partition, buffer_view(&key)), mem, out);
    add_applicable(&plan->global, mem, out);
    return let_vector_prevail(out, err);
}

// Leaves the input zeroed once there are no more.
static status open_next_manifest(scan_plan *plan, error *err) {
    manifest_input_release(&plan->input);
    while (plan->unread_count) {
        const manifest_file *manifest = &plan->manifests.items[--plan->unread_count];
        if (!manifest->holds_deletes && may_have_live_files(manifest))
            return manifest_input_open(&plan->input, &plan->table, manifest, err);
    }
    return OK;
}

status scan_plan_next(scan_plan *plan, arena *mem, scan_task *out, bool *found, error *err) {
    *found = false;
    do {
        manifest_entry entry;
        if (plan->input.listed)
            TRY(manifest_input_next(&plan->input, mem, &entry, found, err));
        if (*found)
            return scan_plan_task(plan, &entry, mem, out, err);
        TRY(open_next_manifest(plan, err));
    } while (plan->input.listed);
    return OK;
}

const delete_vec *scan_plan_deletes(const scan_plan *plan) {
    return &plan->deletes;
}

void scan_plan_close(scan_plan **plan) {
    if (!*plan)
        return;
    manifest_input_release(&(*plan)->input);
    map_release(&(*plan)->partition_types);
    map_release(&(*plan)->by_path);
    map_release(&(*plan)->by_partition);
    arena_release(&(*plan)->mem);
    memory_release(plan);
}
