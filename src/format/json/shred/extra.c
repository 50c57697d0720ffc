/* extra.c: what is left of a row when everything that has a column is taken out of it. */
#include "format/json/shred/reader.h"

#include "format/json/shred/keys.h"

static bool append_remainder(reader *r, node *n, json_value value, buffer *out);

// Elements with nothing left stay as null, so that the others keep their places.
static bool append_elements(reader *r, node *list, json_value array, buffer *out) {
    bool any = false;
    json_items items = json_items_of(array);
    json_value element;
    for (uint8_t before = '['; json_next_element(&items, &element); before = ',') {
        buffer_append_byte(out, before);
        if (append_remainder(r, &list->children[0], element, out))
            any = true;
        else
            buffer_append_text(out, "null");
    }
    buffer_append_byte(out, ']');
    return any;
}

static bool append_members(reader *r, node *n, json_value object, buffer *out) {
    bool any = false;
    json_items items = json_items_of(object);
    json_value key;
    json_value value;
    while (json_next_member(&items, &key, &value)) {
        node *member = n->inner ? &n->children[1] : keys_find(&r->tree, n, key, false);
        size_t start = out->len;
        buffer_append_byte(out, any ? ',' : '{');
        buffer_append(out, key.text);
        buffer_append_byte(out, ':');
        if (append_remainder(r, member, value, out))
            any = true;
        else
            out->len = start;
    }
    buffer_append_byte(out, '}');
    return any;
}

// False, and nothing is appended, if nothing is left of the value.
static bool append_remainder(reader *r, node *n, json_value value, buffer *out) {
    size_t start = out->len;
    bool any = false;
    if (n->reading == READ_UNKNOWN_KEY) {
        any = !json_holds_nothing(value);
        json_append_compact(out, value);
    } else if (value.kind == JSON_VALUE_ARRAY && n->field->type.kind == TYPE_LIST) {
        any = append_elements(r, n, value, out);
    } else if (value.kind == JSON_VALUE_OBJECT &&
               (n->field->type.kind == TYPE_STRUCT || n->field->type.kind == TYPE_MAP)) {
        any = append_members(r, n, value, out);
    }
    if (!any)
        out->len = start;
    return any;
}

void put_extra(reader *r, json_value row, size_t slot) {
    r->scratch.len = 0;
    if (append_remainder(r, &r->tree.root, row, &r->scratch))
        leaf_put(r->tree.extra, slot, (datum){.bytes = buffer_view(&r->scratch)});
}
