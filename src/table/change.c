#include "table/change.h"

#include "format/iceberg/name_mapping.h"

static json_t *without_id(const schema *s, arena *mem) {
    json_t *json = doc_keep(mem, schema_to_json(s));
    json_object_del(json, "schema-id");
    return json;
}

// Catalogs reuse the id of an equal schema, and otherwise count on from the highest.
const schema *change_schema(const table_metadata *m, const commit_request *request, arena *mem) {
    if (!request->new_schema)
        return m->schema;
    const json_t *wanted = without_id(request->new_schema, mem);
    schema *numbered = ARENA_NEW(mem, schema);
    *numbered = *request->new_schema; // Shallow: the fields still belong to the request's.
    numbered->id = 0;
    VEC_EACH (known, &m->schemas) {
        if (json_equal(wanted, without_id(*known, mem)))
            return *known;
        if ((*known)->id >= numbered->id && (*known)->id < INT32_MAX)
            numbered->id = (*known)->id + 1;
    }
    return numbered;
}

static json_t *add_item(json_t *list, const char *kind_key, const char *kind) {
    json_t *item = doc_append_object(list);
    doc_set_text(item, kind_key, kind);
    return item;
}

static json_t *require(json_t *requirements, const char *type) {
    return add_item(requirements, "type", type);
}

static json_t *update(json_t *updates, const char *action) {
    return add_item(updates, "action", action);
}

static void require_unchanged(json_t *requirements, const table_metadata *m) {
    doc_set_text(require(requirements, "assert-table-uuid"), "uuid", m->uuid);
    doc_set_int(require(requirements, "assert-current-schema-id"), "current-schema-id",
                m->schema->id);
    json_t *head = require(requirements, "assert-ref-snapshot-id");
    doc_set_text(head, "ref", MAIN_BRANCH);
    doc_set(head, "snapshot-id",
            m->current_snapshot ? json_integer(m->current_snapshot->id) : json_null());
}

static void update_schema(json_t *requirements, json_t *updates, const table_metadata *m,
                          const schema *next) {
    doc_set_int(require(requirements, "assert-last-assigned-field-id"), "last-assigned-field-id",
                m->last_column_id);
    json_t *addition = update(updates, "add-schema");
    doc_set(addition, "schema", schema_to_json(next));
    doc_set_int(addition, "last-column-id", MAX(m->last_column_id, next->highest_field_id));
    bool is_known = metadata_find_schema(m, next->id) != NULL;
    doc_set_int(update(updates, "set-current-schema"), "schema-id", is_known ? next->id : -1);
}

static void update_properties(json_t *updates, const json_t *properties) {
    json_t *set = NULL;
    json_t *removed = NULL;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)properties, key, value) {
        if (json_is_null(value)) {
            if (!removed)
                removed = doc_set_array(update(updates, "remove-properties"), "removals");
            doc_append(removed, json_string(key));
        } else {
            if (!set)
                set = doc_set_object(update(updates, "set-properties"), "updates");
            doc_set(set, key, json_copy(value));
        }
    }
}

// A mapping that cannot be read is left as it is: no schema could make it worse.
static void update_name_mapping(json_t *updates, const table_metadata *m, const schema *next,
                                arena *mem) {
    const char *mapping = metadata_property(m, NAME_MAPPING_PROPERTY);
    error ignored;
    if (!mapping || failed(name_mapping_extend(mapping, next, mem, &mapping, &ignored)))
        return;
    json_t *set = doc_set_object(update(updates, "set-properties"), "updates");
    doc_set_text(set, NAME_MAPPING_PROPERTY, mapping);
}

// The branch keeps its retention settings.
static void update_main(json_t *updates, const table_metadata *m, int64_t snapshot_id) {
    const snapshot_ref *before = metadata_find_ref(m, MAIN_BRANCH);
    snapshot_ref after = before ? *before : (snapshot_ref){.name = MAIN_BRANCH};
    after.snapshot_id = snapshot_id;
    json_t *move = snapshot_ref_to_json(&after);
    doc_set_text(move, "action", "set-snapshot-ref");
    doc_set_text(move, "ref-name", MAIN_BRANCH);
    doc_append(updates, move);
}

table_change change_build(const table_metadata *m, const commit_request *request,
                          const schema *next, const snapshot *added, const json_t *summary,
                          arena *mem) {
    json_t *requirements = doc_keep(mem, json_array());
    json_t *updates = doc_keep(mem, json_array());
    require_unchanged(requirements, m);
    if (next != m->schema) {
        update_schema(requirements, updates, m, next);
        update_name_mapping(updates, m, next, mem);
    }
    doc_set(update(updates, "add-snapshot"), "snapshot", snapshot_to_json(added, summary));
    update_main(updates, m, added->id);
    update_properties(updates, request->properties);
    return (table_change){requirements, updates};
}
