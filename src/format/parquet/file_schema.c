#include "format/parquet/file_schema.h"

#include "base/map.h"
#include "format/parquet/convert.h"

typedef struct {
    const schema_element *next;
    size_t unclaimed; // Elements that no group has yet named as its children.
    size_t column_count;
    bool has_ids;
    arena *mem;
} builder;

// Where a field sits: the levels of what is above it.
typedef struct {
    uint8_t def_level;
    uint8_t rep_level;
    int depth;
} place;

static status build_field(builder *b, place at, file_field *out, error *err);

static status claim_children(builder *b, const schema_element *group, place at, error *err) {
    if ((size_t)group->child_count > b->unclaimed || (group->child_count == 0 && at.depth > 0))
        return fail(err, ST_CORRUPT, "its schema is malformed at \"%s\"", group->name);
    if (at.depth >= FILE_MAX_DEPTH)
        return fail(err, ST_LIMIT, "its schema nests more than %d deep", FILE_MAX_DEPTH);
    b->unclaimed -= (size_t)group->child_count;
    return OK;
}

static status build_children(builder *b, const schema_element *group, place at, file_field *out,
                             error *err) {
    TRY(claim_children(b, group, at, err));
    out->child_count = (size_t)group->child_count;
    out->children = ARENA_ARRAY(b->mem, file_field, out->child_count);
    at.depth++;
    for (size_t i = 0; i < out->child_count; i++)
        TRY(build_field(b, at, &out->children[i], err));
    return OK;
}

static file_field start_field(builder *b, const schema_element *e, place at) {
    b->has_ids |= e->has_id;
    return (file_field){.name = e->name,
                        .has_id = e->has_id,
                        .id = e->id,
                        .slot_level = at.def_level,
                        .def_level = at.def_level + (e->repetition == REPETITION_OPTIONAL),
                        .rep_level = at.rep_level,
                        .first_column = b->column_count};
}

static place inside_repetition(place at) {
    return (place){at.def_level + 1, at.rep_level + 1, at.depth + 1};
}

static status build_value(builder *b, const schema_element *e, place at, file_field *out,
                          error *err);

// Makes `list` a list whose elements are the repeated node itself. `at` is above that node.
static status build_bare_list(builder *b, const schema_element *repeated, place at,
                              file_field *list, error *err) {
    list->type.kind = TYPE_LIST;
    list->child_count = 1;
    list->children = ARENA_NEW(b->mem, file_field);
    return build_value(b, repeated, inside_repetition(at), list->children, err);
}

// Whether a list's repeated node is just a wrapper around the element, as it is today.
static bool wraps_element(const builder *b, const schema_element *list,
                          const schema_element *repeated) {
    if (repeated->child_count != 1 || b->unclaimed == 0 || text_equal(repeated->name, "array"))
        return false;
    slice name = slice_text(repeated->name);
    bool is_tuple = slice_skip_prefix(&name, slice_text(list->name)) && slice_is(name, "_tuple");
    return !is_tuple && b->next->repetition != REPETITION_REPEATED;
}

static status build_collection(builder *b, const schema_element *e, place at, file_field *out,
                               error *err) {
    TRY(claim_children(b, e, at, err));
    const schema_element *repeated = b->next++;
    if (e->child_count != 1 || repeated->repetition != REPETITION_REPEATED ||
        (e->logical == LOGICAL_MAP && repeated->child_count > 2))
        return fail(err, ST_CORRUPT, "the list or map \"%s\" is malformed", e->name);
    if (e->logical == LOGICAL_LIST && !wraps_element(b, e, repeated))
        return build_bare_list(b, repeated, at, out, err);
    // A map with keys alone reads as a list of them.
    out->type.kind = repeated->child_count == 2 ? TYPE_MAP : TYPE_LIST;
    return build_children(b, repeated, inside_repetition(at), out, err);
}

// Builds the field that `e` describes, whether or not it repeats.
static status build_value(builder *b, const schema_element *e, place at, file_field *out,
                          error *err) {
    *out = start_field(b, e, at);
    at.def_level = out->def_level;
    if (e->is_leaf) {
        out->element = e;
        b->column_count++;
        TRY(natural_type(e, &out->type, err));
    } else if (e->logical == LOGICAL_LIST || e->logical == LOGICAL_MAP) {
        TRY(build_collection(b, e, at, out, err));
    } else {
        out->type.kind = e->logical == LOGICAL_VARIANT ? TYPE_VARIANT : TYPE_STRUCT;
        TRY(build_children(b, e, at, out, err));
    }
    out->column_count = b->column_count - out->first_column;
    return OK;
}

static status build_field(builder *b, place at, file_field *out, error *err) {
    const schema_element *e = b->next++;
    if (e->repetition != REPETITION_REPEATED)
        return build_value(b, e, at, out, err);
    *out = start_field(b, e, at);
    TRY(build_bare_list(b, e, at, out, err));
    out->column_count = b->column_count - out->first_column;
    return OK;
}

status file_schema_build(const parquet_footer *footer, arena *mem, file_schema *out, error *err) {
    builder b = {.next = footer->elements + 1, .unclaimed = footer->element_count - 1, .mem = mem};
    out->root = (file_field){.name = "", .type.kind = TYPE_STRUCT};
    TRY(build_children(&b, footer->elements, (place){0}, &out->root, err));
    if (b.unclaimed > 0)
        return fail(err, ST_CORRUPT, "its schema has fields that belong to no group");
    out->root.column_count = b.column_count;
    out->has_ids = b.has_ids;
    return OK;
}

// Returns whether every field below has an id of its own.
static bool copy_children(const file_field *from, field *to, map *ids, arena *mem) {
    if (from->type.kind == TYPE_VARIANT)
        return true;
    bool has_ids = true;
    to->child_count = from->child_count;
    to->children = ARENA_ARRAY(mem, field, from->child_count);
    for (size_t i = 0; i < from->child_count; i++) {
        const file_field *source = &from->children[i];
        field *child = &to->children[i];
        *child = (field){.id = source->id, .name = source->name, .type = source->type};
        child->required = source->def_level == source->slot_level;
        if (from->type.kind == TYPE_LIST)
            child->name = "element";
        if (from->type.kind == TYPE_MAP) {
            child->name = i == 0 ? "key" : "value";
            child->required |= i == 0;
        }
        child->required &= child->type.kind != TYPE_UNKNOWN;
        has_ids &= source->has_id && set_add(ids, slice_of(&source->id, sizeof source->id));
        has_ids &= copy_children(source, child, ids, mem);
    }
    return has_ids;
}

status file_schema_to_iceberg(const file_schema *from, arena *mem, const schema **out, error *err) {
    schema *s = ARENA_NEW(mem, schema);
    SCOPED(map_release) map ids = {0};
    if (!copy_children(&from->root, &s->root, &ids, mem))
        schema_assign_ids(s);
    *out = s;
    return schema_finish(s, mem, err);
}

const file_field *file_field_child(const file_field *parent, const char *name) {
    for (size_t i = 0; i < parent->child_count; i++)
        if (text_equal(parent->children[i].name, name))
            return &parent->children[i];
    return NULL;
}

const file_field *file_field_first_leaf(const file_field *f) {
    while (f->child_count > 0)
        f = f->children;
    return f;
}
