/* keys.h: which member of a struct a key means. Private to this folder.
 *
 * Each spelling is worked out once, by the rules for case and escapes, and then remembered. A key
 * that means no column gets a node too, so that it can be guessed and counted like any other.
 */
#pragma once
#include "format/json/scan.h"
#include "format/json/shred/node.h"

void keys_init(node *parent);
void keys_add_member(node *parent, node *member);
void keys_release(node *parent);

// The text must be padded.
static inline spelling spelling_of(slice text) {
    uint64_t head = load_le64(text.ptr);
    uint64_t tail = load_le64(text.ptr + (text.len > 8 ? text.len - 8 : 0));
    uint64_t mask = text.len < 8 ? (UINT64_C(1) << (8 * text.len)) - 1 : UINT64_MAX;
    return (spelling){head & mask, tail & mask, text};
}

// Where the spelling is remembered, or else the empty place where it belongs.
static inline spelling *keys_place_of(const key_index *keys, spelling key) {
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (key.head * odd) ^ key.tail;
    for (size_t i = 8; i + 8 < key.text.len; i += 8)
        hash = (hash * odd) ^ load_le64(key.text.ptr + i);
    size_t last = SIZE_MAX >> keys->hash_shift;
    for (size_t i = ((hash ^ (hash >> 32)) * odd) >> keys->hash_shift;; i = (i + 1) & last) {
        spelling *known = &keys->spellings[i];
        uint64_t difference =
            (known->head ^ key.head) | (known->tail ^ key.tail) | (known->text.len ^ key.text.len);
        if (!known->target)
            return known;
        if (difference == 0 && (key.text.len <= 16 || slice_equal(known->text, key.text)))
            return known;
    }
}

// Never null: a key that means no column gives a node that reads as READ_UNKNOWN_KEY.
node *keys_find(tree *t, node *parent, json_value key, bool exact_case);
