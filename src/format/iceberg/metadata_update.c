#include "base/map.h"
#include "base/random.h"
#include "format/iceberg/draft.h"

#include <inttypes.h>

enum { DEFAULT_FORMAT_VERSION = 2, DEFAULT_PREVIOUS_VERSIONS = 100 };

json_t *draft_array(draft *d, const char *key) {
    json_t *array = doc_get(d->head, key);
    return json_is_array(array) ? array : doc_set_array(d->head, key);
}

int64_t draft_format_version(const draft *d) {
    return doc_int(d->head, "format-version", 0);
}

static status assign_uuid(draft *d, const json_t *update, error *err) {
    const char *uuid;
    uint8_t bytes[UUID_BYTES];
    TRY(doc_need_text(update, "uuid", &uuid, err));
    if (!uuid_from_text(slice_text(uuid), bytes))
        return fail(err, ST_INVALID, "\"%s\" is not a UUID", uuid);
    if (!d->base)
        doc_set_text(d->head, "table-uuid", uuid);
    else if (!slice_equal_folded(slice_text(uuid), slice_text(d->base->uuid)))
        return fail(err, ST_INVALID, "a table's UUID cannot change");
    return OK;
}

static status set_format_version(draft *d, int64_t version, error *err) {
    if (version < 1 || version > NEWEST_FORMAT_VERSION)
        return fail(err, ST_INVALID, "the format version must be from 1 to %d",
                    NEWEST_FORMAT_VERSION);
    bool is_blank = !d->base && d->snapshots.len == 0;
    if (version < draft_format_version(d) && !is_blank)
        return fail(err, ST_INVALID,
                    "a table of format version %" PRId64 " cannot go back to %" PRId64,
                    draft_format_version(d), version);
    doc_set_int(d->head, "format-version", version);
    return OK;
}

static status upgrade_format_version(draft *d, const json_t *update, error *err) {
    int64_t version;
    TRY(doc_need_int(update, "format-version", &version, err));
    return set_format_version(d, version, err);
}

static status set_location(draft *d, const json_t *update, error *err) {
    const char *location;
    TRY(doc_need_text(update, "location", &location, err));
    doc_set_text(d->head, "location", location_trim(location, &d->scratch));
    return OK;
}

// "format-version" is set like a property and is not one.
static status set_properties(draft *d, const json_t *update, error *err) {
    json_t *properties = doc_get(d->head, "properties");
    TRY(properties_set(properties, update, err));
    const char *version_text = doc_text(doc_get(update, "updates"), "format-version");
    if (!version_text)
        return OK;
    json_object_del(properties, "format-version");
    int64_t version;
    return set_format_version(d, slice_to_i64(slice_text(version_text), &version) ? version : 0,
                              err);
}

static status remove_properties(draft *d, const json_t *update, error *err) {
    return properties_remove(doc_get(d->head, "properties"), update, err);
}

static void drop_encryption_key(draft *d, const char *id) {
    json_t *keys = doc_get(d->head, "encryption-keys");
    for (size_t i = json_array_size(keys); i-- > 0;) {
        if (text_equal(doc_text(json_array_get(keys, i), "key-id"), id))
            json_array_remove(keys, i);
    }
}

static status add_encryption_key(draft *d, const json_t *update, error *err) {
    json_t *key;
    const char *id;
    const char *wrapped;
    TRY(doc_need_object(update, "encryption-key", &key, err));
    TRY(doc_need_text(key, "key-id", &id, err));
    TRY(doc_need_text(key, "encrypted-key-metadata", &wrapped, err));
    drop_encryption_key(d, id);
    doc_append(draft_array(d, "encryption-keys"), json_deep_copy(key));
    return OK;
}

static status remove_encryption_key(draft *d, const json_t *update, error *err) {
    const char *id;
    TRY(doc_need_text(update, "key-id", &id, err));
    drop_encryption_key(d, id);
    return OK;
}

static const update_action table_actions[] = {
    {"assign-uuid", assign_uuid},
    {"upgrade-format-version", upgrade_format_version},
    {"set-location", set_location},
    {"set-properties", set_properties},
    {"remove-properties", remove_properties},
    {"add-encryption-key", add_encryption_key},
    {"remove-encryption-key", remove_encryption_key},
    {0},
};

static status apply_one(draft *d, const json_t *update, error *err) {
    const char *name;
    TRY_IN(doc_need_text(update, "action", &name, err), err, "update");
    const update_action *const tables[] = {snapshot_actions, table_actions, layout_actions};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const update_action *action = tables[i]; action->name; action++) {
            if (!text_equal(action->name, name))
                continue;
            TRY_IN(action->apply(d, update, err), err, "%s", name);
            return OK;
        }
    }
    return fail(err, ST_INVALID, "\"%s\" is not an update that a table can have", name);
}

static json_t *blank_head(const char *location) {
    json_t *head = json_object();
    doc_set_int(head, "format-version", DEFAULT_FORMAT_VERSION);
    doc_set_text(head, "table-uuid", uuid_random().text);
    doc_set_text(head, "location", location);
    doc_set_int(head, "last-column-id", 0);
    doc_set_int(head, "last-partition-id", FIRST_PARTITION_FIELD_ID - 1);
    doc_set_object(head, "properties");
    doc_set_object(head, "refs");
    doc_set_array(head, "statistics");
    doc_set_array(head, "partition-statistics");
    return head;
}

static json_t *copy_head(const table_metadata *base) {
    json_t *head = json_object();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)base->head, key, value)
        doc_set(head, key, json_copy(value));
    doc_set(head, "properties", json_copy((json_t *)base->properties));
    doc_set_int(head, "last-partition-id", base->last_partition_id);
    return head;
}

// A new table is unpartitioned and unsorted unless its updates say otherwise.
static status complete_new_table(draft *d, error *err) {
    if (!doc_get(d->head, "current-schema-id"))
        return fail(err, ST_INVALID, "a new table needs add-schema and set-current-schema");
    if (!doc_get(d->head, "partition-specs"))
        doc_set(d->head, "partition-specs", json_pack("[{si s[]}]", "spec-id", 0, "fields"));
    if (!doc_get(d->head, "default-spec-id"))
        doc_set_int(d->head, "default-spec-id", MAX(0, d->last_added[LAYOUT_SPEC]));
    if (!doc_get(d->head, "sort-orders"))
        doc_set(d->head, "sort-orders", json_pack("[{si s[]}]", "order-id", 0, "fields"));
    if (!doc_get(d->head, "default-sort-order-id"))
        doc_set_int(d->head, "default-sort-order-id", MAX(0, d->last_added[LAYOUT_ORDER]));
    return OK;
}

// Sets the members that each format version requires, and removes those that it has dropped.
static void fit_format_version(json_t *head, int64_t version) {
    if (version == 1) {
        json_t *current = array_find_by_id(doc_get(head, "schemas"), "schema-id",
                                           doc_int(head, "current-schema-id", 0));
        json_t *spec = array_find_by_id(doc_get(head, "partition-specs"), "spec-id",
                                        doc_int(head, "default-spec-id", 0));
        doc_set(head, "schema", json_incref(current));
        doc_set(head, "partition-spec", json_incref(doc_get(spec, "fields")));
        return;
    }
    json_object_del(head, "schema");
    json_object_del(head, "partition-spec");
    doc_set_int(head, "last-sequence-number", doc_int(head, "last-sequence-number", 0));
    if (version >= 3)
        doc_set_int(head, "next-row-id", doc_int(head, "next-row-id", 0));
}

static void copy_snapshots(const draft *d, table_metadata *next) {
    next->snapshots.items = ARENA_ARRAY(d->mem, snapshot, d->snapshots.len);
    next->snapshots.cap = d->snapshots.len;
    VEC_EACH (s, &d->snapshots) {
        snapshot *copy = &next->snapshots.items[next->snapshots.len++];
        *copy = *s;
        copy->manifest_list = arena_copy_text(d->mem, s->manifest_list);
        copy->operation = arena_copy_text(d->mem, s->operation);
        copy->json = arena_copy(d->mem, s->json);
    }
}

// The log must have no gaps, or time travel would answer with the wrong snapshot. So whatever
// precedes an expired snapshot goes too.
static void copy_snapshot_log(const draft *d, table_metadata *next) {
    SCOPED(map_release) map live = {0};
    VEC_EACH (s, &next->snapshots)
        set_add(&live, slice_of(&s->id, sizeof s->id));
    VEC_EACH (entry, &d->base->snapshot_log) {
        if (set_has(&live, slice_of(&entry->snapshot_id, sizeof entry->snapshot_id)))
            VEC_PUSH_IN(d->mem, &next->snapshot_log, *entry);
        else
            next->snapshot_log.len = 0;
    }
}

static int64_t last_logged_ms(const table_metadata *m) {
    size_t count = m->snapshot_log.len;
    return count ? m->snapshot_log.items[count - 1].timestamp_ms : 0;
}

static void log_move_of_main(const draft *d, int64_t main_id, int64_t now_ms,
                             table_metadata *next) {
    const snapshot *before = d->base ? d->base->current_snapshot : NULL;
    const snapshot *after = metadata_find_snapshot(next, main_id);
    if (!after || (before && before->id == main_id))
        return;
    bool is_new = !d->base || !metadata_find_snapshot(d->base, main_id);
    int64_t moved_ms = MAX(is_new ? after->timestamp_ms : now_ms, last_logged_ms(next));
    VEC_PUSH_IN(d->mem, &next->snapshot_log, (snapshot_log_entry){moved_ms, main_id});
}

static void extend_metadata_log(update_base base, arena *mem, table_metadata *next) {
    const table_metadata *old = base.metadata;
    int64_t wanted = metadata_property_int(next, "write.metadata.previous-versions-max",
                                           DEFAULT_PREVIOUS_VERSIONS);
    size_t kept = MIN((size_t)MAX(wanted, 1) - 1, old->metadata_log.len);
    for (size_t i = old->metadata_log.len - kept; i < old->metadata_log.len; i++) {
        metadata_log_entry entry = old->metadata_log.items[i];
        entry.location = arena_copy_text(mem, entry.location);
        VEC_PUSH_IN(mem, &next->metadata_log, entry);
    }
    metadata_log_entry newest = {old->last_updated_ms,
                                 arena_copy_text(mem, base.metadata_location)};
    VEC_PUSH_IN(mem, &next->metadata_log, newest);
}

static status finish(draft *d, update_base base, int64_t now_ms, const table_metadata **out,
                     error *err) {
    const json_t *head_of_main = doc_get(doc_get(d->head, "refs"), MAIN_BRANCH);
    int64_t main_id = doc_int(head_of_main, "snapshot-id", NO_SNAPSHOT);
    doc_set_int(d->head, "current-snapshot-id", main_id);
    fit_format_version(d->head, draft_format_version(d));

    table_metadata *next = ARENA_NEW(d->mem, table_metadata);
    next->head = d->head;
    copy_snapshots(d, next);
    if (d->base) {
        copy_snapshot_log(d, next);
        now_ms = MAX(now_ms, d->base->last_updated_ms);
    }
    log_move_of_main(d, main_id, now_ms, next);
    doc_set_int(d->head, "last-updated-ms", MAX(now_ms, last_logged_ms(next)));
    TRY(metadata_index(next, d->mem, err));
    TRY(layout_check(d, next, err));
    if (d->base && base.metadata_location)
        extend_metadata_log(base, d->mem, next);
    *out = next;
    return OK;
}

static status apply_all(draft *d, update_base base, const json_t *updates, int64_t now_ms,
                        const table_metadata **out, error *err) {
    for (size_t i = 0; i < json_array_size(updates); i++)
        TRY(apply_one(d, json_array_get(updates, i), err));
    if (!d->base) {
        TRY(complete_new_table(d, err));
    } else if (!d->snapshots_changed && json_equal(d->head, d->base->head)) {
        *out = d->base;
        return OK;
    }
    return finish(d, base, now_ms, out, err);
}

status metadata_apply(update_base base, const json_t *updates, int64_t now_ms, arena *mem,
                      const table_metadata **out, error *err) {
    draft d = {.base = base.metadata, .mem = mem, .last_added = {-1, -1, -1}};
    d.head = doc_keep(mem, d.base ? copy_head(d.base) : blank_head(base.new_location));
    if (d.base) {
        VEC_EACH (s, &d.base->snapshots)
            VEC_PUSH_IN(&d.scratch, &d.snapshots, *s);
    }
    status result = apply_all(&d, base, updates, now_ms, out, err);
    arena_release(&d.scratch);
    return result;
}
