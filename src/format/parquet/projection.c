#include "format/parquet/projection.h"

#include "base/stored_document.h"
#include "format/parquet/convert.h"

typedef enum { BY_ID, BY_MAPPING, BY_NAME, BY_POSITION } matching;

typedef struct {
    const parquet_read_options *options;
    matching match;
    leaf_plan *plans;
    arena *mem;
} planner;

// From the file's definition level `from` up, the wanted level is `level`.
static void set_levels(leaf_plan *plan, uint8_t from, int level) {
    memset(plan->def_levels + from, level, sizeof plan->def_levels - from);
}

static const datum *constant_for(const planner *p, const field *f) {
    for (size_t i = 0; i < p->options->constant_count; i++)
        if (p->options->constants[i].field_id == f->id)
            return &p->options->constants[i].value;
    return NULL;
}

// What a missing primitive field holds; null if that is null.
static const datum *fill_for(const planner *p, const field *f) {
    const datum *value = constant_for(p, f);
    value = value ? value : f->initial_default;
    return value && !value->is_null && f->type.kind != TYPE_UNKNOWN ? value : NULL;
}

static bool holds_constant(const planner *p, const field *f) {
    if (f->type.kind != TYPE_STRUCT)
        return !type_is_nested(f->type.kind) && constant_for(p, f) && fill_for(p, f);
    for (size_t i = 0; i < f->child_count; i++)
        if (holds_constant(p, &f->children[i]))
            return true;
    return false;
}

// Plans the leaves of a field that the file lacks. `plan` is that of the field above, which is
// there when the file's definition level is `present_level` or more.
static status plan_missing(const planner *p, const field *wanted, leaf_plan plan,
                           uint8_t present_level, error *err) {
    bool has_default = wanted->initial_default && !wanted->initial_default->is_null;
    if (wanted->type.kind == TYPE_STRUCT &&
        (wanted->required || has_default || holds_constant(p, wanted))) {
        for (size_t i = 0; i < wanted->child_count; i++)
            TRY(plan_missing(p, &wanted->children[i], plan, present_level, err));
        return OK;
    }
    const datum *fill = type_is_nested(wanted->type.kind) ? NULL : fill_for(p, wanted);
    if (!fill && wanted->required)
        return fail(err, ST_INVALID, "it lacks the required field %s", wanted->path);
    size_t width = column_width(wanted->type);
    if (fill && type_holds_bytes(wanted->type.kind) && width && fill->bytes.len != width)
        return fail(err, ST_INVALID, "the value to fill %s with has the wrong length",
                    wanted->path);
    set_levels(&plan, present_level, wanted->def_level - !fill);
    plan.fill = fill ? *fill : (datum){.is_null = true};
    for (size_t i = 0; i < wanted->leaf_count; i++)
        p->plans[wanted->first_leaf + i] = plan;
    return OK;
}

// The same, where `above` is the file's field that would have held it.
static status plan_missing_in(const planner *p, const field *wanted, const file_field *above,
                              uint8_t present_level, leaf_plan plan, error *err) {
    plan.source = present_level > 0 ? file_field_first_leaf(above) : NULL;
    plan.max_rep_level = wanted->rep_level;
    return plan_missing(p, wanted, plan, present_level, err);
}

// The entry for a field id, among the name mapping's entries for one struct, list or map.
static const json_t *mapping_entry(const json_t *mapping, int32_t id) {
    for (size_t i = 0; i < json_array_size(mapping); i++)
        if (doc_int(json_array_get(mapping, i), "field-id", INT64_MIN) == id)
            return json_array_get(mapping, i);
    return NULL;
}

static const file_field *find_by_mapping(const file_field *parent, const json_t *entry) {
    const json_t *names = doc_get(entry, "names");
    const file_field *found = NULL;
    for (size_t i = 0; i < json_array_size(names) && !found; i++)
        found = file_field_child(parent, json_string_value(json_array_get(names, i)));
    return found;
}

static const file_field *find_by_name(const file_field *parent, const char *name) {
    const file_field *found = file_field_child(parent, name);
    for (size_t i = 0; i < parent->child_count && !found; i++)
        if (slice_equal_folded(slice_text(parent->children[i].name), slice_text(name)))
            found = &parent->children[i];
    return found;
}

static const file_field *find_child(const planner *p, const file_field *parent, const field *wanted,
                                    const json_t *entry) {
    if (p->match == BY_POSITION || parent->type.kind != TYPE_STRUCT)
        return &parent->children[wanted - wanted->parent->children];
    if (p->match == BY_MAPPING)
        return find_by_mapping(parent, entry);
    if (p->match == BY_NAME)
        return find_by_name(parent, wanted->name);
    for (size_t i = 0; i < parent->child_count; i++)
        if (parent->children[i].has_id && parent->children[i].id == wanted->id)
            return &parent->children[i];
    return NULL;
}

static status mismatch(const planner *p, const field *wanted, const file_field *stored,
                       error *err) {
    return fail(err, ST_INVALID, "its field %s is of type %s, which cannot be read as %s",
                wanted->path, type_name(stored->type, p->mem), type_name(wanted->type, p->mem));
}

static status plan_field(const planner *p, const field *wanted, const file_field *stored,
                         const json_t *mapping, leaf_plan plan, error *err);

static status plan_variant(const planner *p, const field *wanted, const file_field *stored,
                           leaf_plan plan, error *err) {
    const file_field *metadata = file_field_child(stored, "metadata");
    const file_field *value = file_field_child(stored, "value");
    bool is_shredded = file_field_child(stored, "typed_value") != NULL;
    if (!metadata || (!value && !is_shredded))
        return mismatch(p, wanted, stored, err);
    TRY(plan_field(p, &wanted->children[0], metadata, NULL, plan, err));
    if (!is_shredded && value->def_level == stored->def_level)
        return plan_field(p, &wanted->children[1], value, NULL, plan, err);
    p->plans[wanted->first_leaf + 1] = (leaf_plan){.shredded = stored};
    return OK;
}

static status plan_children(const planner *p, const field *wanted, const file_field *stored,
                            const json_t *mapping, leaf_plan plan, error *err) {
    uint8_t present_level = stored->def_level + (stored->type.kind != TYPE_STRUCT);
    for (size_t i = 0; i < wanted->child_count; i++) {
        const field *child = &wanted->children[i];
        const json_t *entry = mapping_entry(mapping, child->id);
        const file_field *found = find_child(p, stored, child, entry);
        field all_null = *child;
        all_null.initial_default = NULL;
        if (!found)
            TRY(plan_missing_in(p, child, stored, present_level, plan, err));
        else if (found->type.kind == TYPE_UNKNOWN || child->type.kind == TYPE_UNKNOWN)
            TRY(plan_missing_in(p, &all_null, stored, present_level, plan, err));
        else
            TRY(plan_field(p, child, found, doc_get(entry, "fields"), plan, err));
    }
    return OK;
}

static status plan_field(const planner *p, const field *wanted, const file_field *stored,
                         const json_t *mapping, leaf_plan plan, error *err) {
    set_levels(&plan, stored->slot_level,
               wanted->required ? LEVEL_FORBIDDEN : wanted->def_level - 1);
    set_levels(&plan, stored->def_level, wanted->def_level);
    type_kind kind = wanted->type.kind;
    if (kind == TYPE_VARIANT && (stored->type.kind == kind || stored->type.kind == TYPE_STRUCT))
        return plan_variant(p, wanted, stored, plan, err);
    if (type_is_nested(kind) && stored->type.kind == kind)
        return plan_children(p, wanted, stored, mapping, plan, err);
    if (!can_read_as(stored, wanted->type))
        return mismatch(p, wanted, stored, err);
    plan.source = stored;
    plan.has_values = true;
    plan.max_rep_level = wanted->rep_level;
    p->plans[wanted->first_leaf] = plan;
    return OK;
}

status plan_projection(const file_schema *stored, const parquet_read_options *options,
                       bool by_position, arena *mem, leaf_plan *plans, error *err) {
    planner p = {options, by_position ? BY_POSITION : BY_ID, plans, mem};
    if (p.match == BY_ID && !stored->has_ids)
        p.match = options->name_mapping ? BY_MAPPING : BY_NAME;
    json_t *mapping = NULL;
    if (p.match == BY_MAPPING) {
        TRY_IN(stored_parse(slice_text(options->name_mapping), mem, &mapping, err), err,
               "the name mapping");
        if (!json_is_array(mapping))
            return fail(err, ST_INVALID, "the name mapping is not an array");
    }
    TRY(plan_children(&p, &options->schema->root, &stored->root, mapping, (leaf_plan){0}, err));
    for (size_t i = 0; i < options->schema->leaf_count; i++)
        plans[i].leaf = options->schema->leaves[i];
    return OK;
}
