/* tree.c: builds the nodes for a plan. */
#include "format/json/shred/keys.h"

#include "base/memory.h"

typedef struct {
    tree *tree;
    const struct shred_plan *plan;
} builder;

static void forget_guesses(node *n) {
    n->after.length = GUESS_BYTES + 1;
    n->first.length = GUESS_BYTES + 1;
}

node *tree_add_node(tree *t) {
    node *n = ARENA_NEW(&t->mem, node);
    forget_guesses(n);
    return n;
}

static scope *add_scope(tree *t) {
    scope *s = ARENA_NEW(&t->mem, scope);
    VEC_PUSH_IN(&t->mem, &t->scopes, s);
    return s;
}

static reading choose_reading(const node *n) {
    switch (n->field->type.kind) {
    case TYPE_STRING:
        if (n->rule.json_text)
            return READ_CAREFULLY;
        return n->rule.allowed.len ? READ_ENUM : READ_STRING;
    case TYPE_LONG:
        return READ_LONG;
    case TYPE_INT:
        return READ_INT;
    case TYPE_DOUBLE:
        return READ_DOUBLE;
    case TYPE_DECIMAL:
        return READ_DECIMAL;
    case TYPE_BOOLEAN:
        return READ_BOOLEAN;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return READ_TIMESTAMP;
    case TYPE_STRUCT:
        return READ_STRUCT;
    case TYPE_LIST:
        return READ_LIST;
    case TYPE_MAP:
        return n->field->children[0].type.kind == TYPE_STRING ? READ_MAP : READ_CAREFULLY;
    default:
        return READ_CAREFULLY;
    }
}

static void index_members(tree *t, node *parent) {
    keys_init(parent);
    for (size_t i = 0; i < parent->child_count; i++) {
        node *child = &parent->children[i];
        if (parent == &t->root && child->rule.inferred && !child->needs_filling &&
            child->field->type.kind == TYPE_STRING &&
            text_equal(child->field->name, EXTRA_COLUMN)) {
            t->extra = child;
            continue;
        }
        if (child->needs_filling)
            VEC_PUSH_IN(&t->mem, &parent->to_fill, child);
        keys_add_member(parent, child);
    }
}

static void build_node(const builder *b, node *n, const field *f, scope *outer, unsigned depth) {
    tree *t = b->tree;
    const field_rule *rule = map_get(&b->plan->rules, slice_text(f->path));
    *n = (node){.field = f, .def_level = f->def_level, .depth = depth, .outer = outer};
    forget_guesses(n);
    if (rule)
        n->rule = *rule;
    if (!b->plan->strict_aws || !n->rule.key)
        n->rule.key = f->name;
    VEC_EACH (value, &n->rule.allowed)
        set_add(&n->allowed, *value);
    n->is_exact = b->plan->strict_aws || (n->rule.inferred && f->type.kind != TYPE_STRING);
    n->reading = choose_reading(n);
    n->minute_text[0] = load_le64("1970-01-");
    n->minute_text[1] = load_le64("01T00:00");

    size_t scope_count = t->scopes.len;
    if (!type_is_nested(f->type.kind)) {
        n->is_nullable_leaf = !f->required;
        n->is_null_if_absent = !f->required && !f->write_default;
        VEC_PUSH_IN(&t->mem, &outer->leaves, n);
    } else if (f->type.kind == TYPE_LIST || f->type.kind == TYPE_MAP) {
        n->inner = add_scope(t);
    }
    n->child_count = f->child_count;
    n->children = ARENA_ARRAY(&t->mem, node, f->child_count);
    for (size_t i = 0; i < f->child_count; i++)
        build_node(b, &n->children[i], &f->children[i], n->inner ? n->inner : outer, depth + 1);
    bool holds_scopes = t->scopes.len > scope_count;
    n->needs_filling = f->required || f->write_default || f->def_level > 1 || holds_scopes;
    if (f->type.kind == TYPE_STRUCT)
        index_members(t, n);
}

void tree_build(tree *t, const struct shred_plan *plan) {
    t->rows = add_scope(t);
    build_node(&(builder){t, plan}, &t->root, &plan->schema->root, t->rows, 0);
}

static void release_node(node *n) {
    for (size_t i = 0; i < n->child_count; i++)
        release_node(&n->children[i]);
    map_release(&n->allowed);
    keys_release(n);
}

void tree_release(tree *t) {
    release_node(&t->root);
    VEC_EACH (s, &t->scopes)
        memory_free((*s)->rep_levels);
    arena_release(&t->mem);
}
