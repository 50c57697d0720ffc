/* careful.c: the reader that knows every rule. Its input is well formed. */
#include "format/json/shred/reader.h"

#include "base/digest.h"
#include "base/utf8.h"
#include "format/json/number.h"
#include "format/json/shred/keys.h"

enum { SHOWN_CHARACTERS = 60 };

static buffer *start_fault(reader *r, const node *n, reject_cause cause) {
    r->fault.cause = cause;
    r->fault.field = n->field->path;
    r->fault.detail.len = 0;
    return &r->fault.detail;
}

static void show_value(buffer *out, json_value value) {
    if (value.kind == JSON_VALUE_ARRAY || value.kind == JSON_VALUE_OBJECT) {
        buffer_append_text(out, json_kind_name(value.kind));
        return;
    }
    size_t start = out->len;
    utf8_append_repaired(out, slice_take(value.text, (size_t)5 * SHOWN_CHARACTERS));
    slice all = slice_drop(buffer_view(out), start);
    size_t shown_bytes = utf8_take(all, SHOWN_CHARACTERS).len;
    out->len = start + shown_bytes;
    if (shown_bytes < all.len)
        buffer_append_text(out, "...");
}

static const char *column_type_name(const node *n, arena *mem) {
    switch (n->field->type.kind) {
    case TYPE_STRUCT:
        return "struct";
    case TYPE_LIST:
        return "list";
    case TYPE_MAP:
        return "map";
    default:
        return type_name(n->field->type, mem);
    }
}

static bool refuse(reader *r, const node *n, json_value value, const char *problem) {
    SCOPED(arena_release) arena mem = {0};
    buffer *detail = start_fault(r, n, REJECT_MALFORMED_FIELD);
    show_value(detail, value);
    buffer_format(detail, " %s (the column is %s%s)", problem,
                  n->rule.inferred ? "an inferred " : "", column_type_name(n, &mem));
    return false;
}

static bool put_null(reader *r, node *n, size_t slot, const char *if_required) {
    if (n->field->required) {
        buffer_append_text(start_fault(r, n, REJECT_MISSING_FIELD), if_required);
        return false;
    }
    node_put_nothing(n, slot, n->def_level - 1);
    return true;
}

bool careful_fill_absent(reader *r, node *n, size_t slot) {
    const datum *fallback = n->field->write_default;
    if (fallback && n->field->type.kind == TYPE_STRUCT)
        return careful_fill_unseen(r, n, ++n->visits, slot);
    if (!fallback || fallback->is_null || !n->column)
        return put_null(r, n, slot, "the field is required, and is absent");
    leaf_put(n, slot, *fallback);
    return true;
}

bool careful_fill_unseen(reader *r, node *parent, uint64_t visit, size_t slot) {
    VEC_EACH (each, &parent->to_fill) {
        node *member = *each;
        bool was_seen = member->seen_in == visit;
        if (member
                ->is_null_if_absent) // With no branch on `was_seen`, which sparse rows make random.
            member->def_levels[slot] |= (uint8_t)((member->def_level - 1) * !was_seen);
        else if (!was_seen && !careful_fill_absent(r, member, slot))
            return false;
    }
    return true;
}

static void note_unknown(reader *r, node *key, json_value value) {
    if (key->last_row != r->row_serial) {
        key->last_row = r->row_serial;
        VEC_PUSH(&r->unknown_keys, key);
    }
    const node *extra = r->tree.extra;
    if ((!r->plan->evolving && !extra) || json_holds_nothing(value))
        return;
    r->has_extra = extra != NULL;
    if (r->plan->evolving && (!extra || (r->plan->can_add_columns && key->can_be_column)))
        r->wants_growth = true;
}

static bool same_key(reader *r, json_value first, json_value second) {
    return slice_equal(json_string_text(first, &r->scratch),
                       json_string_text(second, &r->coercer.text));
}

static bool refuse_spellings(reader *r, const node *member, json_value key) {
    buffer *detail = start_fault(r, member, REJECT_MALFORMED_FIELD);
    buffer_append_text(detail, "the keys ");
    show_value(detail, member->last_key);
    buffer_append_text(detail, " and ");
    show_value(detail, key);
    buffer_append_text(detail, " both name this column");
    return false;
}

// Finds every member's last value before it reads any, since earlier values do not count.
static bool read_struct(reader *r, node *n, json_value object, size_t slot) {
    uint64_t visit = ++n->visits;
    json_items items = json_items_of(object);
    json_value key;
    json_value value;
    while (json_next_member(&items, &key, &value)) {
        node *member = keys_find(&r->tree, n, key, r->plan->strict_aws);
        if (member->reading == READ_UNKNOWN_KEY) {
            note_unknown(r, member, value);
            continue;
        }
        if (member->seen_in == visit && !same_key(r, member->last_key, key))
            return refuse_spellings(r, member, key);
        member->seen_in = visit;
        member->last_key = key;
        member->last_value = value;
    }
    for (size_t i = 0; i < n->child_count; i++) {
        node *member = &n->children[i];
        if (member->seen_in == visit && !careful_read(r, member, member->last_value, slot))
            return false;
    }
    return careful_fill_unseen(r, n, visit, slot);
}

// Adds the slot for a list's or map's element, given the slot of the list or map itself.
static bool start_element(reader *r, node *n, size_t slot, size_t element_index, size_t *entry) {
    uint8_t rep_level = element_index ? n->field->rep_level + 1 : n->outer->rep_levels[slot];
    if (add_element_slot(r, n, rep_level, entry))
        return true;
    buffer_format(start_fault(r, n, REJECT_INVALID_PAYLOAD),
                  "the row's lists and maps hold more than the limit of %d values",
                  ROW_MAX_ENTRIES);
    return false;
}

static bool read_list(reader *r, node *n, json_value array, size_t slot) {
    json_items items = json_items_of(array);
    json_value element;
    size_t count = 0;
    while (json_next_element(&items, &element)) {
        size_t entry;
        if (!start_element(r, n, slot, count++, &entry) ||
            !careful_read(r, &n->children[0], element, entry))
            return false;
    }
    if (count == 0)
        node_put_nothing(n, slot, n->def_level);
    return true;
}

typedef struct {
    json_value key;
    json_value value;
} pair;

typedef VEC(pair *) pair_vec;

// A repeated key keeps its first place and takes its last value.
static pair_vec distinct_pairs(reader *r, json_value object, arena *mem) {
    SCOPED(map_release) map by_key = {0};
    pair_vec pairs = {0};
    json_items items = json_items_of(object);
    pair next;
    while (json_next_member(&items, &next.key, &next.value)) {
        slice text = json_string_text(next.key, &r->scratch);
        pair *known = map_get(&by_key, text);
        if (!known) {
            known = ARENA_NEW(mem, pair);
            map_put(&by_key, text, known);
            VEC_PUSH_IN(mem, &pairs, known);
        }
        *known = next;
    }
    return pairs;
}

bool has_repeated_keys(reader *r, const node *keys, size_t count) {
    if (count < 2)
        return false;
    size_t place_count = (size_t)4 << (63 - __builtin_clzll(count));
    r->scratch.len = 0;
    uint32_t *ages = (uint32_t *)buffer_reserve(&r->scratch, place_count * sizeof *ages);
    memset(ages, 0, place_count * sizeof *ages);
    for (uint32_t age = 1; age <= count; age++) {
        slice key = leaf_recent_value(keys, age);
        size_t place = hash_bytes(key) & (place_count - 1);
        for (; ages[place]; place = (place + 1) & (place_count - 1)) {
            if (slice_equal(key, leaf_recent_value(keys, ages[place])))
                return true;
        }
        ages[place] = age;
    }
    return false;
}

static bool read_map(reader *r, node *n, json_value object, size_t slot) {
    SCOPED(arena_release) arena mem = {0};
    pair_vec pairs = distinct_pairs(r, object, &mem);
    node *keys = &n->children[0];
    for (size_t i = 0; i < pairs.len; i++) {
        size_t entry;
        if (!start_element(r, n, slot, i, &entry))
            return false;
        datum key;
        const char *problem = coerce_key(&r->coercer, keys, pairs.items[i]->key, &key);
        if (problem)
            return refuse(r, keys, pairs.items[i]->key, problem);
        leaf_put(keys, entry, key);
        if (!careful_read(r, &n->children[1], pairs.items[i]->value, entry))
            return false;
    }
    if (pairs.len == 0)
        node_put_nothing(n, slot, n->def_level);
    if (has_repeated_keys(r, keys, pairs.len))
        return refuse(r, n, object, "has two spellings of one key");
    return true;
}

static bool read_variant(reader *r, node *n, json_value value, size_t slot) {
    if (!variant_encode(&r->variant, value))
        return refuse(r, n, value, "holds a number that is out of range");
    leaf_put(&n->children[0], slot, (datum){.bytes = buffer_view(&r->variant.metadata)});
    leaf_put(&n->children[1], slot, (datum){.bytes = buffer_view(&r->variant.value)});
    return true;
}

static bool would_fit_if_widened(const node *leaf, json_value value) {
    if (!leaf->rule.inferred || leaf->field->type.kind != TYPE_LONG)
        return false;
    number n;
    return value.kind == JSON_VALUE_NONFINITE ||
           (value.kind == JSON_VALUE_NUMBER && number_parse(value.text, &n) &&
            number_fits_double(&n));
}

static bool read_leaf(reader *r, node *leaf, json_value value, size_t slot) {
    datum converted;
    const char *problem = coerce(&r->coercer, leaf, value, &converted);
    if (!problem) {
        leaf_put(leaf, slot, converted);
        return true;
    }
    if (would_fit_if_widened(leaf, value)) {
        r->wants_growth |= r->plan->evolving;
        problem = "needs a double; `calve widen` makes the column one";
    }
    return refuse(r, leaf, value, problem);
}

static bool is_empty_string_for_null(const node *n, json_value value) {
    type_kind kind = n->field->type.kind;
    return value.kind == JSON_VALUE_STRING && value.text.len == 2 && !n->field->required &&
           kind != TYPE_STRING && kind != TYPE_VARIANT && !n->is_exact;
}

bool careful_read(reader *r, node *n, json_value value, size_t slot) {
    if (n->reading == READ_UNKNOWN_KEY) {
        note_unknown(r, n, value);
        return true;
    }
    type_kind kind = n->field->type.kind;
    // A required column that holds any JSON holds null too.
    bool stores_null = n->field->required && (kind == TYPE_VARIANT || n->rule.json_text);
    if ((value.kind == JSON_VALUE_NULL && !stores_null) || is_empty_string_for_null(n, value))
        return put_null(r, n, slot, "the field is required, and is null");
    if (n->column)
        return read_leaf(r, n, value, slot);
    if (kind == TYPE_VARIANT)
        return read_variant(r, n, value, slot);
    if (value.kind != (kind == TYPE_LIST ? JSON_VALUE_ARRAY : JSON_VALUE_OBJECT))
        return refuse(r, n, value, "has the wrong type");
    if (kind == TYPE_STRUCT)
        return read_struct(r, n, value, slot);
    return kind == TYPE_LIST ? read_list(r, n, value, slot) : read_map(r, n, value, slot);
}
