#include "maintenance/retention.h"

#include "base/map.h"
#include "delivery/table_position.h"
#include "maintenance/job.h"
#include "table/load_progress.h"

// By then the hour before has had its last compaction. An earlier snapshot would keep that hour's
// rows on the disk a second time.
#define PAST_THE_HOUR_MS (20 * MINUTE_MS)

enum { MAX_ATTEMPTS = 20 };

static status check_may_expire(const job *j, error *err) {
    const table_metadata *m = j->table.metadata;
    VEC_EACH (ref, &m->refs) {
        if (!text_equal(ref->name, MAIN_BRANCH))
            return fail(err, ST_INVALID,
                        "Iceberg Snapshot management does not currently support user defined tags "
                        "or references. Remove the %s '%s'.",
                        ref->is_tag ? "tag" : "branch", ref->name);
        if (ref->min_snapshots_to_keep || ref->max_snapshot_age_ms)
            return fail(err, ST_INVALID,
                        "The branch main has retention settings of its own, which are incompatible "
                        "with the snapshot management configuration. Remove them.");
    }
    if (metadata_property(m, "history.expire.max-snapshot-age-ms") ||
        metadata_property(m, "history.expire.min-snapshots-to-keep"))
        return fail(err, ST_INVALID,
                    "The snapshot management configuration is incompatible with the table "
                    "properties history.expire.max-snapshot-age-ms and "
                    "history.expire.min-snapshots-to-keep. Unset them.");
    return job_check_gc_enabled(j, err);
}

static void keep_newest_of_main(const table_metadata *m, int64_t count, bool *is_kept) {
    const snapshot *s = m->current_snapshot;
    for (; s && count > 0; count--) {
        size_t place = (size_t)(s - m->snapshots.items);
        if (is_kept[place]) // Parents that form a loop.
            return;
        is_kept[place] = true;
        s = metadata_find_snapshot(m, s->parent_id);
    }
}

// An append, because a channel's commit says where to deliver from after a rollback to it.
static bool is_first_of_hour(const snapshot *s, map *hours) {
    int64_t hour = floor_divide(MAX(s->timestamp_ms, 0) - PAST_THE_HOUR_MS, HOUR_MS);
    return text_equal(s->operation, "append") && set_add(hours, slice_of(&hour, sizeof hour));
}

static bool *choose_kept(job *j) {
    const table_metadata *m = j->table.metadata;
    bool *is_kept = ARENA_ARRAY(&j->mem, bool, m->snapshots.len);
    keep_newest_of_main(m, j->settings.min_snapshots, is_kept);

    int64_t oldest_ms = clock_now_ms(&j->rt->clock) - j->settings.snapshot_age_ms;
    SCOPED(map_release) map hours = {0};
    for (size_t i = 0; i < m->snapshots.len; i++) {
        const snapshot *s = &m->snapshots.items[i];
        bool is_spared = !j->is_thinned || is_first_of_hour(s, &hours) ||
                         m->snapshots.len - i <= THINNED_SNAPSHOTS;
        if ((is_spared && s->timestamp_ms >= oldest_ms) || s->id == j->pin.snapshot_id)
            is_kept[i] = true;
    }
    return is_kept;
}

table_change change_on_head(const table_metadata *m, const char *action, arena *mem,
                            json_t **update) {
    json_t *head = m->current_snapshot ? json_integer(m->current_snapshot->id) : json_null();
    json_t *requirements =
        json_pack("[{ss ss} {ss ss so}]", "type", "assert-table-uuid", "uuid", m->uuid, "type",
                  "assert-ref-snapshot-id", "ref", MAIN_BRANCH, "snapshot-id", head);
    json_t *updates = doc_keep(mem, json_array());
    *update = doc_append_object(updates);
    doc_set_text(*update, "action", action);
    return (table_change){doc_keep(mem, requirements), updates};
}

// A schema that has a dropped column stays: old deletes and partition specs may still need it.
static bool is_superseded(const table_metadata *m, const schema *old) {
    if (old->id >= m->schema->id)
        return false;
    VEC_EACH (s, &m->snapshots)
        if (s->schema_id == old->id)
            return false;
    for (size_t i = 0; i < old->leaf_count; i++)
        if (old->leaves[i]->id && !schema_find_id(m->schema, old->leaves[i]->id))
            return false;
    return true;
}

// A channel that adds columns adds a whole schema each time, and every commit would carry them all.
static status remove_schemas(job *j, error *err) {
    const table_metadata *m = j->table.metadata;
    json_t *update;
    table_change change = change_on_head(m, "remove-schemas", &j->mem, &update);
    json_t *ids = doc_set_array(update, "schema-ids");
    VEC_EACH (old, &m->schemas)
        if (is_superseded(m, *old))
            doc_append(ids, json_integer((*old)->id));
    if (!json_array_size(ids))
        return OK;
    status result = client_commit(j->catalog, j->name, change, &j->mem, &j->table, err);
    return result.code == ST_CONFLICT ? OK : result; // The next run will do.
}

// Removes those of `doomed`, a set of ids, that the table as it is now would not keep either.
static status remove_snapshots(job *j, const map *doomed, error *err) {
    TRY(job_load(j, err));
    TRY(check_may_expire(j, err));
    const table_metadata *m = j->table.metadata;
    const bool *is_kept = choose_kept(j);
    json_t *update;
    table_change change = change_on_head(m, "remove-snapshots", &j->mem, &update);
    json_t *ids = doc_set_array(update, "snapshot-ids");
    for (size_t i = 0; i < m->snapshots.len; i++) {
        int64_t id = m->snapshots.items[i].id;
        if (!is_kept[i] && set_has(doomed, slice_of(&id, sizeof id)))
            doc_append(ids, json_integer(id));
    }
    json_t *sealed = load_progress_seal_undone(m, &j->mem);
    positions_seal_undone(m, &j->mem, sealed);
    if (json_object_size(sealed))
        doc_append((json_t *)change.updates,
                   json_pack("{ss sO}", "action", "set-properties", "updates", sealed));
    if (json_array_size(ids) && !j->is_dry_run)
        TRY(client_commit(j->catalog, j->name, change, &j->mem, &j->table, err));
    j->did[DID_SNAPSHOTS_EXPIRED] = (int64_t)json_array_size(ids);
    return j->is_thinned && !j->is_dry_run ? remove_schemas(j, err) : OK;
}

status expire_snapshots(job *j, error *err) {
    TRY(check_may_expire(j, err));
    const table_metadata *m = j->table.metadata;
    const bool *is_kept = choose_kept(j);
    SCOPED(map_release) map doomed = {0};
    for (size_t i = 0; i < m->snapshots.len; i++)
        if (!is_kept[i])
            set_add(&doomed, slice_of(&m->snapshots.items[i].id, sizeof(int64_t)));
    if (!doomed.len)
        return OK;
    if (j->before_expiry && !j->is_dry_run)
        TRY(j->before_expiry(j, is_kept, err));

    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        arena_release(&j->mem);
        status result = remove_snapshots(j, &doomed, err);
        if (result.code != ST_CONFLICT)
            return result;
    }
    return fail(err, ST_CONFLICT, "Failed to commit because of out of date metadata. %s",
                err->text);
}
