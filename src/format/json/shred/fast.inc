/* fast.inc: the fast reader (reader.h), compiled once for each instruction set.
 *
 * The including file defines:
 *   FAST_READ              the name of the fast_reader
 *   VECTOR_TARGET          the attribute that allows its instructions
 *   BLOCK_BYTES            how much text it looks at in one step, at most 32
 *   block_plain_length(p)  the bytes before the block's first quote, backslash or control character
 *   block_copy_plain(p, q) the same, after copying the whole block to q
 *   guess_matches(g, p)    whether the text at p starts with the guess
 *
 * Every function returns the end of what it read, or null to give up on the row.
 */
#include "format/json/shred/fast_values.h"
#include "format/json/shred/keys.h"
#include "format/json/shred/reader.h"

VECTOR_TARGET static const uint8_t *read_struct(reader *r, node *n, const uint8_t *at, size_t slot);
VECTOR_TARGET static const uint8_t *read_list(reader *r, node *n, const uint8_t *at, size_t slot);
VECTOR_TARGET static const uint8_t *read_map(reader *r, node *n, const uint8_t *at, size_t slot);
VECTOR_TARGET static const uint8_t *read_unusual(reader *r, node *n, const uint8_t *at,
                                                 size_t slot);

// Copies whole blocks into the column while it looks for the string's end.
VECTOR_TARGET FAST_INLINE const uint8_t *read_string(node *leaf, const uint8_t *at, size_t slot) {
    uint8_t *into = leaf->next_value;
    at++;
    for (;;) {
        if (UNLIKELY(into + BLOCK_BYTES + 4 > leaf->values_limit))
            into = leaf_grow_bytes(leaf, into, BLOCK_BYTES + 4);
        size_t plain = block_copy_plain(at, into);
        if (plain == BLOCK_BYTES) {
            at += BLOCK_BYTES;
            into += BLOCK_BYTES;
            continue;
        }
        at += plain;
        into += plain;
        if (LIKELY(*at == '"'))
            break;
        uint8_t *after_escape = into;
        at = *at == '\\' ? json_unescape(at, &after_escape) : NULL;
        if (!at)
            return NULL;
        into = after_escape;
    }
    leaf_end_bytes(leaf, slot, into);
    return at + 1;
}

VECTOR_TARGET static const uint8_t *read_enum(node *leaf, const uint8_t *at, size_t slot) {
    const uint8_t *end = read_string(leaf, at, slot);
    return end && set_has(&leaf->allowed, leaf_recent_value(leaf, 1)) ? end : NULL;
}

VECTOR_TARGET FAST_INLINE const uint8_t *read_value(reader *r, node *n, const uint8_t *at,
                                                    size_t slot) {
    if (load_le32(at) == load_le32("null") && n->is_nullable_leaf) {
        n->def_levels[slot] = n->def_level - 1;
        return at + 4;
    }
    const uint8_t *end = NULL;
    switch ((reading)n->reading) {
    case READ_STRING:
        if (*at == '"')
            return read_string(n, at, slot);
        break;
    case READ_ENUM:
        if (*at == '"')
            return read_enum(n, at, slot);
        break;
    case READ_LONG:
        end = fast_integer(n, at, slot, sizeof(int64_t));
        break;
    case READ_INT:
        end = fast_integer(n, at, slot, sizeof(int32_t));
        break;
    case READ_DOUBLE:
        end = fast_double(n, at, slot);
        break;
    case READ_DECIMAL:
        end = fast_decimal(n, at, slot);
        break;
    case READ_BOOLEAN:
        end = fast_boolean(n, at, slot);
        break;
    case READ_TIMESTAMP:
        end = fast_timestamp(n, at, slot);
        break;
    case READ_STRUCT:
        if (*at == '{')
            return read_struct(r, n, at + 1, slot);
        break;
    case READ_LIST:
        if (*at == '[')
            return read_list(r, n, at + 1, slot);
        break;
    case READ_MAP:
        if (*at == '{')
            return read_map(r, n, at + 1, slot);
        break;
    case READ_CAREFULLY:
    case READ_UNKNOWN_KEY:
        break;
    }
    return LIKELY(end) ? end : read_unusual(r, n, at, slot);
}

VECTOR_TARGET static const uint8_t *read_unusual(reader *r, node *n, const uint8_t *at,
                                                 size_t slot) {
    if (json_is_space(*at))
        return read_value(r, n, json_skip_space(at), slot);
    json_scanner scanner = {.strict_aws = r->plan->strict_aws};
    json_value value;
    if (!json_scan(&scanner, at, n->depth, &value) || scanner.problem)
        return NULL;
    return careful_read(r, n, value, slot) ? at + value.text.len : NULL;
}

// Reads the key whose opening quote is at `at`.
VECTOR_TARGET FAST_INLINE const uint8_t *read_key(reader *r, node *parent, const uint8_t *at,
                                                  node **member) {
    size_t length = 0;
    size_t plain;
    do {
        plain = block_plain_length(at + 1 + length);
        length += plain;
    } while (UNLIKELY(plain == BLOCK_BYTES));
    *member = keys_place_of(&parent->keys, spelling_of(slice_of(at + 1, length)))->target;
    if (LIKELY(*member && at[1 + length] == '"'))
        return at + length + 2;

    json_scanner scanner = {0};
    json_value key;
    if (!json_scan(&scanner, at, 0, &key) || scanner.problem)
        return NULL;
    *member = keys_find(&r->tree, parent, key, r->plan->strict_aws);
    return at + key.text.len;
}

// After a wrong guess: reads from `at` up to the next value, and makes that text the next guess.
VECTOR_TARGET FAST_INLINE const uint8_t *find_member(reader *r, node *parent, const uint8_t *at,
                                                     key_guess *guess, node **member) {
    const uint8_t *start = at;
    at = json_skip_space(at);
    if (guess != &parent->first) {
        if (*at != ',')
            return NULL;
        at = json_skip_space(at + 1);
    }
    at = *at == '"' ? read_key(r, parent, at, member) : NULL;
    if (!at)
        return NULL;
    at = json_skip_space(at);
    if (*at != ':')
        return NULL;
    at = json_skip_space(at + 1);
    memcpy(guess->text, start, GUESS_BYTES);
    guess->length = (size_t)(at - start);
    guess->target = *member;
    return at;
}

VECTOR_TARGET static const uint8_t *read_struct(reader *r, node *n, const uint8_t *at,
                                                size_t slot) {
    uint64_t visit = ++n->visits;
    size_t unfilled = n->to_fill.len;
    key_guess *guess = &n->first;
    for (;;) {
        node *member;
        if (LIKELY(guess_matches(guess, at))) {
            member = guess->target;
            at += guess->length;
        } else {
            const uint8_t *next = json_skip_space(at);
            if (*next == '}') {
                bool complete = unfilled == 0 || careful_fill_unseen(r, n, visit, slot);
                return complete ? next + 1 : NULL;
            }
            at = find_member(r, n, at, guess, &member);
            if (!at)
                return NULL;
        }
        if (UNLIKELY(member->seen_in == visit) && member->reading != READ_UNKNOWN_KEY)
            return NULL;
        member->seen_in = visit;
        unfilled -= member->needs_filling;
        guess = &member->after;
        at = read_value(r, member, at, slot);
        if (UNLIKELY(!at))
            return NULL;
    }
}

VECTOR_TARGET static const uint8_t *read_list(reader *r, node *n, const uint8_t *at, size_t slot) {
    at = json_skip_space(at);
    if (*at == ']') {
        node_put_nothing(n, slot, n->def_level);
        return at + 1;
    }
    uint8_t rep_level = n->outer->rep_levels[slot];
    for (;;) {
        size_t entry;
        at = add_element_slot(r, n, rep_level, &entry) ? read_value(r, n->children, at, entry)
                                                       : NULL;
        if (!at)
            return NULL;
        at = json_skip_space(at);
        if (*at != ',')
            return *at == ']' ? at + 1 : NULL;
        at = json_skip_space(at + 1);
        rep_level = n->field->rep_level + 1;
    }
}

VECTOR_TARGET static const uint8_t *read_map(reader *r, node *n, const uint8_t *at, size_t slot) {
    at = json_skip_space(at);
    if (*at == '}') {
        node_put_nothing(n, slot, n->def_level);
        return at + 1;
    }
    node *keys = &n->children[0];
    uint8_t rep_level = n->outer->rep_levels[slot];
    for (size_t count = 1;; count++) {
        size_t entry;
        if (*at != '"' || !add_element_slot(r, n, rep_level, &entry))
            return NULL;
        at = read_string(keys, at, entry);
        if (!at)
            return NULL;
        at = json_skip_space(at);
        at = *at == ':' ? read_value(r, &n->children[1], json_skip_space(at + 1), entry) : NULL;
        if (!at)
            return NULL;
        at = json_skip_space(at);
        if (*at != ',')
            return *at == '}' && !has_repeated_keys(r, keys, count) ? at + 1 : NULL;
        at = json_skip_space(at + 1);
        rep_level = n->field->rep_level + 1;
    }
}

VECTOR_TARGET const uint8_t *FAST_READ(reader *r, const uint8_t *at, size_t slot) {
    return read_struct(r, &r->tree.root, at + 1, slot);
}
