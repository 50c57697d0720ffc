#include "format/column/schema.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/vec.h"

typedef struct {
    arena *mem;
    VEC(const field *) leaves;
    map ids;
    int32_t highest_id;
} finisher;

static const char *label_of(const field *f) {
    return f->parent ? f->path : "the schema";
}

static void add_variant_children(field *f, arena *mem) {
    f->child_count = 2;
    f->children = ARENA_ARRAY(mem, field, 2);
    f->children[0] = (field){.name = "metadata", .type.kind = TYPE_BINARY, .required = true};
    f->children[1] = (field){.name = "value", .type.kind = TYPE_BINARY, .required = true};
}

static status check_names(const field *f, error *err) {
    SCOPED(map_release) map names = {0};
    for (size_t i = 0; i < f->child_count; i++) {
        const char *name = f->children[i].name;
        if (!name)
            return fail(err, ST_INVALID, "a field of %s has no name", label_of(f));
        if (!set_add(&names, slice_text(name)))
            return fail(err, ST_INVALID, "%s has two fields named \"%s\"", label_of(f), name);
    }
    return OK;
}

static status check_shape(const field *f, error *err) {
    if (f->type.kind == TYPE_LIST && f->child_count != 1)
        return fail(err, ST_INVALID, "the list %s must have one element", f->path);
    if (f->type.kind == TYPE_MAP && (f->child_count != 2 || !f->children[0].required))
        return fail(err, ST_INVALID, "the map %s must have a required key and a value", f->path);
    if (f->type.kind == TYPE_UNKNOWN && f->required)
        return fail(err, ST_INVALID, "%s has the type unknown, so it must be optional", f->path);
    if (!type_is_nested(f->type.kind) && f->child_count > 0)
        return fail(err, ST_INVALID, "%s has a primitive type, so it cannot have fields", f->path);
    return check_names(f, err);
}

static status claim_id(finisher *state, const field *f, error *err) {
    const field *other = map_put(&state->ids, slice_of(&f->id, sizeof f->id), (void *)f);
    if (other)
        return fail(err, ST_INVALID, "%s and %s have the same id, %d", other->path, f->path, f->id);
    state->highest_id = MAX(state->highest_id, f->id);
    return OK;
}

static void place_under(field *child, const field *parent, arena *mem) {
    bool repeats = parent->type.kind == TYPE_LIST || parent->type.kind == TYPE_MAP;
    child->parent = parent;
    child->path =
        parent->parent ? arena_format(mem, "%s.%s", parent->path, child->name) : child->name;
    child->def_level = (uint8_t)(parent->def_level + repeats + !child->required);
    child->rep_level = (uint8_t)(parent->rep_level + repeats);
}

static status finish_field(finisher *state, field *f, int depth, error *err) {
    if (f->type.kind == TYPE_VARIANT)
        add_variant_children(f, state->mem);
    TRY(check_shape(f, err));
    if (type_is_nested(f->type.kind) && f->type.kind != TYPE_VARIANT && depth > SCHEMA_MAX_DEPTH)
        return fail(err, ST_LIMIT, "the schema nests more than %d deep, at %s", SCHEMA_MAX_DEPTH,
                    f->path);
    f->first_leaf = state->leaves.len;
    if (!type_is_nested(f->type.kind)) {
        if (state->leaves.len == SCHEMA_MAX_LEAVES)
            return fail(err, ST_LIMIT, "the schema has more than %d leaf columns",
                        SCHEMA_MAX_LEAVES);
        VEC_PUSH_IN(state->mem, &state->leaves, f);
    }
    for (size_t i = 0; i < f->child_count; i++) {
        field *child = &f->children[i];
        place_under(child, f, state->mem);
        if (f->type.kind != TYPE_VARIANT)
            TRY(claim_id(state, child, err));
        TRY(finish_field(state, child, depth + 1, err));
    }
    f->leaf_count = state->leaves.len - f->first_leaf;
    return OK;
}

status schema_finish(schema *s, arena *mem, error *err) {
    s->root = (field){.name = s->root.name,
                      .type.kind = TYPE_STRUCT,
                      .required = true,
                      .children = s->root.children,
                      .child_count = s->root.child_count,
                      .path = ""};
    finisher state = {.mem = mem};
    status result = finish_field(&state, &s->root, 0, err);
    map_release(&state.ids);
    s->leaves = state.leaves.items;
    s->leaf_count = state.leaves.len;
    s->highest_field_id = state.highest_id;
    return result;
}

static status claim_paths(map *taken, const field *parent, error *err) {
    for (size_t i = 0; i < parent->child_count && parent->type.kind != TYPE_VARIANT; i++) {
        const field *child = &parent->children[i];
        if (!set_add(taken, slice_text(child->path)))
            return fail(err, ST_INVALID,
                        "two fields have the full name \"%s\"; rename the one that has a period in "
                        "its own name",
                        child->path);
        TRY(claim_paths(taken, child, err));
    }
    return OK;
}

status schema_check_paths(const schema *s, error *err) {
    SCOPED(map_release) map taken = {0};
    return claim_paths(&taken, &s->root, err);
}

static void assign_ids_under(field *parent, int32_t *last_id) {
    if (parent->type.kind == TYPE_VARIANT)
        return;
    for (size_t i = 0; i < parent->child_count; i++)
        parent->children[i].id = ++*last_id;
    for (size_t i = 0; i < parent->child_count; i++)
        assign_ids_under(&parent->children[i], last_id);
}

void schema_assign_ids(schema *s) {
    int32_t last_id = 0;
    assign_ids_under(&s->root, &last_id);
}

// By path if there is one, else by id.
static const field *find_under(const field *parent, int32_t id, const char *path) {
    if (parent->type.kind == TYPE_VARIANT)
        return NULL;
    for (size_t i = 0; i < parent->child_count; i++) {
        const field *child = &parent->children[i];
        if (path ? text_equal(child->path, path) : child->id == id)
            return child;
    }
    for (size_t i = 0; i < parent->child_count; i++) {
        const field *found = find_under(&parent->children[i], id, path);
        if (found)
            return found;
    }
    return NULL;
}

const field *schema_find_id(const schema *s, int32_t id) {
    return find_under(&s->root, id, NULL);
}

const field *schema_find_path(const schema *s, const char *path) {
    return path ? find_under(&s->root, 0, path) : NULL;
}

static const datum *copy_default(type_kind kind, const datum *value, arena *mem) {
    if (!value)
        return NULL;
    datum *copy = ARENA_NEW(mem, datum);
    *copy = datum_copy(kind, *value, mem);
    return copy;
}

static field copy_field(const field *from, arena *mem) {
    field copy = {
        .id = from->id,
        .name = arena_copy_text(mem, from->name),
        .type = from->type,
        .required = from->required,
        .doc = arena_copy_text(mem, from->doc),
        .initial_default = copy_default(from->type.kind, from->initial_default, mem),
        .write_default = copy_default(from->type.kind, from->write_default, mem),
        .children = from->child_count ? ARENA_ARRAY(mem, field, from->child_count) : NULL,
        .child_count = from->child_count,
    };
    copy.type.crs = arena_copy_text(mem, from->type.crs);
    copy.type.algorithm = arena_copy_text(mem, from->type.algorithm);
    for (size_t i = 0; i < from->child_count; i++)
        copy.children[i] = copy_field(&from->children[i], mem);
    return copy;
}

schema *schema_copy(const schema *from, arena *mem) {
    schema *copy = ARENA_NEW(mem, schema);
    int32_t *identifiers = ARENA_ARRAY(mem, int32_t, from->identifier_count);
    for (size_t i = 0; i < from->identifier_count; i++)
        identifiers[i] = from->identifier_ids[i];
    copy->id = from->id;
    copy->root = copy_field(&from->root, mem);
    copy->identifier_ids = identifiers;
    copy->identifier_count = from->identifier_count;
    return copy;
}

static bool is_listed(int32_t id, const int32_t *ids, size_t id_count) {
    for (size_t i = 0; i < id_count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

// Drops from structs the fields that hold nothing listed. Returns whether anything in `f` is.
static bool prune_children(field *f, const int32_t *ids, size_t id_count) {
    if (f->type.kind == TYPE_VARIANT)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < f->child_count; i++) {
        field *child = &f->children[i];
        if (!is_listed(child->id, ids, id_count) && !prune_children(child, ids, id_count))
            continue;
        if (f->type.kind == TYPE_STRUCT)
            f->children[kept] = *child;
        kept++;
    }
    // The other half of a map stays whole.
    if (f->type.kind == TYPE_STRUCT && kept > 0)
        f->child_count = kept;
    return kept > 0;
}

status schema_select(const schema *from, const int32_t *ids, size_t id_count, arena *mem,
                     const schema **out, error *err) {
    for (size_t i = 0; i < id_count; i++)
        if (!schema_find_id(from, ids[i]))
            return fail(err, ST_NOT_FOUND, "the schema has no field with id %d", ids[i]);
    schema *selected = schema_copy(from, mem);
    selected->identifier_count = 0;
    if (!prune_children(&selected->root, ids, id_count))
        selected->root.child_count = 0;
    TRY(schema_finish(selected, mem, err));
    *out = selected;
    return OK;
}
