#include "format/json/variant.h"

#include "format/json/number.h"

#include <math.h>
#include <stdlib.h>

enum { BASIC_PRIMITIVE, BASIC_SHORT_STRING, BASIC_OBJECT, BASIC_ARRAY };

enum {
    PRIMITIVE_NULL = 0,
    PRIMITIVE_TRUE = 1,
    PRIMITIVE_FALSE = 2,
    PRIMITIVE_INT8 = 3, // Then int16, int32 and int64.
    PRIMITIVE_DOUBLE = 7,
    PRIMITIVE_DECIMAL4 = 8, // Then decimal8 and decimal16.
    PRIMITIVE_STRING = 16,
};

enum { METADATA_VERSION = 1, METADATA_SORTED = 1 << 4, SHORT_STRING_MAX = 63 };

static size_t bytes_to_hold(size_t value) {
    return 1 + (value > 0xff) + (value > 0xffff) + (value > 0xffffff);
}

static void append_unsigned(buffer *out, size_t value, size_t width) {
    buffer_append(out, slice_of(&value, width));
}

static void append_header(buffer *out, unsigned basic_type, size_t details) {
    buffer_append_byte(out, (uint8_t)(basic_type | details << 2));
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

    size_t width = bytes_to_hold(MAX(total_bytes, count));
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

static void write_double(buffer *out, double value) {
    append_header(out, BASIC_PRIMITIVE, PRIMITIVE_DOUBLE);
    buffer_append(out, slice_of(&value, sizeof value));
}

static void write_integer(buffer *out, int64_t value) {
    unsigned rank =
        (value != (int8_t)value) + (value != (int16_t)value) + (value != (int32_t)value);
    append_header(out, BASIC_PRIMITIVE, PRIMITIVE_INT8 + rank);
    buffer_append(out, slice_of(&value, (size_t)1 << rank));
}

static void write_decimal(buffer *out, int128 unscaled, size_t scale) {
    unsigned rank = (scale > 9 || !number_has_digits(unscaled, 9)) +
                    (scale > 18 || !number_has_digits(unscaled, 18));
    append_header(out, BASIC_PRIMITIVE, PRIMITIVE_DECIMAL4 + rank);
    buffer_append_byte(out, (uint8_t)scale);
    buffer_append(out, slice_of(&unscaled, (size_t)4 << rank));
}

static bool write_number(buffer *out, slice text) {
    number n;
    INVARIANT(number_parse(text, &n));
    int64_t integer;
    int128 unscaled;
    if (n.is_plain_integer && number_to_long(&n, &integer)) {
        write_integer(out, integer);
    } else if (n.exponent == 0 && n.fraction.len <= NUMBER_MAX_DIGITS &&
               number_scale(&n, (int)n.fraction.len, &unscaled) == SCALED_EXACTLY) {
        write_decimal(out, unscaled, n.fraction.len);
    } else {
        double real = number_to_double(&n);
        write_double(out, real);
        return !isinf(real);
    }
    return true;
}

static void write_string(buffer *out, slice text) {
    if (text.len <= SHORT_STRING_MAX) {
        append_header(out, BASIC_SHORT_STRING, text.len);
    } else {
        append_header(out, BASIC_PRIMITIVE, PRIMITIVE_STRING);
        append_unsigned(out, text.len, 4);
    }
    buffer_append(out, text);
}

static int compare_members(const void *first, const void *second) {
    const variant_member *a = first;
    const variant_member *b = second;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

// Pushes an object's members in the order of their keys, with only the last of a repeated key.
static void push_members(variant_encoder *e, json_value object) {
    size_t first = e->members.len;
    json_items items = json_items_of(object);
    json_value key;
    json_value value;
    for (uint32_t place = 0; json_next_member(&items, &key, &value); place++) {
        slice text = json_string_text(key, &e->scratch);
        const slice *known = bsearch(&text, e->keys.items, e->keys.len, sizeof text, compare_keys);
        VEC_PUSH(&e->members, (variant_member){(uint32_t)(known - e->keys.items), place, value});
    }
    if (e->members.len == first)
        return;
    variant_member *members = e->members.items;
    vec_sort(members + first, e->members.len - first, sizeof *members, compare_members);
    size_t end = first;
    for (size_t i = first; i < e->members.len; i++) {
        if (i + 1 == e->members.len || members[i].id != members[i + 1].id)
            members[end++] = members[i];
    }
    e->members.len = end;
}

static void push_elements(variant_encoder *e, json_value array) {
    json_items items = json_items_of(array);
    json_value element;
    while (json_next_element(&items, &element))
        VEC_PUSH(&e->members, (variant_member){.value = element});
}

// Writes to e->scratch what goes before the values of the members from `first` on.
static void write_directory(variant_encoder *e, bool is_object, size_t first, size_t data_bytes) {
    buffer *out = &e->scratch;
    out->len = 0;
    size_t count = e->members.len - first;
    size_t is_large = count > 0xff;
    size_t offset_width = bytes_to_hold(data_bytes);
    size_t id_width = bytes_to_hold(e->keys.len);
    if (is_object)
        append_header(out, BASIC_OBJECT, (offset_width - 1) | (id_width - 1) << 2 | is_large << 4);
    else
        append_header(out, BASIC_ARRAY, (offset_width - 1) | is_large << 2);
    append_unsigned(out, count, is_large ? 4 : 1);
    for (size_t i = first; is_object && i < e->members.len; i++)
        append_unsigned(out, e->members.items[i].id, id_width);
    for (size_t i = first; i < e->members.len; i++)
        append_unsigned(out, e->members.items[i].offset, offset_width);
    append_unsigned(out, data_bytes, offset_width);
}

static bool write_value(variant_encoder *e, json_value value);

static bool write_container(variant_encoder *e, json_value container) {
    size_t first = e->members.len;
    size_t start = e->value.len;
    if (container.kind == JSON_VALUE_OBJECT)
        push_members(e, container);
    else
        push_elements(e, container);
    for (size_t i = first; i < e->members.len; i++) {
        e->members.items[i].offset = e->value.len - start;
        if (!write_value(e, e->members.items[i].value))
            return false;
    }
    size_t data_bytes = e->value.len - start;
    write_directory(e, container.kind == JSON_VALUE_OBJECT, first, data_bytes);
    e->members.len = first;
    buffer_extend(&e->value, e->scratch.len);
    memmove(e->value.ptr + start + e->scratch.len, e->value.ptr + start, data_bytes);
    memcpy(e->value.ptr + start, e->scratch.ptr, e->scratch.len);
    return true;
}

static bool write_value(variant_encoder *e, json_value value) {
    uint8_t first = value.text.ptr[0];
    switch (value.kind) {
    case JSON_VALUE_NULL:
        append_header(&e->value, BASIC_PRIMITIVE, PRIMITIVE_NULL);
        return true;
    case JSON_VALUE_BOOLEAN:
        append_header(&e->value, BASIC_PRIMITIVE, first == 't' ? PRIMITIVE_TRUE : PRIMITIVE_FALSE);
        return true;
    case JSON_VALUE_NUMBER:
        return write_number(&e->value, value.text);
    case JSON_VALUE_NONFINITE:
        write_double(&e->value, json_nonfinite_value(value.text));
        return true;
    case JSON_VALUE_STRING:
        write_string(&e->value, json_string_text(value, &e->scratch));
        return true;
    default:
        return write_container(e, value);
    }
}

bool variant_encode(variant_encoder *e, json_value value) {
    e->metadata.len = 0;
    e->value.len = 0;
    e->keys.len = 0;
    e->members.len = 0;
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
    vec_release(&e->members);
}
