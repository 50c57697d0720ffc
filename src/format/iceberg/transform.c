#include "format/iceberg/transform.h"

#include "base/calendar.h"
#include "base/utf8.h"
#include "format/iceberg/single_value.h"

enum { EPOCH_YEAR = 1970, HOURS_PER_DAY = 24 };

#define HOUR_US INT64_C(3600000000)
#define HOUR_NS (HOUR_US * 1000)

static const struct {
    const char *name;
    const char *field_suffix;
    bool has_parameter;
} kinds[] = {
    [TRANSFORM_IDENTITY] = {"identity", ""},
    [TRANSFORM_BUCKET] = {"bucket", "_bucket", .has_parameter = true},
    [TRANSFORM_TRUNCATE] = {"truncate", "_trunc", .has_parameter = true},
    [TRANSFORM_YEAR] = {"year", "_year"},
    [TRANSFORM_MONTH] = {"month", "_month"},
    [TRANSFORM_DAY] = {"day", "_day"},
    [TRANSFORM_HOUR] = {"hour", "_hour"},
    [TRANSFORM_VOID] = {"void", "_null"},
    [TRANSFORM_UNKNOWN] = {"unknown", "_unknown"},
};

// `text` is what follows the opening bracket.
static status parse_parameter(slice text, const char *name, int32_t *out, error *err) {
    int64_t value = 0;
    bool closed = slice_ends_with(text, SLICE("]"));
    if (!closed || !slice_to_i64(slice_take(text, text.len - 1), &value) || value < 1 ||
        value > INT32_MAX)
        return fail(err, ST_INVALID, "the transform '%s' needs a number from 1 to %d in brackets",
                    name, INT32_MAX);
    *out = (int32_t)value;
    return OK;
}

status transform_parse(const char *name, transform *out, error *err) {
    slice rest = slice_text(name);
    slice word = slice_cut(&rest, '[');
    bool has_bracket = word.len < strlen(name);
    for (transform_kind kind = 0; kind < TRANSFORM_UNKNOWN; kind++) {
        if (!slice_equal_folded(word, slice_text(kinds[kind].name)))
            continue;
        *out = (transform){.kind = kind};
        if (kinds[kind].has_parameter)
            return parse_parameter(rest, name, &out->parameter, err);
        if (!has_bracket)
            return OK;
    }
    *out = (transform){.kind = TRANSFORM_UNKNOWN, .unknown_name = name};
    return OK;
}

const char *transform_name(transform t, arena *mem) {
    if (t.kind == TRANSFORM_UNKNOWN)
        return t.unknown_name;
    if (kinds[t.kind].has_parameter)
        return arena_format(mem, "%s[%d]", kinds[t.kind].name, t.parameter);
    return kinds[t.kind].name;
}

bool transform_equal(transform a, transform b) {
    return a.kind == b.kind && a.parameter == b.parameter &&
           text_equal(a.unknown_name, b.unknown_name);
}

static bool can_truncate(type_kind kind) {
    return kind == TYPE_INT || kind == TYPE_LONG || kind == TYPE_DECIMAL || kind == TYPE_STRING ||
           kind == TYPE_BINARY;
}

static bool applies_to(transform_kind transform_of, type_kind source) {
    switch (transform_of) {
    case TRANSFORM_IDENTITY:
        return !type_is_nested(source) && source != TYPE_GEOMETRY && source != TYPE_GEOGRAPHY;
    case TRANSFORM_BUCKET:
        return can_truncate(source) || type_is_timestamp(source) || source == TYPE_DATE ||
               source == TYPE_TIME || source == TYPE_UUID || source == TYPE_FIXED;
    case TRANSFORM_TRUNCATE:
        return can_truncate(source);
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
    case TRANSFORM_DAY:
        return source == TYPE_DATE || type_is_timestamp(source);
    case TRANSFORM_HOUR:
        return type_is_timestamp(source);
    case TRANSFORM_VOID:
        return true;
    case TRANSFORM_UNKNOWN:
        break;
    }
    return false;
}

status transform_check(transform t, data_type source, error *err) {
    if (applies_to(t.kind, source.kind))
        return OK;
    if (t.kind == TRANSFORM_UNKNOWN)
        return fail(err, ST_INVALID, "'%s' is not a known transform", t.unknown_name);
    SCOPED(arena_release) arena mem = {0};
    return fail(err, ST_INVALID, "the transform %s does not apply to the type %s",
                transform_name(t, &mem), type_name(source, &mem));
}

data_type transform_result_type(transform t, data_type source) {
    switch (t.kind) {
    case TRANSFORM_BUCKET:
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
    case TRANSFORM_HOUR:
        return (data_type){.kind = TYPE_INT};
    case TRANSFORM_DAY:
        return (data_type){.kind = TYPE_DATE};
    case TRANSFORM_UNKNOWN:
        return (data_type){.kind = TYPE_UNKNOWN};
    default:
        return source;
    }
}

const char *transform_field_name(transform t, const char *source_name, arena *mem) {
    return arena_format(mem, "%s%s", source_name, kinds[t.kind].field_suffix);
}

static uint32_t rotate_left(uint32_t value, unsigned count) {
    return (value << count) | (value >> (32 - count));
}

static uint32_t murmur3_scramble(uint32_t word) {
    return rotate_left(word * 0xcc9e2d51, 15) * 0x1b873593;
}

// The x86 32-bit variant, with seed 0.
static int32_t murmur3(slice bytes) {
    uint32_t hash = 0;
    size_t at = 0;
    for (; at + 4 <= bytes.len; at += 4)
        hash =
            (rotate_left(hash ^ murmur3_scramble(load_le32(bytes.ptr + at)), 13) * 5) + 0xe6546b64;

    uint32_t tail = 0;
    for (size_t i = bytes.len; i > at; i--)
        tail = (tail << 8) | bytes.ptr[i - 1];
    hash ^= murmur3_scramble(tail);

    hash ^= (uint32_t)bytes.len;
    hash = (hash ^ (hash >> 16)) * 0x85ebca6b;
    hash = (hash ^ (hash >> 13)) * 0xc2b2ae35;
    return (int32_t)(hash ^ (hash >> 16));
}

static int32_t hash_long(int64_t value) {
    return murmur3(slice_of(&value, sizeof value));
}

// Appendix B: a value hashes alike in every type that its column can be widened to.
int32_t transform_hash(data_type source, datum value) {
    uint8_t digits[DECIMAL_MAX_BYTES];
    switch (source.kind) {
    case TYPE_DECIMAL:
        return murmur3(decimal_to_bytes(value.decimal, digits));
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS:
        return hash_long(floor_divide(value.integer, 1000));
    case TYPE_STRING:
    case TYPE_UUID:
    case TYPE_FIXED:
    case TYPE_BINARY:
        return murmur3(value.bytes);
    default:
        return hash_long(value.integer);
    }
}

static int128 round_down(int128 value, int32_t width) {
    int128 remainder = value % width;
    return value - (remainder < 0 ? remainder + width : remainder);
}

status transform_check_storable(transform t, data_type source, error *err) {
    TRY(transform_check(t, source, err));
    if (t.kind != TRANSFORM_TRUNCATE || source.kind != TYPE_DECIMAL)
        return OK;
    int128 lowest = round_down(-decimal_largest(source.precision), t.parameter);
    uint8_t digits[DECIMAL_MAX_BYTES];
    if (decimal_to_bytes(lowest, digits).len <= decimal_stored_bytes(source.precision))
        return OK;
    return fail(err, ST_INVALID, "truncate[%d] is too wide for a decimal of %d digits", t.parameter,
                source.precision);
}

// Near their minimum, ints and longs wrap around as they do in Java, whose readers prune by this.
static datum truncate_value(type_kind kind, datum value, int32_t width) {
    switch (kind) {
    case TYPE_INT:
        return (datum){.integer = (int32_t)round_down(value.integer, width)};
    case TYPE_LONG:
        return (datum){.integer = (int64_t)round_down(value.integer, width)};
    case TYPE_DECIMAL:
        return (datum){.decimal = round_down(value.decimal, width)};
    case TYPE_STRING:
        return (datum){.bytes = utf8_take(value.bytes, (size_t)width)};
    default:
        return (datum){.bytes = slice_take(value.bytes, (size_t)width)};
    }
}

static int64_t hours_since_epoch(type_kind kind, int64_t value) {
    if (type_is_in_nanoseconds(kind))
        return floor_divide(value, HOUR_NS);
    return floor_divide(value, HOUR_US);
}

static int64_t time_units_since_epoch(transform_kind unit, type_kind kind, int64_t value) {
    if (unit == TRANSFORM_HOUR)
        return hours_since_epoch(kind, value);
    int64_t days =
        kind == TYPE_DATE ? value : floor_divide(hours_since_epoch(kind, value), HOURS_PER_DAY);
    if (unit == TRANSFORM_DAY)
        return days;
    civil_time date = civil_from_days(days);
    int64_t years = (int64_t)date.year - EPOCH_YEAR;
    return unit == TRANSFORM_YEAR ? years : (years * 12) + date.month - 1;
}

datum transform_apply(transform t, data_type source, datum value) {
    if (value.is_null || t.kind == TRANSFORM_VOID)
        return (datum){.is_null = true};
    switch (t.kind) {
    case TRANSFORM_IDENTITY:
        return value;
    case TRANSFORM_BUCKET:
        return (datum){.integer = (transform_hash(source, value) & INT32_MAX) % t.parameter};
    case TRANSFORM_TRUNCATE:
        return truncate_value(source.kind, value, t.parameter);
    default:
        return (datum){.integer =
                           (int32_t)time_units_since_epoch(t.kind, source.kind, value.integer)};
    }
}
