#include "table/commit.h"

#include "base/random.h"
#include "table/change.h"
#include "table/manifests.h"
#include "table/storage.h"

#include <inttypes.h>

enum { USUAL_ATTEMPTS = 20, FIRST_PAUSE_MS = 4, MAX_PAUSE_DOUBLINGS = 7, MAX_PAUSE_MS = 4000 };

typedef struct {
    int64_t parent_id;
    int64_t sequence_number;
} unanswered_attempt;

// One commit, through all of its attempts.
typedef struct {
    const runtime *rt;
    catalog_client *catalog;
    table_name name;
    const commit_request *request;
    const table_metadata *base;
    int64_t snapshot_id;

    loaded_table current; // What the next attempt builds on; in the end, the result.
    arena *current_mem;   // Holds it, unless it is still the base.

    arena mem;
    bool has_added_manifests;
    manifest_file_vec added_manifests; // Written once, for all attempts.

    bool is_in_doubt; // An attempt got no answer, and may still take effect.
    unanswered_attempt doubt;
} committer;

int64_t snapshot_id_new(void) {
    return (int64_t)(random_u64() >> 1) | 1;
}

static status check_still_fits(const committer *c, error *err) {
    const table_metadata *m = c->current.metadata;
    const commit_request *request = c->request;
    if (!text_equal(m->uuid, c->base->uuid))
        return fail_as(err, ST_CONFLICT, "TableReplaced",
                       "%s.%s is no longer the table that the rows were written for",
                       c->name.namespace_name, c->name.name);
    if (request->precondition)
        TRY(request->precondition(request->context, m, err));
    bool minds_schema = request->kind != COMMIT_REWRITE || request->new_schema;
    bool ids_taken = request->new_schema && m->last_column_id != c->base->last_column_id;
    if (ids_taken || (minds_schema && m->schema->id != c->base->schema->id))
        return fail_as(err, ST_CONFLICT, "SchemaChanged",
                       "the schema of %s.%s changed while the rows were being written",
                       c->name.namespace_name, c->name.name);
    return storage_check_writable(m, err);
}

static const char *operation_of(const commit_request *request) {
    static const char *const operations[] = {
        [COMMIT_APPEND] = "append", [COMMIT_REPLACE] = "overwrite", [COMMIT_REWRITE] = "replace"};
    if (request->drops_rows)
        return request->added.len ? "overwrite" : "delete";
    return operations[request->kind];
}

static snapshot start_snapshot(const committer *c, const schema *next, arena *mem) {
    const table_metadata *m = c->current.metadata;
    const snapshot *parent = m->current_snapshot;
    // Readers refuse a history that runs backwards, whatever the clock has done.
    int64_t not_before_ms = MAX(m->last_updated_ms, parent ? parent->timestamp_ms : 0);
    int64_t now_ms = clock_now_ms(&c->rt->clock);
    return (snapshot){
        .id = c->snapshot_id,
        .parent_id = metadata_head_id(m),
        .sequence_number = amount_add(m->last_sequence_number, 1),
        .timestamp_ms = MAX(now_ms, not_before_ms),
        .manifest_list =
            arena_format(mem, "%s/snap-%" PRId64 "-%s.avro", storage_metadata_folder(m, mem),
                         c->snapshot_id, uuid_random().text),
        .operation = operation_of(c->request),
        .schema_id = next->id,
        .first_row_id = NOT_GIVEN,
        .added_rows = NOT_GIVEN,
    };
}

static status list_added(committer *c, const manifest_target *target, tally *counts,
                         manifest_file_vec *out, error *err) {
    const commit_request *request = c->request;
    if (!c->has_added_manifests) {
        manifest_target lasting = *target;
        lasting.mem = &c->mem;
        int64_t sequence_number =
            request->kind == COMMIT_REWRITE ? request->planned_sequence_number : NOT_GIVEN;
        TRY(manifests_add(&lasting, &request->added, sequence_number, &c->added_manifests, err));
        c->has_added_manifests = true;
    }
    VEC_EACH (manifest, &c->added_manifests)
        VEC_PUSH_IN(target->mem, out, *manifest);

    const partition_type *type = NULL;
    VEC_EACH (added, &request->added) {
        if (!type || type->spec->id != added->spec_id)
            TRY(storage_partition_type(c->current.metadata, target->schema, added->spec_id,
                                       target->mem, &type, err));
        tally_added(counts, type, added);
    }
    return OK;
}

static void assign_sequence_numbers(manifest_file_vec *manifests, const snapshot *owner) {
    VEC_EACH (manifest, manifests) {
        if (manifest->sequence_number == NOT_GIVEN)
            manifest->sequence_number = owner->sequence_number;
        if (manifest->min_sequence_number == NOT_GIVEN)
            manifest->min_sequence_number = manifest->sequence_number;
    }
}

// Every data manifest without row ids gets some: new ones, and old ones after an upgrade to V3.
static void assign_row_ids(manifest_file_vec *manifests, int64_t next_row_id, snapshot *owner) {
    owner->first_row_id = next_row_id;
    VEC_EACH (manifest, manifests) {
        if (manifest->holds_deletes || manifest->first_row_id != NOT_GIVEN)
            continue;
        manifest->first_row_id = next_row_id;
        next_row_id = amount_add(next_row_id, manifest->row_counts[ENTRY_ADDED]);
        next_row_id = amount_add(next_row_id, manifest->row_counts[ENTRY_EXISTING]);
    }
    owner->added_rows = next_row_id - owner->first_row_id;
}

static json_t *summarise(const committer *c, const tally *counts, arena *mem) {
    const snapshot *parent = c->current.metadata->current_snapshot;
    bool builds_on_parent = parent && c->request->kind != COMMIT_REPLACE;
    json_t *summary = doc_keep(mem, json_object());
    tally_summarise(counts, builds_on_parent ? snapshot_summary(parent, mem) : NULL, summary);
    doc_set_text(summary, "engine-name", "calve");
    if (c->request->summary)
        json_object_update_missing(summary, doc_keep(mem, json_deep_copy(c->request->summary)));
    return summary;
}

// Writes the snapshot's files, and returns the change that would put it in the table.
static status prepare(committer *c, arena *mem, table_change *out, error *err) {
    const table_metadata *m = c->current.metadata;
    const schema *next = change_schema(m, c->request, mem);
    const manifest_target target = {&c->current, next, c->snapshot_id, mem};
    SCOPED(removals_release) removals removed = {0};
    SCOPED(tally_release) tally counts = {0};
    manifest_file_vec manifests = {0};
    TRY(removals_find(&removed, &c->current, c->request, err));
    TRY(list_added(c, &target, &counts, &manifests, err));
    TRY(manifests_carry_over(&target, &removed, &counts, &manifests, err));

    snapshot added = start_snapshot(c, next, mem);
    assign_sequence_numbers(&manifests, &added);
    if (m->format_version >= 3)
        assign_row_ids(&manifests, m->next_row_id, &added);
    SCOPED(buffer_release) buffer list = {0};
    manifest_list_encode(&list, m->format_version, &added, &manifests);
    TRY(storage_put(&c->current, added.manifest_list, buffer_view(&list), err));

    *out = change_build(m, c->request, next, &added, summarise(c, &counts, mem), mem);
    return OK;
}

// OK with *landed false means that the table must be loaded again to see how things stand.
static status attempt(committer *c, bool *landed, error *err) {
    SCOPED(arena_release) arena mem = {0};
    table_change change;
    status prepared = prepare(c, &mem, &change, err);
    if (prepared.code == ST_UNKNOWN_OUTCOME) // Only that of a file, which nothing refers to.
        return (status){ST_UNAVAILABLE};
    TRY(prepared);

    loaded_table after;
    status result = client_commit(c->catalog, c->name, change, c->current_mem, &after, err);
    *landed = succeeded(result);
    if (*landed)
        c->current = after;
    if (result.code == ST_UNKNOWN_OUTCOME) {
        const table_metadata *m = c->current.metadata;
        c->is_in_doubt = true;
        c->doubt =
            (unanswered_attempt){metadata_head_id(m), amount_add(m->last_sequence_number, 1)};
    }
    return result.code == ST_CONFLICT || result.code == ST_UNKNOWN_OUTCOME ? OK : result;
}

static bool is_first_of_main(const table_metadata *m, const snapshot *candidate) {
    const snapshot *s = m->current_snapshot;
    for (size_t steps = 0; s && s != candidate && steps < m->snapshots.len; steps++)
        s = metadata_find_snapshot(m, s->parent_id);
    return s == candidate && candidate->parent_id == NO_SNAPSHOT;
}

// Catalogs refuse a sequence number that has been taken, unless the snapshot has no parent.
static bool shuts_out(const table_metadata *m, const snapshot *other, unanswered_attempt doubt) {
    if (other->sequence_number != doubt.sequence_number)
        return false;
    return doubt.parent_id != NO_SNAPSHOT || is_first_of_main(m, other);
}

// An unanswered attempt has lost for good once main has moved and another snapshot has its sequence
// number. Until then the next attempt claims the same parent or number, so at most one can win.
static status settle_doubt(committer *c, error *err) {
    const table_metadata *m = c->current.metadata;
    if (!c->is_in_doubt || !text_equal(m->uuid, c->base->uuid))
        return OK;
    if (metadata_head_id(m) == c->doubt.parent_id ||
        m->last_sequence_number < c->doubt.sequence_number)
        return OK;
    VEC_EACH (other, &m->snapshots) {
        if (shuts_out(m, other, c->doubt)) {
            c->is_in_doubt = false;
            return OK;
        }
    }
    return fail(err, ST_UNKNOWN_OUTCOME, "the snapshot that would tell has expired");
}

static status reload(committer *c, bool *landed, error *err) {
    arena_release(c->current_mem);
    TRY(client_load_table(c->catalog, c->name, c->current_mem, &c->current, err));
    *landed = metadata_find_snapshot(c->current.metadata, c->snapshot_id) != NULL;
    return *landed ? OK : settle_doubt(c, err);
}

// At random, so that racing writers fall out of step. A stale base alone earns no pause.
// Where attempts are slow, a pause that is short beside one would change nothing.
static void pause_after(int lost_count, int64_t attempt_ms) {
    if (lost_count < 2)
        return;
    int64_t doubled_ms = (int64_t)FIRST_PAUSE_MS << MIN(lost_count - 2, MAX_PAUSE_DOUBLINGS);
    int64_t scaled_ms = MIN(2 * attempt_ms * lost_count, MAX_PAUSE_MS);
    sleep_ms((int64_t)(random_u64() % (uint64_t)MAX(doubled_ms, scaled_ms)));
}

// Stale metadata does not always show as a conflict: its manifests may have been cleaned up, and
// some catalogs call a sequence number that another branch has taken invalid. Such a failure stands
// only if the table has not moved on.
static status reconsider(committer *c, status failure, bool *landed) {
    if (failure.code != ST_NOT_FOUND && failure.code != ST_INVALID)
        return failure;
    int64_t tried_sequence_number = c->current.metadata->last_sequence_number;
    int64_t tried_head = metadata_head_id(c->current.metadata);
    error unused;
    if (failed(reload(c, landed, &unused)))
        return failure;
    const table_metadata *m = c->current.metadata;
    if (m->last_sequence_number == tried_sequence_number && metadata_head_id(m) == tried_head &&
        !*landed)
        return failure;
    return OK;
}

static status run_attempts(committer *c, error *err) {
    int max_attempts = c->request->max_attempts > 0 ? c->request->max_attempts : USUAL_ATTEMPTS;
    bool landed = metadata_find_snapshot(c->base, c->snapshot_id) != NULL;
    for (int count = 1; count <= max_attempts && !landed; count++) {
        TRY(check_still_fits(c, err));
        int64_t began_ms = monotonic_ms();
        status result = attempt(c, &landed, err);
        if (failed(result)) {
            TRY(reconsider(c, result, &landed));
        } else if (!landed) {
            pause_after(count, monotonic_ms() - began_ms);
            TRY(reload(c, &landed, err));
        }
    }
    if (landed)
        return OK;
    if (c->is_in_doubt)
        return fail(err, ST_UNKNOWN_OUTCOME, "it has not shown up after %d attempts", max_attempts);
    return fail_as(err, ST_CONFLICT, "Contended", "other commits to %s.%s won all of %d attempts",
                   c->name.namespace_name, c->name.name, max_attempts);
}

status table_commit(const runtime *rt, catalog_client *catalog, table_name name,
                    const loaded_table *base, const commit_request *request, arena *mem,
                    loaded_table *out, error *err) {
    const loaded_table *latest = request->latest ?: base;
    bool has_moved = latest->metadata->last_sequence_number > base->metadata->last_sequence_number;
    committer c = {
        .rt = rt,
        .catalog = catalog,
        .name = name,
        .request = request,
        .base = base->metadata,
        .snapshot_id = request->snapshot_id ? request->snapshot_id : snapshot_id_new(),
        .current = has_moved ? *latest : *base,
        .current_mem = arena_child(mem),
    };
    status result = run_attempts(&c, err);
    arena_release(&c.mem);
    if (succeeded(result)) {
        *out = c.current;
        return OK;
    }
    if (c.is_in_doubt)
        return fail(err, ST_UNKNOWN_OUTCOME, "a commit to %s.%s got no answer: %s",
                    name.namespace_name, name.name, err->text);
    return result;
}
