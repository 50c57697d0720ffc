#include "format/json/shred/keys.h"

#include "base/memory.h"
#include "format/json/shredder.h"

// Keys that are data, such as ids, must not fill the memory.
enum { MAX_LEARNED_SPELLINGS = 4 * SCHEMA_MAX_LEAVES, MAX_REMEMBERED_KEY_BYTES = 512 };

enum { FIRST_HASH_SHIFT = 64 - 4 };

static size_t place_count(const key_index *keys) {
    return (SIZE_MAX >> keys->hash_shift) + 1;
}

void keys_init(node *parent) {
    parent->keys.hash_shift = FIRST_HASH_SHIFT;
    parent->keys.spellings = NEW_ARRAY(spelling, place_count(&parent->keys));
}

static slice fold(slice name, buffer *out) {
    for (size_t i = 0; i < name.len; i++)
        buffer_append_byte(out, ascii_lower(name.ptr[i]));
    return buffer_view(out);
}

void keys_add_member(node *parent, node *member) {
    SCOPED(buffer_release) buffer folded = {0};
    slice name = slice_text(member->rule.key);
    map_put(&parent->keys.by_name, name, member);
    if (!map_get(&parent->keys.by_folded_name, fold(name, &folded)))
        map_put(&parent->keys.by_folded_name, buffer_view(&folded), member);
}

void keys_release(node *parent) {
    memory_free(parent->keys.spellings);
    map_release(&parent->keys.by_name);
    map_release(&parent->keys.by_folded_name);
    map_release(&parent->keys.unknown_by_name);
}

static void double_places(key_index *keys) {
    spelling *old = keys->spellings;
    size_t old_count = place_count(keys);
    keys->hash_shift--;
    keys->spellings = NEW_ARRAY(spelling, place_count(keys));
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].target)
            *keys_place_of(keys, old[i]) = old[i];
    }
    memory_free(old);
}

static void remember(tree *t, key_index *keys, spelling key) {
    if (t->learned_spellings == MAX_LEARNED_SPELLINGS || key.text.len > MAX_REMEMBERED_KEY_BYTES)
        return;
    t->learned_spellings++;
    if (++keys->spelling_count > place_count(keys) / 4)
        double_places(keys);
    key.text = arena_copy(&t->mem, key.text);
    *keys_place_of(keys, key) = key;
}

static node *add_unknown(tree *t, const node *parent, slice path, bool can_be_column) {
    node *n = tree_add_node(t);
    n->reading = READ_UNKNOWN_KEY;
    n->depth = parent->depth + 1;
    n->path = arena_copy(&t->mem, path);
    n->can_be_column = can_be_column;
    VEC_PUSH_IN(&t->mem, &t->unknown_keys, n);
    return n;
}

static node *find_unknown(tree *t, node *parent, slice name) {
    key_index *keys = &parent->keys;
    node *n = map_get(&keys->unknown_by_name, name);
    if (n)
        return n;
    if (t->unknown_keys.len >= UNKNOWN_KEYS_MAX_NAMES || name.len > MAX_REMEMBERED_KEY_BYTES) {
        if (!keys->other_unknown)
            keys->other_unknown = add_unknown(t, parent, SLICE(""), true);
        return keys->other_unknown;
    }
    SCOPED(buffer_release) buffer path = {0};
    if (parent != &t->root)
        buffer_format(&path, "%s.", parent->field->path);
    buffer_append(&path, name);
    n = add_unknown(t, parent, buffer_view(&path), key_can_name_column(name, parent == &t->root));
    map_put(&keys->unknown_by_name, name, n);
    return n;
}

node *keys_find(tree *t, node *parent, json_value key, bool exact_case) {
    spelling spelled = spelling_of(slice_of(key.text.ptr + 1, key.text.len - 2));
    spelled.target = keys_place_of(&parent->keys, spelled)->target;
    if (spelled.target)
        return spelled.target;

    SCOPED(buffer_release) buffer decoded = {0};
    SCOPED(buffer_release) buffer folded = {0};
    slice name = json_string_text(key, &decoded);
    spelled.target = map_get(&parent->keys.by_name, name);
    if (!spelled.target && !exact_case)
        spelled.target = map_get(&parent->keys.by_folded_name, fold(name, &folded));
    if (!spelled.target)
        spelled.target = find_unknown(t, parent, name);
    remember(t, &parent->keys, spelled);
    return spelled.target;
}
