#include "format/parquet/plain.h"

#include "format/parquet/bits.h"

enum { INT32_MAX_DIGITS = 9, INT64_MAX_DIGITS = 18 };

physical_type physical_type_of(data_type type) {
    switch (type.kind) {
    case TYPE_BOOLEAN:
        return PHYSICAL_BOOLEAN;
    case TYPE_INT:
    case TYPE_DATE:
    case TYPE_UNKNOWN:
        return PHYSICAL_INT32;
    case TYPE_FLOAT:
        return PHYSICAL_FLOAT;
    case TYPE_DOUBLE:
        return PHYSICAL_DOUBLE;
    case TYPE_DECIMAL:
        if (type.precision > INT64_MAX_DIGITS)
            return PHYSICAL_FIXED;
        return type.precision > INT32_MAX_DIGITS ? PHYSICAL_INT64 : PHYSICAL_INT32;
    case TYPE_UUID:
    case TYPE_FIXED:
        return PHYSICAL_FIXED;
    default:
        return type_holds_bytes(type.kind) ? PHYSICAL_BYTES : PHYSICAL_INT64;
    }
}

size_t stored_width(data_type type) {
    if (type.kind != TYPE_DECIMAL)
        return column_width(type);
    if (type.precision > INT64_MAX_DIGITS)
        return decimal_stored_bytes(type.precision);
    return type.precision > INT32_MAX_DIGITS ? 8 : 4;
}

// An integer of 4 or 8 bytes is little-endian; anything longer is big-endian.
static void append_decimal(buffer *out, int128 value, size_t width) {
    uint8_t *into = buffer_extend(out, width);
    if (width <= 8) {
        store_le64(into, (uint64_t)value);
        return;
    }
    uint128 aligned = (uint128)value << (8 * (sizeof value - width));
    store_be64(into, (uint64_t)(aligned >> 64));
    store_be64(into + 8, (uint64_t)aligned);
}

static void encode_booleans(buffer *out, const column *c) {
    uint8_t *into = buffer_extend(out, (c->value_count + 7) / 8);
    for (size_t i = 0; i < c->value_count; i += 8) {
        uint64_t bytes = load_le64(c->values.ptr + i) & low_bits(8 * (c->value_count - i));
        *into++ = (uint8_t)bits_gather(bytes, 1);
    }
}

static void encode_strings(buffer *out, const column *c) {
    const uint32_t *offsets = column_offsets(c);
    const uint8_t *bytes = c->values.ptr;
    const size_t count = c->value_count;
    uint8_t *into = buffer_extend(out, c->values.len + (count * sizeof(uint32_t)));
    for (size_t i = 0; i < count; i++) {
        uint32_t start = offsets[i];
        uint32_t len = offsets[i + 1] - start;
        store_le32(into, len);
        into = copy_padded(into + sizeof len, bytes + start, len);
    }
}

void plain_encode(buffer *out, const column *values) {
    data_type type = values->leaf->type;
    if (type.kind == TYPE_BOOLEAN) {
        encode_booleans(out, values);
    } else if (type.kind == TYPE_DECIMAL) {
        size_t width = stored_width(type);
        for (size_t i = 0; i < values->value_count; i++)
            append_decimal(out, column_value(values, i).decimal, width);
    } else if (values->width == 0) {
        encode_strings(out, values);
    } else {
        buffer_append(out, buffer_view(&values->values));
    }
}

void plain_encode_one(buffer *out, data_type type, datum value) {
    if (type_holds_bytes(type.kind)) {
        buffer_append(out, value.bytes);
    } else if (type.kind == TYPE_DECIMAL) {
        append_decimal(out, value.decimal, stored_width(type));
    } else if (type.kind == TYPE_FLOAT) {
        float narrow = (float)value.real;
        buffer_append(out, slice_of(&narrow, sizeof narrow));
    } else {
        buffer_append(out, slice_of(&value.integer, stored_width(type)));
    }
}
