#include "format/json/shred/coerce.h"

#include "base/base64.h"
#include "base/random.h"
#include "format/json/moment.h"

#include <math.h>

static const char wrong_type[] = "has the wrong type";

// A value that is neither null nor a container.
typedef struct {
    json_kind kind;
    slice text; // A string's characters, or anything else as it is written.
    bool exact;
} scalar;

static const char *to_number(scalar value, number *out) {
    if (value.kind == JSON_VALUE_BOOLEAN || (value.kind == JSON_VALUE_STRING && value.exact))
        return wrong_type;
    return number_parse(value.text, out) ? NULL : "is not a number";
}

static const char *to_integer(scalar value, int64_t min, int64_t max, int64_t *out) {
    number n;
    const char *problem = to_number(value, &n);
    if (problem)
        return problem;
    int128 integer;
    scaling result = number_scale(&n, 0, &integer);
    if (result == SCALED_TOO_LARGE || integer < min || integer > max)
        return "is out of range";
    *out = (int64_t)integer;
    return result == SCALED_EXACTLY ? NULL : "is not a whole number";
}

static const char *to_real(scalar value, type_kind kind, double *out) {
    if (value.kind == JSON_VALUE_NONFINITE || (value.kind == JSON_VALUE_STRING && !value.exact)) {
        *out = json_nonfinite_value(value.text);
        if (!isfinite(*out))
            return NULL;
    }
    number n;
    const char *problem = to_number(value, &n);
    if (problem)
        return problem;
    *out = kind == TYPE_FLOAT ? number_to_float(&n) : number_to_double(&n);
    return isinf(*out) ? "is out of range" : NULL;
}

static const char *to_decimal(scalar value, data_type type, int128 *out) {
    number n;
    const char *problem = to_number(value, &n);
    if (problem)
        return problem;
    if (number_scale(&n, type.scale, out) != SCALED_EXACTLY ||
        !number_has_digits(*out, type.precision))
        return "has more digits than the column holds";
    return NULL;
}

static const char *to_boolean(scalar value, int64_t *out) {
    if (value.exact && value.kind != JSON_VALUE_BOOLEAN)
        return wrong_type;
    bool is_number = value.kind == JSON_VALUE_NUMBER;
    *out = slice_equal_folded(value.text, is_number ? SLICE("1") : SLICE("true"));
    if (*out || slice_equal_folded(value.text, is_number ? SLICE("0") : SLICE("false")))
        return NULL;
    return "is not true, false, 0 or 1";
}

static const char *to_moment(scalar value, epoch_unit unit, moment *out) {
    number count;
    if (value.kind == JSON_VALUE_NUMBER && !value.exact && number_parse(value.text, &count))
        return moment_from_epoch(&count, unit, out);
    if (value.kind != JSON_VALUE_STRING)
        return wrong_type;
    const char *problem = moment_parse(value.text, value.exact, out);
    // In quotes, digits could as well be a date without separators. Whatever the unit, they count
    // as an epoch only if they are a likely one.
    if (problem && !value.exact && number_parse(value.text, &count) &&
        !moment_from_epoch(&count, unit, out) && moment_is_plausible(*out))
        return NULL;
    return problem;
}

static const char *to_timestamp(scalar value, epoch_unit unit, int32_t tick_ns, int64_t *out) {
    moment m;
    const char *problem = to_moment(value, unit, &m);
    if (problem)
        return problem;
    int128 ticks = ((int128)m.seconds * (1000000000 / tick_ns)) + (m.nanoseconds / tick_ns);
    *out = (int64_t)ticks;
    return *out == ticks ? NULL : "is outside the years 1677 to 2262, which nanoseconds can count";
}

static const char *to_bytes(coercer *c, slice text, data_type type, slice *out) {
    enum { SHORTEST_GEOMETRY_BYTES = 9 };
    c->bytes.len = 0;
    if (type.kind == TYPE_UUID) {
        *out = slice_of(buffer_reserve(&c->bytes, UUID_BYTES), UUID_BYTES);
        return uuid_from_text(text, c->bytes.ptr) ? NULL : "is not a UUID with hyphens";
    }
    if (!base64_decode(&c->bytes, text))
        return "is not base64";
    *out = buffer_view(&c->bytes);
    if (type.kind == TYPE_FIXED && out->len != (size_t)type.length)
        return "does not decode to the column's length";
    bool is_geometry = type.kind == TYPE_GEOMETRY || type.kind == TYPE_GEOGRAPHY;
    if (is_geometry && (out->len < SHORTEST_GEOMETRY_BYTES || out->ptr[0] > 1))
        return "is not well-known binary";
    return NULL;
}

static const char *from_scalar(coercer *c, const node *leaf, scalar value, datum *out) {
    data_type type = leaf->field->type;
    switch (type.kind) {
    case TYPE_BOOLEAN:
        return to_boolean(value, &out->integer);
    case TYPE_INT:
        return to_integer(value, INT32_MIN, INT32_MAX, &out->integer);
    case TYPE_LONG:
        return to_integer(value, INT64_MIN, INT64_MAX, &out->integer);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return to_real(value, type.kind, &out->real);
    case TYPE_DECIMAL:
        return to_decimal(value, type, &out->decimal);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return to_timestamp(value, leaf->rule.unit, 1000, &out->integer);
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS:
        return to_timestamp(value, leaf->rule.unit, 1, &out->integer);
    default:
        break;
    }
    if (value.kind != JSON_VALUE_STRING || type.kind == TYPE_UNKNOWN || type_is_nested(type.kind))
        return wrong_type;
    if (type.kind == TYPE_DATE)
        return date_parse(value.text, value.exact, &out->integer);
    if (type.kind == TYPE_TIME)
        return time_of_day_parse(value.text, value.exact, &out->integer);
    return to_bytes(c, value.text, type, &out->bytes);
}

static const char *to_string(coercer *c, const node *leaf, json_value value, slice *out) {
    bool has_enum = leaf->allowed.len > 0;
    if (value.kind == JSON_VALUE_STRING && !leaf->rule.json_text) {
        *out = json_string_text(value, &c->text);
    } else if (leaf->is_exact && !leaf->rule.json_text && !has_enum) {
        return wrong_type;
    } else {
        c->text.len = 0;
        json_append_compact(&c->text, value);
        *out = buffer_view(&c->text);
    }
    return has_enum && !set_has(&leaf->allowed, *out) ? "is not in the schema's enum" : NULL;
}

static const char *convert(coercer *c, const node *leaf, json_value value, bool exact, datum *out) {
    *out = (datum){0};
    if (leaf->field->type.kind == TYPE_STRING)
        return to_string(c, leaf, value, &out->bytes);
    if (value.kind == JSON_VALUE_ARRAY || value.kind == JSON_VALUE_OBJECT)
        return wrong_type;
    slice text = value.kind == JSON_VALUE_STRING ? json_string_text(value, &c->text) : value.text;
    return from_scalar(c, leaf, (scalar){value.kind, text, exact}, out);
}

const char *coerce(coercer *c, const node *leaf, json_value value, datum *out) {
    return convert(c, leaf, value, leaf->is_exact, out);
}

const char *coerce_key(coercer *c, const node *leaf, json_value key, datum *out) {
    return convert(c, leaf, key, false, out);
}

void coercer_release(coercer *c) {
    buffer_release(&c->text);
    buffer_release(&c->bytes);
}
