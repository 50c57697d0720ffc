#include "format/json/variant.h"

#include "format/json/number.h"

#include <math.h>
#include <stdlib.h>

enum { METADATA_VERSION = 1, METADATA_SORTED = 1 << 4 };

static void append_unsigned(buffer *out, size_t value, size_t width) {
    buffer_append(out, slice_of(&value, width));
}

static void collect_keys(variant_encoder *e, json_value container) {
    json_items items = json_items_of(container);
    json_value key;
    json_value item;
    while (container.kind == JSON_VALUE_OBJECT && json_next_member(&items, &key, &item)) {
        slice text = json_string_text(key, &e->scratch);
        if (text.ptr == e->scratch.ptr)
            text.ptr = memcpy(buffer_extend(&e->key_bytes, text.len), text.ptr, text.len);
        VEC_PUSH(&e->keys, text);
        collect_keys(e, item);
    }
    while (container.kind == JSON_VALUE_ARRAY && json_next_element(&items, &item))
        collect_keys(e, item);
}

static int compare_keys(const void *a, const void *b) {
    return slice_compare(*(const slice *)a, *(const slice *)b);
}

static void write_metadata(variant_encoder *e) {
    VEC_SORT(&e->keys, compare_keys);
    size_t count = 0;
    size_t total_bytes = 0;
    VEC_EACH (key, &e->keys) {
        if (count > 0 && slice_equal(*key, e->keys.items[count - 1]))
            continue;
        total_bytes += key->len;
        e->keys.items[count++] = *key;
    }
    e->keys.len = count;

    size_t width = 1;
    while (MAX(total_bytes, count) >> (8 * width))
        width++;
    buffer_append_byte(&e->metadata,
                       (uint8_t)(METADATA_VERSION | METADATA_SORTED | (width - 1) << 6));
    append_unsigned(&e->metadata, count, width);
    size_t offset = 0;
    VEC_EACH (key, &e->keys) {
        append_unsigned(&e->metadata, offset, width);
        offset += key->len;
    }
    append_unsigned(&e->metadata, offset, width);
    VEC_EACH (key, &e->keys)
        buffer_append(&e->metadata, *key);
}

static bool write_primitive(buffer *out, type_kind kind, datum value) {
    return variant_put_primitive(out, (data_type){kind}, 0, value);
}

static bool write_integer(buffer *out, int64_t value) {
    size_t bytes = 1;
    while (bytes < sizeof value && zigzag_encode(value) >> (8 * bytes))
        bytes *= 2;
    data_type type = {bytes == sizeof value ? TYPE_LONG : TYPE_INT};
    return variant_put_primitive(out, type, bytes, (datum){.integer = value});
}

static bool write_decimal(buffer *out, int128 unscaled, int32_t scale) {
    data_type type = {TYPE_DECIMAL, MAX(scale, 1), scale};
    while (!number_has_digits(unscaled, type.precision))
        type.precision++;
    return variant_put_primitive(out, type, 0, (datum){.decimal = unscaled});
}

static bool write_number(buffer *out, slice text) {
    number n;
    INVARIANT(number_parse(text, &n));
    int64_t integer;
    if (n.is_plain_integer && number_to_long(&n, &integer))
        return write_integer(out, integer);
    int128 unscaled;
    if (n.exponent == 0 && n.fraction.len <= NUMBER_MAX_DIGITS &&
        number_scale(&n, (int)n.fraction.len, &unscaled) == SCALED_EXACTLY)
        return write_decimal(out, unscaled, (int32_t)n.fraction.len);
    double real = number_to_double(&n);
    return !isinf(real) && write_primitive(out, TYPE_DOUBLE, (datum){.real = real});
}

// By name, with the last of a repeated key first.
static int compare_members(const void *first, const void *second) {
    const variant_slot *a = first;
    const variant_slot *b = second;
    if (a->name_id != b->name_id)
        return a->name_id < b->name_id ? -1 : 1;
    return a->start > b->start ? -1 : 1;
}

static bool write_value(variant_encoder *e, json_value value);

static void close_container(variant_encoder *e, size_t start, bool is_object, size_t first_slot) {
    size_t count = e->slots.len - first_slot;
    variant_put_container(&e->value, start, is_object, count ? e->slots.items + first_slot : NULL,
                          count);
    e->slots.len = first_slot;
}

// Until its value is written, a slot's `start` is where that value stands in the object's text.
static void push_members(variant_encoder *e, json_value object) {
    size_t first = e->slots.len;
    json_items items = json_items_of(object);
    json_value key;
    json_value value;
    while (json_next_member(&items, &key, &value)) {
        slice text = json_string_text(key, &e->scratch);
        const slice *name = bsearch(&text, e->keys.items, e->keys.len, sizeof text, compare_keys);
        VEC_PUSH(&e->slots, (variant_slot){*name, (size_t)(name - e->keys.items),
                                           (size_t)(value.text.ptr - object.text.ptr)});
    }
    if (e->slots.len > first)
        vec_sort(e->slots.items + first, e->slots.len - first, sizeof(variant_slot),
                 compare_members);
}

static bool write_object(variant_encoder *e, json_value object) {
    size_t start = e->value.len;
    size_t first = e->slots.len;
    push_members(e, object);
    size_t kept = first;
    for (size_t i = first; i < e->slots.len; i++) {
        variant_slot slot = e->slots.items[i];
        if (kept > first && slot.name_id == e->slots.items[kept - 1].name_id)
            continue;
        json_items items = {object.text.ptr + slot.start};
        slot.start = e->value.len;
        e->slots.items[kept++] = slot;
        json_value value;
        if (!json_next_element(&items, &value) || !write_value(e, value))
            return false;
    }
    e->slots.len = kept;
    close_container(e, start, true, first);
    return true;
}

static bool write_array(variant_encoder *e, json_value array) {
    size_t start = e->value.len;
    size_t first = e->slots.len;
    json_items items = json_items_of(array);
    json_value element;
    while (json_next_element(&items, &element)) {
        VEC_PUSH(&e->slots, (variant_slot){.start = e->value.len});
        if (!write_value(e, element))
            return false;
    }
    close_container(e, start, false, first);
    return true;
}

static bool write_value(variant_encoder *e, json_value value) {
    buffer *out = &e->value;
    switch (value.kind) {
    case JSON_VALUE_NULL:
        return write_primitive(out, TYPE_UNKNOWN, (datum){0});
    case JSON_VALUE_BOOLEAN:
        return write_primitive(out, TYPE_BOOLEAN, (datum){.integer = value.text.ptr[0] == 't'});
    case JSON_VALUE_NUMBER:
        return write_number(out, value.text);
    case JSON_VALUE_NONFINITE:
        return write_primitive(out, TYPE_DOUBLE, (datum){.real = json_nonfinite_value(value.text)});
    case JSON_VALUE_STRING:
        return write_primitive(out, TYPE_STRING,
                               (datum){.bytes = json_string_text(value, &e->scratch)});
    case JSON_VALUE_ARRAY:
        return write_array(e, value);
    default:
        return write_object(e, value);
    }
}

bool variant_encode(variant_encoder *e, json_value value) {
    e->metadata.len = 0;
    e->value.len = 0;
    e->keys.len = 0;
    e->slots.len = 0;
    e->key_bytes.len = 0;
    buffer_reserve(&e->key_bytes, value.text.len); // So that it does not move under the keys.
    collect_keys(e, value);
    write_metadata(e);
    return write_value(e, value);
}

void variant_encoder_release(variant_encoder *e) {
    buffer_release(&e->metadata);
    buffer_release(&e->value);
    buffer_release(&e->key_bytes);
    buffer_release(&e->scratch);
    vec_release(&e->keys);
    vec_release(&e->slots);
}
