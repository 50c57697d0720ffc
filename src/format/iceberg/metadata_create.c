// A new table is the updates that define it, applied to nothing.
#include "format/iceberg/members.h"
#include "format/iceberg/metadata_update.h"

// The same tree under the ids that the client chose, and under the table's own.
typedef struct {
    const schema *given;
    schema *fresh;
} renumbering;

static const field *counterpart(const field *given, const field *fresh_root) {
    if (!given->parent)
        return fresh_root;
    return &counterpart(given->parent, fresh_root)->children[given - given->parent->children];
}

static status renumber(const renumbering *r, int32_t *id, error *err) {
    const field *given = schema_find_id(r->given, *id);
    if (!given)
        return fail(err, ST_INVALID, "the schema has no column with the id %d", *id);
    *id = counterpart(given, &r->fresh->root)->id;
    return OK;
}

static status fresh_schema(const json_t *from, arena *mem, renumbering *r, error *err) {
    TRY_IN(schema_from_json(from, mem, &r->given, err), err, "schema");
    r->fresh = schema_copy(r->given, mem);
    schema_assign_ids(r->fresh);
    int32_t *ids = ARENA_ARRAY(mem, int32_t, r->given->identifier_count);
    for (size_t i = 0; i < r->given->identifier_count; i++) {
        ids[i] = r->given->identifier_ids[i];
        TRY(renumber(r, &ids[i], err));
    }
    r->fresh->identifier_ids = ids;
    return schema_finish(r->fresh, mem, err);
}

static status fresh_spec(const json_t *from, const renumbering *r, arena *mem, partition_spec *out,
                         error *err) {
    TRY(partition_spec_from_json(from, mem, out, err));
    partition_field *fields = ARENA_ARRAY(mem, partition_field, out->field_count);
    for (size_t i = 0; i < out->field_count; i++) {
        fields[i] = out->fields[i];
        fields[i].field_id = FIRST_PARTITION_FIELD_ID + (int32_t)i;
        TRY_IN(renumber(r, &fields[i].source_id, err), err, "partition field %s", fields[i].name);
    }
    out->fields = fields;
    return OK;
}

static status fresh_order(const json_t *from, const renumbering *r, arena *mem, sort_order *out,
                          error *err) {
    TRY(sort_order_from_json(from, mem, out, err));
    sort_field *fields = ARENA_ARRAY(mem, sort_field, out->field_count);
    for (size_t i = 0; i < out->field_count; i++) {
        fields[i] = out->fields[i];
        TRY_IN(renumber(r, &fields[i].source_id, err), err, "sort field %zu", i + 1);
    }
    out->fields = fields;
    return OK;
}

static void add_update(json_t *updates, const char *action, const char *key, json_t *value) {
    doc_append(updates, json_pack("{ss so}", "action", action, key, value));
}

status metadata_create(const json_t *request, const char *location, int64_t now_ms, arena *mem,
                       const table_metadata **out, error *err) {
    SCOPED(arena_release) arena scratch = {0};
    renumbering r;
    partition_spec spec = {0};
    sort_order order = {0};
    json_t *given_properties = NULL;
    TRY(fresh_schema(doc_get(request, "schema"), &scratch, &r, err));
    if (doc_get(request, "partition-spec"))
        TRY(fresh_spec(doc_get(request, "partition-spec"), &r, &scratch, &spec, err));
    if (doc_get(request, "write-order"))
        TRY(fresh_order(doc_get(request, "write-order"), &r, &scratch, &order, err));
    TRY(optional_strings(request, "properties", &given_properties, err));

    json_t *properties = json_pack("{ss}", "write.parquet.compression-codec", "zstd");
    json_object_update(properties, given_properties);
    json_t *updates = doc_keep(&scratch, json_array());
    add_update(updates, "set-properties", "updates", properties);
    add_update(updates, "add-schema", "schema", schema_to_json(r.fresh));
    add_update(updates, "set-current-schema", "schema-id", json_integer(-1));
    add_update(updates, "add-spec", "spec", partition_spec_to_json(&spec));
    add_update(updates, "add-sort-order", "sort-order", sort_order_to_json(&order));
    return metadata_apply((update_base){.new_location = location}, updates, now_ms, mem, out, err);
}
