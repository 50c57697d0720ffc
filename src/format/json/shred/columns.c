/* columns.c: how a tree's nodes write into a batch's columns. */
#include "format/json/shred/node.h"

#include "base/memory.h"

enum { MIN_SLOT_CAPACITY = 32 };

// Makes room for the slots up to `capacity`. The lengths of the buffers must be up to date.
static void reserve_slots(node *leaf, size_t used_slots, size_t capacity) {
    column *c = leaf->column;
    size_t more = capacity - used_slots;
    uint8_t *fresh = buffer_reserve(&c->def_levels, more);
    memset(fresh, 0, more);
    leaf->def_levels = fresh - used_slots;
    leaf->next_value = buffer_reserve(&c->values, more * c->width);
    leaf->values = c->values.ptr;
    leaf->values_limit = c->values.ptr + c->values.cap;
    if (c->width == 0)
        leaf->next_offset = (uint32_t *)buffer_reserve(&c->offsets, more * sizeof(uint32_t));
}

// Brings the lengths of the column's buffers up to date.
static void save_lengths(node *leaf) {
    column *c = leaf->column;
    c->def_levels.len = (size_t)(leaf->def_levels - c->def_levels.ptr) + leaf->outer->count;
    c->values.len = (size_t)(leaf->next_value - leaf->values);
    if (c->width == 0)
        c->offsets.len = (size_t)((uint8_t *)leaf->next_offset - c->offsets.ptr);
}

void scope_grow(scope *s) {
    s->capacity *= 2;
    s->rep_levels = memory_resize(s->rep_levels, s->capacity, 1);
    VEC_EACH (leaf, &s->leaves) {
        save_lengths(*leaf);
        reserve_slots(*leaf, s->count, s->capacity);
    }
}

void tree_attach(tree *t, batch *rows) {
    t->batch = rows;
    VEC_EACH (each, &t->scopes) {
        scope *s = *each;
        s->capacity = MIN_SLOT_CAPACITY + s->count + (s->count / 8); // As many as last time.
        s->rep_levels = memory_resize(s->rep_levels, s->capacity, 1);
        s->count = 0;
        s->row_count = 0;
        VEC_EACH (leaf, &s->leaves) {
            (*leaf)->column = &rows->columns[(*leaf)->field->first_leaf];
            reserve_slots(*leaf, 0, s->capacity);
        }
    }
}

static void detach_leaf(node *leaf) {
    save_lengths(leaf);
    column *c = leaf->column;
    c->entry_count += leaf->outer->count;
    c->value_count = c->width ? c->values.len / c->width : (c->offsets.len / sizeof(uint32_t)) - 1;
    if (leaf->def_level == 0)
        c->def_levels.len = 0;
    if (leaf->field->rep_level > 0)
        buffer_append(&c->rep_levels, slice_of(leaf->outer->rep_levels, leaf->outer->count));
}

void tree_detach(tree *t) {
    if (!t->batch)
        return;
    VEC_EACH (s, &t->scopes) {
        VEC_EACH (leaf, &(*s)->leaves)
            detach_leaf(*leaf);
    }
    t->batch = NULL;
}

static size_t count_values_from(const node *leaf, size_t slot) {
    const column *c = leaf->column;
    if (leaf->def_level == 0) {
        // It has no levels to go by, but each earlier row gave it exactly one value.
        size_t total = c->width ? (size_t)(leaf->next_value - leaf->values) / c->width
                                : (size_t)(leaf->next_offset - (uint32_t *)c->offsets.ptr) - 1;
        return total - c->value_count - slot;
    }
    size_t count = 0;
    for (; slot < leaf->outer->count; slot++)
        count += leaf->def_levels[slot] == leaf->def_level;
    return count;
}

static void truncate_leaf(node *leaf, size_t slot) {
    size_t dropped = count_values_from(leaf, slot);
    memset(leaf->def_levels + slot, 0, leaf->outer->count - slot);
    if (leaf->column->width) {
        leaf->next_value -= dropped * leaf->column->width;
    } else {
        leaf->next_offset -= dropped;
        leaf->next_value = leaf->values + leaf->next_offset[-1];
    }
}

void tree_drop_last_row(tree *t) {
    size_t row_count = t->rows->row_count;
    VEC_EACH (each, &t->scopes) {
        scope *s = *each;
        if (s->row_count < row_count)
            continue;
        VEC_EACH (leaf, &s->leaves)
            truncate_leaf(*leaf, s->last_row_slot);
        s->count = s->last_row_slot;
        s->row_count--;
    }
}

uint8_t *leaf_grow_bytes(node *leaf, const uint8_t *at, size_t extra) {
    buffer *values = &leaf->column->values;
    size_t value_start = (size_t)(leaf->next_value - leaf->values);
    values->len = (size_t)(at - leaf->values);
    uint8_t *moved = buffer_reserve(values, extra);
    leaf->values = values->ptr;
    leaf->values_limit = values->ptr + values->cap;
    leaf->next_value = values->ptr + value_start;
    return moved;
}

void leaf_put(node *leaf, size_t slot, datum value) {
    size_t width = leaf->column->width;
    switch (leaf->field->type.kind) {
    case TYPE_FLOAT:
        leaf_put_fixed(leaf, slot, &(float){(float)value.real}, sizeof(float));
        break;
    case TYPE_UUID:
    case TYPE_FIXED:
        leaf_put_fixed(leaf, slot, value.bytes.ptr, width);
        break;
    default:
        if (width) { // On a little-endian machine, every number starts where the widest does.
            leaf_put_fixed(leaf, slot, &value.decimal, width);
            break;
        }
        uint8_t *into = leaf_grow_bytes(leaf, leaf->next_value, value.bytes.len);
        if (value.bytes.len)
            memcpy(into, value.bytes.ptr, value.bytes.len);
        leaf_end_bytes(leaf, slot, into + value.bytes.len);
    }
}

void node_put_nothing(node *n, size_t slot, uint8_t def_level) {
    if (n->column) {
        n->def_levels[slot] = def_level;
        return;
    }
    if (n->inner)
        slot = scope_add_slot(n->inner, n->outer->rep_levels[slot]);
    for (size_t i = 0; i < n->child_count; i++)
        node_put_nothing(&n->children[i], slot, def_level);
}
