// The updates that change schemas, partition specs and sort orders.
#include "format/iceberg/draft.h"

#include <inttypes.h>

static const struct layout_keys {
    const char *what;
    const char *list;
    const char *id;
    const char *in_force;
} layouts[LAYOUT_COUNT] = {
    [LAYOUT_SCHEMA] = {"schema", "schemas", "schema-id", "current-schema-id"},
    [LAYOUT_SPEC] = {"partition spec", "partition-specs", "spec-id", "default-spec-id"},
    [LAYOUT_ORDER] = {"sort order", "sort-orders", "order-id", "default-sort-order-id"},
};

// Other writers leave an empty list of identifiers in, or out.
static bool same_list(const json_t *a, const json_t *b, const char *key) {
    const json_t *left = doc_get(a, key);
    const json_t *right = doc_get(b, key);
    return json_array_size(left) + json_array_size(right) == 0 || json_equal(left, right);
}

// Takes the reference to `item`. It keeps the id of an equal one, or else gets `new_id`.
static void add_or_reuse(draft *d, layout_kind kind, json_t *item, int64_t new_id) {
    json_t *list = draft_array(d, layouts[kind].list);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *other = json_array_get(list, i);
        if (same_list(item, other, "fields") && same_list(item, other, "identifier-field-ids")) {
            d->last_added[kind] = doc_int(other, layouts[kind].id, 0);
            json_decref(item);
            return;
        }
    }
    d->last_added[kind] = new_id;
    doc_set_int(item, layouts[kind].id, new_id);
    doc_append(list, item);
}

static int64_t next_id(draft *d, layout_kind kind) {
    return array_highest_id(draft_array(d, layouts[kind].list), layouts[kind].id) + 1;
}

static void raise_to(json_t *head, const char *key, int64_t at_least) {
    doc_set_int(head, key, MAX(doc_int(head, key, 0), at_least));
}

// A copy of an update's member, without the id that the catalog is about to assign.
static status unnumbered(draft *d, const json_t *update, const char *key, layout_kind kind,
                         json_t **out, error *err) {
    json_t *given;
    TRY(doc_need_object(update, key, &given, err));
    *out = doc_keep(&d->scratch, json_copy(given));
    json_object_del(*out, layouts[kind].id);
    return OK;
}

static status add_schema(draft *d, const json_t *update, error *err) {
    json_t *given;
    const schema *added;
    int32_t last_column_id = 0;
    TRY(unnumbered(d, update, "schema", LAYOUT_SCHEMA, &given, err));
    TRY(schema_from_json(given, &d->scratch, &added, err));
    TRY(optional_id(update, "last-column-id", &last_column_id, err));
    raise_to(d->head, "last-column-id", MAX(last_column_id, added->highest_field_id));
    add_or_reuse(d, LAYOUT_SCHEMA, schema_to_json(added), next_id(d, LAYOUT_SCHEMA));
    return OK;
}

static int64_t earlier_field_id(draft *d, const json_t *wanted) {
    const json_t *specs = draft_array(d, "partition-specs");
    for (size_t s = 0; s < json_array_size(specs); s++) {
        const json_t *fields = doc_get(json_array_get(specs, s), "fields");
        for (size_t i = 0; i < json_array_size(fields); i++) {
            const json_t *other = json_array_get(fields, i);
            if (json_equal(doc_get(other, "source-id"), doc_get(wanted, "source-id")) &&
                json_equal(doc_get(other, "transform"), doc_get(wanted, "transform")))
                return doc_int(other, "field-id", -1);
        }
    }
    return -1;
}

static status add_spec(draft *d, const json_t *update, error *err) {
    json_t *given;
    partition_spec spec;
    TRY(unnumbered(d, update, "spec", LAYOUT_SPEC, &given, err));
    TRY(partition_spec_from_json(given, &d->scratch, &spec, err));
    json_t *added = partition_spec_to_json(&spec);
    for (size_t i = 0; i < spec.field_count; i++) {
        json_t *item = json_array_get(doc_get(added, "fields"), i);
        bool has_id = doc_get(json_array_get(doc_get(given, "fields"), i), "field-id") != NULL;
        if (!has_id && draft_format_version(d) > 1) {
            int64_t earlier = earlier_field_id(d, item);
            int64_t fresh = doc_int(d->head, "last-partition-id", 0) + 1;
            doc_set_int(item, "field-id", earlier >= 0 ? earlier : fresh);
        }
        raise_to(d->head, "last-partition-id", doc_int(item, "field-id", 0));
    }
    add_or_reuse(d, LAYOUT_SPEC, added, next_id(d, LAYOUT_SPEC));
    return OK;
}

static status add_sort_order(draft *d, const json_t *update, error *err) {
    json_t *given;
    sort_order order;
    TRY(unnumbered(d, update, "sort-order", LAYOUT_ORDER, &given, err));
    TRY(sort_order_from_json(given, &d->scratch, &order, err));
    int64_t id = order.field_count == 0 ? 0 : MAX(1, next_id(d, LAYOUT_ORDER));
    add_or_reuse(d, LAYOUT_ORDER, sort_order_to_json(&order), id);
    return OK;
}

static status put_in_force(draft *d, layout_kind kind, const json_t *update, const char *key,
                           error *err) {
    const struct layout_keys *keys = &layouts[kind];
    int64_t id;
    TRY(doc_need_int(update, key, &id, err));
    if (id == -1 && d->last_added[kind] < 0)
        return fail(err, ST_INVALID, "-1 means the last %s added, and none was", keys->what);
    if (id == -1)
        id = d->last_added[kind];
    if (!array_find_by_id(draft_array(d, keys->list), keys->id, id))
        return fail(err, ST_INVALID, "the table has no %s with the id %" PRId64, keys->what, id);
    doc_set_int(d->head, keys->in_force, id);
    return OK;
}

static status set_current_schema(draft *d, const json_t *update, error *err) {
    return put_in_force(d, LAYOUT_SCHEMA, update, "schema-id", err);
}

static status set_default_spec(draft *d, const json_t *update, error *err) {
    return put_in_force(d, LAYOUT_SPEC, update, "spec-id", err);
}

static status set_default_sort_order(draft *d, const json_t *update, error *err) {
    return put_in_force(d, LAYOUT_ORDER, update, "sort-order-id", err);
}

static status remove_layouts(draft *d, layout_kind kind, const json_t *update, const char *key,
                             error *err) {
    const struct layout_keys *keys = &layouts[kind];
    json_t *ids;
    TRY(doc_need_array(update, key, &ids, err));
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const json_t *id = json_array_get(ids, i);
        if (!json_is_integer(id))
            return fail(err, ST_INVALID, "\"%s\" must hold whole numbers", key);
        if (json_equal(id, doc_get(d->head, keys->in_force)))
            return fail(err, ST_INVALID, "the %s that is in force cannot be removed", keys->what);
        array_remove_by_id(draft_array(d, keys->list), keys->id, json_integer_value(id));
    }
    return OK;
}

static status remove_schemas(draft *d, const json_t *update, error *err) {
    return remove_layouts(d, LAYOUT_SCHEMA, update, "schema-ids", err);
}

static status remove_specs(draft *d, const json_t *update, error *err) {
    return remove_layouts(d, LAYOUT_SPEC, update, "spec-ids", err);
}

const update_action layout_actions[] = {
    {"add-schema", add_schema},
    {"set-current-schema", set_current_schema},
    {"remove-schemas", remove_schemas},
    {"add-spec", add_spec},
    {"set-default-spec", set_default_spec},
    {"remove-partition-specs", remove_specs},
    {"add-sort-order", add_sort_order},
    {"set-default-sort-order", set_default_sort_order},
    {0},
};

static bool type_needs_v3(type_kind kind) {
    return type_is_in_nanoseconds(kind) || kind == TYPE_GEOMETRY || kind == TYPE_GEOGRAPHY ||
           kind == TYPE_UNKNOWN || kind == TYPE_VARIANT;
}

static status check_fits_v2(const field *f, arena *mem, error *err) {
    if (type_needs_v3(f->type.kind))
        return fail(err, ST_INVALID, "column %s has the type %s, which needs format version 3",
                    f->path, type_name(f->type, mem));
    if (f->initial_default)
        return fail(err, ST_INVALID, "column %s has a default, which needs format version 3",
                    f->path);
    for (size_t i = 0; i < f->child_count; i++)
        TRY(check_fits_v2(&f->children[i], mem, err));
    return OK;
}

static bool layout_changed(const draft *d) {
    for (layout_kind kind = 0; kind < LAYOUT_COUNT; kind++) {
        const char *key = layouts[kind].in_force;
        if (!d->base || d->last_added[kind] >= 0 ||
            !json_equal(doc_get(d->head, key), doc_get(d->base->head, key)))
            return true;
    }
    return false;
}

status layout_check(const draft *d, const table_metadata *next, error *err) {
    if (!layout_changed(d))
        return OK;
    VEC_EACH (s, &next->schemas) {
        bool is_new = !d->base || !metadata_find_schema(d->base, (*s)->id);
        if (is_new)
            TRY(schema_check_paths(*s, err));
        if (is_new && next->format_version < 3)
            TRY(check_fits_v2(&(*s)->root, d->mem, err));
    }
    TRY(partition_spec_check(next->spec, next->schema, err));
    return sort_order_check(next->order, next->schema, err);
}
