// The updates that change snapshots, the refs that point at them and their statistics.
#include "base/map.h"
#include "format/iceberg/draft.h"

#include <inttypes.h>

static bool has_snapshot(const draft *d, int64_t id) {
    for (size_t i = d->snapshots.len; i-- > 0;) {
        if (d->snapshots.items[i].id == id)
            return true;
    }
    return false;
}

static status claim_sequence_number(draft *d, const snapshot *s, error *err) {
    int64_t last = doc_int(d->head, "last-sequence-number", 0);
    if (s->sequence_number <= last && s->parent_id != NO_SNAPSHOT)
        return fail(err, ST_CONFLICT,
                    "its sequence number, %" PRId64 ", is not after the table's last, %" PRId64,
                    s->sequence_number, last);
    doc_set_int(d->head, "last-sequence-number", MAX(last, s->sequence_number));
    return OK;
}

static status claim_row_ids(draft *d, const snapshot *s, error *err) {
    int64_t next = doc_int(d->head, "next-row-id", 0);
    if (s->first_row_id < 0 || s->added_rows < 0)
        return fail(err, ST_INVALID, "format version 3 needs \"first-row-id\" and \"added-rows\"");
    if (s->first_row_id < next)
        return fail(err, ST_CONFLICT,
                    "its first row id, %" PRId64 ", is behind the table's next, %" PRId64,
                    s->first_row_id, next);
    if (__builtin_add_overflow(s->first_row_id, s->added_rows, &next))
        return fail(err, ST_INVALID, "its row ids are out of range");
    doc_set_int(d->head, "next-row-id", next);
    return OK;
}

static status add_snapshot(draft *d, const json_t *update, error *err) {
    json_t *given;
    snapshot added;
    TRY(doc_need_object(update, "snapshot", &given, err));
    TRY(snapshot_from_json(given, &d->scratch, &added, err));
    if (has_snapshot(d, added.id))
        return fail(err, ST_INVALID, "snapshot %" PRId64 " already exists", added.id);
    if (draft_format_version(d) >= 2 && !added.manifest_list)
        return fail(err, ST_INVALID, "only format version 1 lists manifests inline");
    if (draft_format_version(d) >= 2)
        TRY(claim_sequence_number(d, &added, err));
    if (draft_format_version(d) >= 3)
        TRY(claim_row_ids(d, &added, err));
    VEC_PUSH_IN(&d->scratch, &d->snapshots, added);
    d->snapshots_changed = true;
    return OK;
}

static status set_ref(draft *d, const json_t *update, error *err) {
    const char *name;
    snapshot_ref ref;
    TRY(doc_need_text(update, "ref-name", &name, err));
    TRY(snapshot_ref_from_json(name, update, &d->scratch, &ref, err));
    if (!has_snapshot(d, ref.snapshot_id))
        return fail(err, ST_INVALID, "cannot set %s to unknown snapshot %" PRId64, name,
                    ref.snapshot_id);
    doc_set(doc_get(d->head, "refs"), name, snapshot_ref_to_json(&ref));
    return OK;
}

static status remove_ref(draft *d, const json_t *update, error *err) {
    const char *name;
    TRY(doc_need_text(update, "ref-name", &name, err));
    json_object_del(doc_get(d->head, "refs"), name);
    return OK;
}

static bool is_in(const map *ids, int64_t id) {
    return set_has(ids, slice_of(&id, sizeof id));
}

static void remove_refs_to(draft *d, const map *ids) {
    json_t *refs = doc_get(d->head, "refs");
    const char *name;
    json_t *ref;
    void *next;
    json_object_foreach_safe(refs, next, name, ref) {
        if (is_in(ids, doc_int(ref, "snapshot-id", NO_SNAPSHOT)))
            json_object_del(refs, name);
    }
}

static status remove_snapshots(draft *d, const json_t *update, error *err) {
    json_t *given;
    TRY(doc_need_array(update, "snapshot-ids", &given, err));
    SCOPED(map_release) map ids = {0};
    for (size_t i = 0; i < json_array_size(given); i++) {
        if (!json_is_integer(json_array_get(given, i)))
            return fail(err, ST_INVALID, "\"snapshot-ids\" must hold whole numbers");
        int64_t id = json_integer_value(json_array_get(given, i));
        set_add(&ids, slice_of(&id, sizeof id));
    }
    size_t kept = 0;
    VEC_EACH (s, &d->snapshots) {
        if (!is_in(&ids, s->id)) {
            d->snapshots.items[kept++] = *s;
            continue;
        }
        array_remove_by_id(doc_get(d->head, "statistics"), "snapshot-id", s->id);
        array_remove_by_id(doc_get(d->head, "partition-statistics"), "snapshot-id", s->id);
        d->snapshots_changed = true;
    }
    d->snapshots.len = kept;
    remove_refs_to(d, &ids);
    return OK;
}

// `key` names both the update's member and the head's list.
static status set_statistics_file(draft *d, const json_t *update, const char *key, error *err) {
    json_t *given;
    const char *path;
    int64_t id;
    int64_t size_bytes;
    TRY(doc_need_object(update, key, &given, err));
    TRY(doc_need_int(given, "snapshot-id", &id, err));
    TRY(doc_need_text(given, "statistics-path", &path, err));
    TRY(doc_need_int(given, "file-size-in-bytes", &size_bytes, err));
    array_remove_by_id(draft_array(d, key), "snapshot-id", id);
    doc_append(draft_array(d, key), json_deep_copy(given));
    return OK;
}

static status remove_statistics_file(draft *d, const json_t *update, const char *key, error *err) {
    int64_t id;
    TRY(doc_need_int(update, "snapshot-id", &id, err));
    array_remove_by_id(doc_get(d->head, key), "snapshot-id", id);
    return OK;
}

static status set_statistics(draft *d, const json_t *update, error *err) {
    const json_t *given = doc_get(update, "statistics");
    json_t *blobs;
    int64_t footer_bytes;
    TRY(set_statistics_file(d, update, "statistics", err));
    TRY(doc_need_int(given, "file-footer-size-in-bytes", &footer_bytes, err));
    return doc_need_array(given, "blob-metadata", &blobs, err);
}

static status remove_statistics(draft *d, const json_t *update, error *err) {
    return remove_statistics_file(d, update, "statistics", err);
}

static status set_partition_statistics(draft *d, const json_t *update, error *err) {
    return set_statistics_file(d, update, "partition-statistics", err);
}

static status remove_partition_statistics(draft *d, const json_t *update, error *err) {
    return remove_statistics_file(d, update, "partition-statistics", err);
}

const update_action snapshot_actions[] = {
    {"add-snapshot", add_snapshot},
    {"set-snapshot-ref", set_ref},
    {"remove-snapshot-ref", remove_ref},
    {"remove-snapshots", remove_snapshots},
    {"set-statistics", set_statistics},
    {"remove-statistics", remove_statistics},
    {"set-partition-statistics", set_partition_statistics},
    {"remove-partition-statistics", remove_partition_statistics},
    {0},
};
