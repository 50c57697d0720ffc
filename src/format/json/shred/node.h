/* node.h: the shredder's working tree, with a node for each field. Private to this folder.
 *
 * Every list and map has a *scope*, and so has the root. A *slot* of a scope is one row, one
 * element or the placeholder of a list with no elements. The leaves directly in a scope have one
 * entry for each of its slots, so they share its count and its repetition levels, and their
 * definition levels are indexed by slot. Those start out as zero, so an absent top-level column
 * costs nothing.
 *
 * Between tree_attach and tree_detach, nodes write past the lengths of the batch's buffers.
 */
#pragma once
#include "base/map.h"
#include "format/column/batch.h"
#include "format/json/rules.h"
#include "format/json/scan.h"

enum { GUESS_BYTES = 32 };

typedef struct node node;
typedef VEC(node *) node_vec;

// The text that last led from some point in an object to the next value, such as `, "name": `.
typedef struct {
    uint8_t text[GUESS_BYTES];
    size_t length; // More than GUESS_BYTES until there is a guess.
    node *target;
} key_guess;

// A key just as it stands between its quotes. Head, tail and length tell short ones apart.
typedef struct {
    uint64_t head;
    uint64_t tail;
    slice text;
    node *target; // Null in an empty place.
} spelling;

typedef struct {
    spelling *spellings; // Open addressing, at most a quarter full.
    size_t spelling_count;
    unsigned hash_shift;
    map by_name;
    map by_folded_name;
    map unknown_by_name;
    node *other_unknown; // Stands for the unknown keys that there was no room to name.
} key_index;

typedef struct scope {
    size_t count;
    size_t capacity;
    uint8_t *rep_levels;
    size_t row_count;     // Rows that have reached this scope.
    size_t last_row_slot; // Where the last of them starts.
    node_vec leaves;
} scope;

// What the fast reader does with a node's usual values. It leaves the rest to the careful one.
typedef enum {
    READ_CAREFULLY,
    READ_STRING,
    READ_ENUM,
    READ_LONG,
    READ_INT,
    READ_DOUBLE,
    READ_DECIMAL,
    READ_BOOLEAN,
    READ_TIMESTAMP,
    READ_STRUCT,
    READ_LIST,
    READ_MAP,
    READ_UNKNOWN_KEY,
} reading;

struct node {
    key_guess after; // What followed this node's value.
    uint8_t reading;
    uint8_t def_level;
    bool is_nullable_leaf;
    bool is_null_if_absent; // A nullable leaf with no default.
    bool is_exact;          // It takes only the JSON type that is natural to it.
    bool needs_filling;     // Its absence takes work: it is more than a definition level of zero.
    uint64_t seen_in;       // The visit of its struct in which it last had a value.

    // A leaf's place in its column.
    uint8_t *def_levels;
    uint8_t *next_value;
    uint8_t *values;
    uint8_t *values_limit;
    uint32_t *next_offset;
    column *column;

    // A timestamp's last "YYYY-MM-DDTHH:MM", which the next is likely to share.
    uint64_t minute_text[2];
    int64_t minute_microseconds;

    // A struct's.
    key_guess first;
    uint64_t visits;
    node_vec to_fill; // The children that need filling.
    key_index keys;

    // An unknown key's.
    slice path;
    uint64_t row_count;
    uint64_t last_row;
    bool can_be_column;

    // The careful reader's notes on a struct's member.
    json_value last_key;
    json_value last_value;

    const field *field; // Null for an unknown key.
    field_rule rule;
    map allowed;
    unsigned depth; // The containers around its value.
    scope *outer;   // The scope that it is directly in.
    scope *inner;   // A list's or map's own.
    node *children;
    size_t child_count;
};

struct shred_plan {
    const schema *schema;
    map rules; // By path.
    bool strict_aws;
    bool evolving;
    bool can_add_columns;
};

typedef struct {
    arena mem;
    node root;
    node *extra; // Null unless the schema has an inferred EXTRA_COLUMN.
    scope *rows;
    VEC(scope *) scopes;
    node_vec unknown_keys;
    size_t learned_spellings;
    batch *batch; // Null while detached.
} tree;

void tree_build(tree *t, const struct shred_plan *plan); // A zeroed tree, which must not move.
void tree_release(tree *t);
node *tree_add_node(tree *t);

void tree_attach(tree *t, batch *rows);
void tree_detach(tree *t);
void tree_drop_last_row(tree *t); // Whole or partial.

void scope_grow(scope *s);

static inline size_t scope_add_slot(scope *s, uint8_t rep_level) {
    if (UNLIKELY(s->count == s->capacity))
        scope_grow(s);
    size_t slot = s->count++;
    bool starts_row = rep_level == 0;
    s->row_count += starts_row;
    s->last_row_slot = starts_row ? slot : s->last_row_slot;
    s->rep_levels[slot] = rep_level;
    return slot;
}

// Makes room at `at`, keeping the bytes before it, and returns where `at` is now.
uint8_t *leaf_grow_bytes(node *leaf, const uint8_t *at, size_t extra);

// Ends the value, of any length, that was written from leaf->next_value up to `end`.
static inline void leaf_end_bytes(node *leaf, size_t slot, uint8_t *end) {
    leaf->next_value = end;
    *leaf->next_offset++ = (uint32_t)(end - leaf->values);
    leaf->def_levels[slot] = leaf->def_level;
}

static inline void leaf_put_fixed(node *leaf, size_t slot, const void *value, size_t width) {
    uint8_t *into = leaf->next_value;
    uint8_t *def_level = leaf->def_levels + slot;
    leaf->next_value = into + width;
    *def_level = leaf->def_level;
    memcpy(into, value, width);
}

// The bytes of the value that the leaf was given `age` values ago, from 1.
static inline slice leaf_recent_value(const node *leaf, size_t age) {
    size_t width = leaf->column->width;
    if (width)
        return slice_of(leaf->next_value - (age * width), width);
    const uint32_t *end = leaf->next_offset - age;
    return slice_of(leaf->values + end[-1], end[0] - end[-1]);
}

void leaf_put(node *leaf, size_t slot, datum value);

// Gives every leaf at or under the node an entry with no value.
void node_put_nothing(node *n, size_t slot, uint8_t def_level);
