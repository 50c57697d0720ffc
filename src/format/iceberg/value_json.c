// Single values in Iceberg's JSON form, which column defaults are written in.
#include "base/calendar.h"
#include "base/cursor.h"
#include "base/encoding.h"
#include "base/random.h"
#include "format/column/row_json.h"
#include "format/iceberg/schema_json.h"

#include <math.h>

enum { SECONDS_PER_DAY = 86400, MICRO_DIGITS = 6, NANO_DIGITS = 9 };

static bool next_is_digit(const cursor *c) {
    return c->rest.len > 0 && ascii_is_digit(c->rest.ptr[0]);
}

static void expect(cursor *c, const char *text) {
    if (!slice_skip_prefix(&c->rest, slice_text(text)))
        cursor_fail(c);
}

static int read_number(cursor *c, size_t digits, int min, int max) {
    uint64_t value = 0;
    if (slice_to_u64(cursor_bytes(c, digits), &value) && (int)value >= min && (int)value <= max)
        return (int)value;
    cursor_fail(c);
    return min;
}

// Appends to `value` the digits after the point, if there is one, padded to `scale` of them.
static int128 read_fraction(cursor *c, int128 value, int scale) {
    bool has_point = slice_skip_prefix(&c->rest, SLICE("."));
    for (int i = 0; i < scale; i++)
        value = (value * 10) + (has_point && next_is_digit(c) ? cursor_byte(c) - '0' : 0);
    return value;
}

static int64_t read_days(cursor *c) {
    int year = read_number(c, 4, 0, 9999);
    expect(c, "-");
    int month = read_number(c, 2, 1, 12);
    expect(c, "-");
    return days_from_civil(year, month, read_number(c, 2, 1, days_in_month(year, month)));
}

static int64_t read_seconds(cursor *c) {
    int64_t minutes = (int64_t)read_number(c, 2, 0, 23) * 60;
    expect(c, ":");
    minutes += read_number(c, 2, 0, 59);
    bool has_seconds = slice_skip_prefix(&c->rest, SLICE(":"));
    return (minutes * 60) + (has_seconds ? read_number(c, 2, 0, 59) : 0);
}

static bool is_zoned(type_kind kind) {
    return kind == TYPE_TIMESTAMPTZ || kind == TYPE_TIMESTAMPTZ_NS;
}

static int64_t read_timestamp(cursor *c, type_kind kind) {
    bool is_nano = type_is_in_nanoseconds(kind);
    int64_t seconds = read_days(c) * SECONDS_PER_DAY;
    expect(c, "T");
    seconds += read_seconds(c);
    int128 ticks = read_fraction(c, seconds, is_nano ? NANO_DIGITS : MICRO_DIGITS);
    if (is_zoned(kind) && !slice_skip_prefix(&c->rest, SLICE("Z")))
        expect(c, "+00:00");
    if (ticks < INT64_MIN || ticks > INT64_MAX)
        cursor_fail(c);
    return (int64_t)ticks;
}

static int128 read_decimal(cursor *c, data_type type) {
    bool is_negative = slice_skip_prefix(&c->rest, SLICE("-"));
    if (!next_is_digit(c))
        cursor_fail(c);
    int128 whole = 0;
    int room = type.precision - type.scale;
    while (next_is_digit(c)) {
        int digit = cursor_byte(c) - '0';
        if ((whole > 0 || digit > 0) && room-- <= 0)
            cursor_fail(c);
        else
            whole = (whole * 10) + digit;
    }
    int128 unscaled = read_fraction(c, whole, type.scale);
    return is_negative ? -unscaled : unscaled;
}

static bool read_hex(slice text, data_type type, arena *mem, datum *out) {
    SCOPED(buffer_release) buffer bytes = {0};
    if (!hex_decode(&bytes, text))
        return false;
    out->bytes = arena_copy(mem, buffer_view(&bytes));
    return type.kind != TYPE_FIXED || bytes.len == (size_t)type.length;
}

static bool read_text(slice text, data_type type, arena *mem, datum *out) {
    cursor c = cursor_over(text);
    switch (type.kind) {
    case TYPE_STRING:
        out->bytes = arena_copy(mem, text);
        return true;
    case TYPE_UUID: {
        uint8_t *bytes = ARENA_ARRAY(mem, uint8_t, UUID_BYTES);
        out->bytes = slice_of(bytes, UUID_BYTES);
        return uuid_from_text(text, bytes);
    }
    case TYPE_FIXED:
    case TYPE_BINARY:
        return read_hex(text, type, mem, out);
    case TYPE_DECIMAL:
        out->decimal = read_decimal(&c, type);
        break;
    case TYPE_DATE:
        out->integer = read_days(&c);
        break;
    case TYPE_TIME: {
        int64_t seconds = read_seconds(&c);
        out->integer = (int64_t)read_fraction(&c, seconds, MICRO_DIGITS);
        break;
    }
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS:
        out->integer = read_timestamp(&c, type.kind);
        break;
    default:
        return false;
    }
    return !c.failed && c.rest.len == 0;
}

static bool read_value(const json_t *from, data_type type, arena *mem, datum *out) {
    switch (type.kind) {
    case TYPE_BOOLEAN:
        out->integer = json_is_true(from);
        return json_is_boolean(from);
    case TYPE_INT:
        out->integer = json_integer_value(from);
        return json_is_integer(from) && out->integer >= INT32_MIN && out->integer <= INT32_MAX;
    case TYPE_LONG:
        out->integer = json_integer_value(from);
        return json_is_integer(from);
    case TYPE_FLOAT:
        out->real = (float)json_number_value(from);
        return json_is_number(from) && isfinite(out->real);
    case TYPE_DOUBLE:
        out->real = json_number_value(from);
        return json_is_number(from);
    default:
        return json_is_string(from) &&
               read_text(slice_of(json_string_value(from), json_string_length(from)), type, mem,
                         out);
    }
}

status value_from_json(const json_t *from, data_type type, arena *mem, datum *out, error *err) {
    *out = (datum){.is_null = !from || json_is_null(from)};
    if (out->is_null || read_value(from, type, mem, out))
        return OK;
    return fail(err, ST_INVALID, "%.200s is not a value of type %s", doc_dump(mem, from),
                type_name(type, mem));
}

// A row's JSON spells these types as Iceberg does, but for quotes and the name of UTC.
static json_t *text_value(datum value, data_type type) {
    SCOPED(buffer_release) buffer text = {0};
    datum_to_json(type, value, &text);
    if (text.ptr[0] == '"') {
        buffer_consume(&text, 1);
        text.len--;
    }
    if (is_zoned(type.kind)) {
        text.len--;
        buffer_append_text(&text, "+00:00");
    }
    return doc_string(buffer_view(&text));
}

static json_t *hex_value(slice bytes) {
    SCOPED(buffer_release) buffer text = {0};
    hex_encode(&text, bytes);
    return doc_string(buffer_view(&text));
}

json_t *value_to_json(datum value, data_type type) {
    if (value.is_null)
        return json_null();
    switch (type.kind) {
    case TYPE_BOOLEAN:
        return json_boolean(value.integer);
    case TYPE_INT:
    case TYPE_LONG:
        return json_integer(value.integer);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return json_real(value.real);
    case TYPE_STRING:
        return doc_string(value.bytes);
    case TYPE_FIXED:
    case TYPE_BINARY:
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY:
        return hex_value(value.bytes);
    default:
        return text_value(value, type);
    }
}
