#include "format/parquet/convert.h"

#include <math.h>

#define DAY_NANOSECONDS (INT64_C(86400) * 1000 * 1000 * 1000)

enum { EPOCH_JULIAN_DAY = 2440588, UINT64_DIGITS = 20 };

size_t raw_width(const schema_element *leaf) {
    static const size_t widths[] = {
        [PHYSICAL_BOOLEAN] = 1, [PHYSICAL_INT32] = 4,  [PHYSICAL_INT64] = 8, [PHYSICAL_INT96] = 12,
        [PHYSICAL_FLOAT] = 4,   [PHYSICAL_DOUBLE] = 8, [PHYSICAL_BYTES] = 0,
    };
    return leaf->physical == PHYSICAL_FIXED ? (size_t)leaf->length : widths[leaf->physical];
}

static bool is_iceberg_decimal(const schema_element *e) {
    data_type d = e->details;
    bool is_integer = e->physical == PHYSICAL_INT32 || e->physical == PHYSICAL_INT64;
    return e->logical == LOGICAL_DECIMAL && (is_integer || e->physical >= PHYSICAL_BYTES) &&
           d.precision >= 1 && d.precision <= DECIMAL_MAX_PRECISION && d.scale >= 0 &&
           d.scale <= d.precision;
}

static type_kind kind_of_int32(const schema_element *e) {
    if (e->logical == LOGICAL_DATE)
        return TYPE_DATE;
    if (e->logical == LOGICAL_TIME && e->unit == UNIT_MILLIS)
        return TYPE_TIME;
    return e->is_unsigned && e->int_bits == 32 ? TYPE_LONG : TYPE_INT;
}

static type_kind kind_of_int64(const schema_element *e) {
    if (e->logical == LOGICAL_TIMESTAMP && e->unit == UNIT_NANOS)
        return e->is_utc ? TYPE_TIMESTAMPTZ_NS : TYPE_TIMESTAMP_NS;
    if (e->logical == LOGICAL_TIMESTAMP && e->unit)
        return e->is_utc ? TYPE_TIMESTAMPTZ : TYPE_TIMESTAMP;
    // Iceberg has no time in nanoseconds, so that stays a count.
    return e->logical == LOGICAL_TIME && e->unit == UNIT_MICROS ? TYPE_TIME : TYPE_LONG;
}

static type_kind kind_of_bytes(const schema_element *e) {
    if (e->logical == LOGICAL_STRING || e->logical == LOGICAL_ENUM || e->logical == LOGICAL_JSON)
        return TYPE_STRING;
    if (e->logical == LOGICAL_GEOMETRY)
        return TYPE_GEOMETRY;
    return e->logical == LOGICAL_GEOGRAPHY ? TYPE_GEOGRAPHY : TYPE_BINARY;
}

static type_kind kind_of(const schema_element *e) {
    switch (e->physical) {
    case PHYSICAL_BOOLEAN:
        return TYPE_BOOLEAN;
    case PHYSICAL_INT32:
        return kind_of_int32(e);
    case PHYSICAL_INT64:
        return kind_of_int64(e);
    case PHYSICAL_INT96:
        return TYPE_TIMESTAMP;
    case PHYSICAL_FLOAT:
        return TYPE_FLOAT;
    case PHYSICAL_DOUBLE:
        return TYPE_DOUBLE;
    case PHYSICAL_BYTES:
        return kind_of_bytes(e);
    default:
        if (e->logical == LOGICAL_FLOAT16 && e->length == 2)
            return TYPE_FLOAT;
        return e->logical == LOGICAL_UUID && e->length == 16 ? TYPE_UUID : TYPE_FIXED;
    }
}

status natural_type(const schema_element *leaf, data_type *out, error *err) {
    if (leaf->physical == PHYSICAL_FIXED && (leaf->length < 1 || leaf->length > FIXED_MAX_LENGTH))
        return fail(err, ST_CORRUPT, "\"%s\" has a length of %d", leaf->name, leaf->length);
    if (leaf->logical == LOGICAL_UNKNOWN)
        *out = (data_type){TYPE_UNKNOWN};
    else if (is_iceberg_decimal(leaf))
        *out = (data_type){TYPE_DECIMAL, leaf->details.precision, leaf->details.scale};
    else if (leaf->physical == PHYSICAL_INT64 && leaf->is_unsigned)
        *out = (data_type){TYPE_DECIMAL, .precision = UINT64_DIGITS};
    else
        *out = (data_type){kind_of(leaf), .crs = leaf->details.crs,
                           .algorithm = leaf->details.algorithm};
    out->length = out->kind == TYPE_FIXED ? leaf->length : 0;
    return OK;
}

bool can_read_as(const file_field *leaf, data_type wanted) {
    data_type stored = leaf->type;
    if (type_is_nested(stored.kind) || stored.kind == TYPE_UNKNOWN)
        return false;
    if (type_holds_bytes(wanted.kind))
        return type_holds_bytes(stored.kind) && column_width(stored) == column_width(wanted);
    // Writers disagree on the zone's flag, and the count is the same either way.
    if (type_is_timestamp(wanted.kind) && type_is_timestamp(stored.kind))
        return type_is_in_nanoseconds(wanted.kind) || !type_is_in_nanoseconds(stored.kind);
    switch (wanted.kind) {
    case TYPE_LONG:
        return stored.kind == TYPE_INT || stored.kind == TYPE_LONG;
    case TYPE_DOUBLE:
        return stored.kind == TYPE_FLOAT || stored.kind == TYPE_DOUBLE;
    case TYPE_DECIMAL:
        return stored.kind == TYPE_DECIMAL && stored.scale == wanted.scale &&
               stored.precision <= wanted.precision;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NS:
        return stored.kind == TYPE_DATE;
    default:
        return stored.kind == wanted.kind;
    }
}

// What a stored integer is multiplied by, to count in the wanted type's unit.
static int64_t unit_factor(const file_field *leaf, type_kind wanted) {
    if (!type_is_timestamp(wanted) && wanted != TYPE_TIME)
        return 1;
    static const int64_t nanoseconds[] = {[UNIT_MILLIS] = 1000000, [UNIT_MICROS] = 1000, 1};
    int64_t stored_unit =
        leaf->type.kind == TYPE_DATE ? DAY_NANOSECONDS : nanoseconds[leaf->element->unit];
    return stored_unit / (type_is_in_nanoseconds(wanted) ? 1 : 1000);
}

bool needs_conversion(const file_field *leaf, data_type wanted) {
    return wanted.kind == TYPE_DECIMAL || raw_width(leaf->element) != column_width(wanted) ||
           unit_factor(leaf, wanted.kind) != 1;
}

static int128 load_integer(slice raw, bool is_unsigned) {
    if (raw.len == 4)
        return is_unsigned ? (int128)load_le32(raw.ptr) : (int32_t)load_le32(raw.ptr);
    return is_unsigned ? (int128)load_le64(raw.ptr) : (int64_t)load_le64(raw.ptr);
}

static bool load_big_endian(slice raw, int128 *out) {
    *out = raw.len > 0 && raw.ptr[0] >= 0x80 ? -1 : 0;
    for (size_t i = 0; i < raw.len; i++) {
        int128 top = *out >> (128 - 9); // Bits that must be nothing but the sign.
        if (top != 0 && top != -1)
            return false;
        *out = (int128)((uint128)*out << 8 | raw.ptr[i]);
    }
    return true;
}

static double load_half(slice raw) {
    uint16_t bits = load_le16(raw.ptr);
    int exponent = bits >> 10 & 0x1f;
    int fraction = bits & 0x3ff;
    double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 0x400, exponent - 25);
    if (exponent == 0x1f)
        size = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

static int128 load_int96(slice raw, type_kind wanted) {
    int64_t nanoseconds = (int64_t)load_le64(raw.ptr);
    int128 days = (int128)(int32_t)load_le32(raw.ptr + 8) - EPOCH_JULIAN_DAY;
    if (type_is_in_nanoseconds(wanted))
        return (days * DAY_NANOSECONDS) + nanoseconds;
    // Spark's sum wraps around for the very last dates, and wrapping again undoes that.
    return (int64_t)((days * (DAY_NANOSECONDS / 1000)) + floor_divide(nanoseconds, 1000));
}

static bool convert_value(const file_field *leaf, slice raw, type_kind wanted, datum *out) {
    const schema_element *e = leaf->element;
    if (wanted == TYPE_FLOAT || wanted == TYPE_DOUBLE) {
        float narrow = 0;
        memcpy(&narrow, raw.ptr, raw.len);
        out->real = e->physical == PHYSICAL_FLOAT ? narrow : load_half(raw);
        return true;
    }
    if (e->physical >= PHYSICAL_BYTES)
        return load_big_endian(raw, &out->decimal);
    int128 value = e->physical == PHYSICAL_INT96
                       ? load_int96(raw, wanted)
                       : load_integer(raw, e->is_unsigned) * unit_factor(leaf, wanted);
    out->decimal = value;
    return wanted == TYPE_DECIMAL || value == (int64_t)value;
}

status convert_values(const file_field *leaf, const column *raw, column *to, error *err) {
    for (size_t i = 0; i < raw->value_count; i++) {
        slice bytes = raw->width ? slice_of(raw->values.ptr + (i * raw->width), raw->width)
                                 : column_value(raw, i).bytes;
        datum value = {0};
        if (!convert_value(leaf, bytes, to->leaf->type.kind, &value))
            return fail(err, ST_INVALID, "a value is out of its type's range");
        column_append_value(to, value);
    }
    return OK;
}
