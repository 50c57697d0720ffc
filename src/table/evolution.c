#include "table/evolution.h"

typedef struct {
    arena *mem;
    int32_t last_field_id;
    bool has_changed;
} evolver;

static void renumber(field *f, int32_t *last_field_id) {
    f->id = ++*last_field_id;
    for (size_t i = 0; f->type.kind != TYPE_VARIANT && i < f->child_count; i++)
        renumber(&f->children[i], last_field_id);
}

// As keys find their columns: exactly, else ignoring case.
static field *find_child(const field *parent, const char *name) {
    field *folded = NULL;
    for (size_t i = 0; i < parent->child_count; i++) {
        field *child = &parent->children[i];
        if (text_equal(child->name, name))
            return child;
        if (!folded && slice_equal_folded(slice_text(child->name), slice_text(name)))
            folded = child;
    }
    return folded;
}

static void add_child(evolver *e, field *parent, field child) {
    field *children = ARENA_ARRAY(e->mem, field, parent->child_count + 1);
    for (size_t i = 0; i < parent->child_count; i++)
        children[i] = parent->children[i];
    child.required = false;
    renumber(&child, &e->last_field_id);
    children[parent->child_count++] = child;
    parent->children = children;
    e->has_changed = true;
}

static bool is_promotion(type_kind from, type_kind to) {
    return (from == TYPE_INT && to == TYPE_LONG) || (from == TYPE_FLOAT && to == TYPE_DOUBLE);
}

// Takes the fields that it adds out of `wanted`, a copy.
static void absorb_field(evolver *e, field *f, const field *wanted) {
    if (is_promotion(f->type.kind, wanted->type.kind)) {
        f->type = wanted->type;
        e->has_changed = true;
    }
    if (f->type.kind != wanted->type.kind)
        return;
    if (f->type.kind == TYPE_LIST || f->type.kind == TYPE_MAP)
        absorb_field(e, &f->children[f->child_count - 1], &wanted->children[f->child_count - 1]);
    for (size_t i = 0; f->type.kind == TYPE_STRUCT && i < wanted->child_count; i++) {
        field *child = find_child(f, wanted->children[i].name);
        if (child)
            absorb_field(e, child, &wanted->children[i]);
        else
            add_child(e, f, wanted->children[i]);
    }
}

status schema_absorb(const schema *base, const schema *wanted, int32_t *last_field_id, arena *mem,
                     const schema **out, error *err) {
    evolver e = {mem, *last_field_id};
    schema *next = schema_copy(base, mem);
    absorb_field(&e, &next->root, &schema_copy(wanted, mem)->root);
    *last_field_id = e.last_field_id;
    *out = e.has_changed ? next : base;
    return e.has_changed ? schema_finish(next, mem, err) : OK;
}

status schema_widen(const schema *base, const text_vec *paths, int32_t *last_field_id, arena *mem,
                    const schema **out, error *err) {
    schema *next = schema_copy(base, mem);
    TRY(schema_finish(next, mem, err));
    VEC_EACH (path, paths) {
        field *f = (field *)schema_find_path(next, *path);
        f->type.kind = TYPE_DOUBLE;
        f->initial_default = NULL;
        if (f->write_default) {
            datum *value = ARENA_NEW(mem, datum);
            *value = (datum){f->write_default->is_null, .real = (double)f->write_default->integer};
            f->write_default = value;
        }
        // Iceberg has no way to give a list or a map another element, so those are swapped whole.
        while (f->parent->type.kind != TYPE_STRUCT)
            f = (field *)f->parent;
        renumber(f, last_field_id);
    }
    *out = next;
    return schema_finish(next, mem, err);
}

static void list_added(const schema *before, const field *parent, arena *mem, text_vec *paths) {
    for (size_t i = 0; parent->type.kind != TYPE_VARIANT && i < parent->child_count; i++) {
        const field *child = &parent->children[i];
        if (schema_find_path(before, child->path))
            list_added(before, child, mem, paths);
        else
            VEC_PUSH_IN(mem, paths, arena_copy_text(mem, child->path));
    }
}

void schema_list_added(const schema *before, const schema *after, arena *mem, text_vec *paths) {
    list_added(before, &after->root, mem, paths);
}
