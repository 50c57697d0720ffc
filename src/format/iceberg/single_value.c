#include "format/iceberg/single_value.h"

#include "base/random.h"
#include "base/utf8.h"

enum { LAST_CODE_POINT = 0x10ffff, FIRST_SURROGATE = 0xd800, PAST_SURROGATES = 0xe000 };

#define DAY_US INT64_C(86400000000)
#define DAY_NS (DAY_US * 1000)

slice decimal_to_bytes(int128 value, uint8_t room[DECIMAL_MAX_BYTES]) {
    store_be64(room, (uint64_t)((uint128)value >> 64));
    store_be64(room + 8, (uint64_t)value);
    uint8_t sign = value < 0 ? 0xff : 0;
    size_t start = 0;
    while (start + 1 < DECIMAL_MAX_BYTES && room[start] == sign &&
           !((room[start + 1] ^ sign) & 0x80))
        start++;
    return slice_of(room + start, DECIMAL_MAX_BYTES - start);
}

void single_value_encode(buffer *out, type_kind kind, datum value) {
    switch (kind) {
    case TYPE_BOOLEAN:
        buffer_append_byte(out, value.integer != 0);
        break;
    case TYPE_INT:
    case TYPE_DATE:
        buffer_append_le32(out, (uint32_t)value.integer);
        break;
    case TYPE_LONG:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS:
        buffer_append_le64(out, (uint64_t)value.integer);
        break;
    case TYPE_FLOAT: {
        float narrow = (float)value.real;
        buffer_append(out, slice_of(&narrow, sizeof narrow));
        break;
    }
    case TYPE_DOUBLE:
        buffer_append(out, slice_of(&value.real, sizeof value.real));
        break;
    case TYPE_DECIMAL: {
        uint8_t digits[DECIMAL_MAX_BYTES];
        buffer_append(out, decimal_to_bytes(value.decimal, digits));
        break;
    }
    default:
        buffer_append(out, value.bytes);
    }
}

// Eight bytes, or four that count in units of `narrow_unit`.
static bool decode_long(slice bytes, int64_t narrow_unit, int64_t *out) {
    if (bytes.len == 4)
        return !__builtin_mul_overflow((int32_t)load_le32(bytes.ptr), narrow_unit, out);
    if (bytes.len != 8)
        return false;
    *out = (int64_t)load_le64(bytes.ptr);
    return true;
}

static bool decode_real(slice bytes, double *out) {
    float narrow;
    if (bytes.len == sizeof narrow) {
        memcpy(&narrow, bytes.ptr, sizeof narrow);
        *out = narrow;
        return true;
    }
    if (bytes.len != sizeof *out)
        return false;
    memcpy(out, bytes.ptr, sizeof *out);
    return true;
}

static bool decode_decimal(slice bytes, int128 *out) {
    if (bytes.len == 0 || bytes.len > DECIMAL_MAX_BYTES)
        return false;
    uint128 value = bytes.ptr[0] & 0x80 ? ~(uint128)0 : 0;
    for (size_t i = 0; i < bytes.len; i++)
        value = (value << 8) | bytes.ptr[i];
    *out = (int128)value;
    return true;
}

bool single_value_decode(slice bytes, type_kind kind, datum *out) {
    *out = (datum){0};
    switch (kind) {
    case TYPE_BOOLEAN:
        out->integer = bytes.len == 1 && bytes.ptr[0] != 0;
        return bytes.len == 1;
    case TYPE_INT:
    case TYPE_DATE:
        return bytes.len == 4 && decode_long(bytes, 1, &out->integer);
    case TYPE_LONG:
        return decode_long(bytes, 1, &out->integer);
    case TYPE_TIME:
    case TYPE_TIMESTAMPTZ:
    case TYPE_TIMESTAMPTZ_NS:
        return bytes.len == 8 && decode_long(bytes, 1, &out->integer);
    case TYPE_TIMESTAMP:
        return decode_long(bytes, DAY_US, &out->integer);
    case TYPE_TIMESTAMP_NS:
        return decode_long(bytes, DAY_NS, &out->integer);
    case TYPE_FLOAT:
        return bytes.len == 4 && decode_real(bytes, &out->real);
    case TYPE_DOUBLE:
        return decode_real(bytes, &out->real);
    case TYPE_DECIMAL:
        return decode_decimal(bytes, &out->decimal);
    case TYPE_UUID:
        out->bytes = bytes;
        return bytes.len == UUID_BYTES;
    default:
        out->bytes = bytes;
        return true;
    }
}

void lower_bound_encode(buffer *out, type_kind kind, datum value, size_t limit) {
    if (kind == TYPE_STRING)
        value.bytes = utf8_take(value.bytes, limit);
    else if (kind == TYPE_BINARY)
        value.bytes = slice_take(value.bytes, limit);
    single_value_encode(out, kind, value);
}

// Appends the least text, no longer than `prefix`, that follows all that starts with `prefix`.
static bool append_text_after(buffer *out, slice prefix) {
    while (prefix.len) {
        size_t last = prefix.len - 1;
        while (last > 0 && (prefix.ptr[last] & 0xc0) == 0x80)
            last--;
        uint32_t code_point = 0;
        bool valid = utf8_decode(slice_drop(prefix, last), &code_point) == prefix.len - last;
        prefix.len = last;
        if (valid && code_point < LAST_CODE_POINT) {
            buffer_append(out, prefix);
            utf8_append(out, code_point + 1 == FIRST_SURROGATE ? PAST_SURROGATES : code_point + 1);
            return true;
        }
    }
    return false;
}

static bool append_bytes_after(buffer *out, slice prefix) {
    while (prefix.len && prefix.ptr[prefix.len - 1] == UINT8_MAX)
        prefix.len--;
    if (!prefix.len)
        return false;
    buffer_append(out, prefix);
    out->ptr[out->len - 1]++;
    return true;
}

bool upper_bound_encode(buffer *out, type_kind kind, datum value, size_t limit) {
    if (kind == TYPE_STRING) {
        slice prefix = utf8_take(value.bytes, limit);
        if (prefix.len < value.bytes.len)
            return append_text_after(out, prefix);
    }
    if (kind == TYPE_BINARY && value.bytes.len > limit)
        return append_bytes_after(out, slice_take(value.bytes, limit));
    single_value_encode(out, kind, value);
    return true;
}
