// The types and values of schema.h.
#include "format/column/schema.h"

#include <math.h>

#define DEFAULT_CRS "OGC:CRS84"
#define DEFAULT_ALGORITHM "spherical"

static const char *const kind_names[] = {
    [TYPE_BOOLEAN] = "boolean",
    [TYPE_INT] = "int",
    [TYPE_LONG] = "long",
    [TYPE_FLOAT] = "float",
    [TYPE_DOUBLE] = "double",
    [TYPE_DECIMAL] = "decimal",
    [TYPE_DATE] = "date",
    [TYPE_TIME] = "time",
    [TYPE_TIMESTAMP] = "timestamp",
    [TYPE_TIMESTAMPTZ] = "timestamptz",
    [TYPE_TIMESTAMP_NS] = "timestamp_ns",
    [TYPE_TIMESTAMPTZ_NS] = "timestamptz_ns",
    [TYPE_STRING] = "string",
    [TYPE_UUID] = "uuid",
    [TYPE_FIXED] = "fixed",
    [TYPE_BINARY] = "binary",
    [TYPE_GEOMETRY] = "geometry",
    [TYPE_GEOGRAPHY] = "geography",
    [TYPE_UNKNOWN] = "unknown",
    [TYPE_VARIANT] = "variant",
    [TYPE_STRUCT] = "struct",
    [TYPE_LIST] = "list",
    [TYPE_MAP] = "map",
};

const char *const geography_algorithms[] = {DEFAULT_ALGORITHM, "vincenty", "thomas",
                                            "andoyer",         "karney",   NULL};

bool type_is_nested(type_kind kind) {
    return kind >= TYPE_VARIANT;
}

bool type_holds_bytes(type_kind kind) {
    return kind >= TYPE_STRING && kind <= TYPE_GEOGRAPHY;
}

static const char *crs_of(data_type type) {
    return type.crs ? type.crs : DEFAULT_CRS;
}

static const char *algorithm_of(data_type type) {
    return type.algorithm ? type.algorithm : DEFAULT_ALGORITHM;
}

bool type_equal(data_type a, data_type b) {
    if (a.kind != b.kind)
        return false;
    switch (a.kind) {
    case TYPE_DECIMAL:
        return a.precision == b.precision && a.scale == b.scale;
    case TYPE_FIXED:
        return a.length == b.length;
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY:
        return text_equal(crs_of(a), crs_of(b)) && text_equal(algorithm_of(a), algorithm_of(b));
    default:
        return true;
    }
}

const char *type_name(data_type type, arena *mem) {
    const char *name = kind_names[type.kind];
    if (type.kind == TYPE_DECIMAL)
        return arena_format(mem, "%s(%d, %d)", name, type.precision, type.scale);
    if (type.kind == TYPE_FIXED)
        return arena_format(mem, "%s[%d]", name, type.length);
    if (type.kind == TYPE_GEOGRAPHY && type.algorithm)
        return arena_format(mem, "%s(%s, %s)", name, crs_of(type), type.algorithm);
    if ((type.kind == TYPE_GEOMETRY || type.kind == TYPE_GEOGRAPHY) && type.crs)
        return arena_format(mem, "%s(%s)", name, type.crs);
    return name;
}

// Takes the brackets, such as "()", off `text`.
static bool unwrap(slice *text, slice brackets) {
    if (text->len < 2 || text->ptr[0] != brackets.ptr[0] ||
        text->ptr[text->len - 1] != brackets.ptr[1])
        return false;
    *text = slice_of(text->ptr + 1, text->len - 2);
    return true;
}

static bool parse_number(slice digits, uint64_t min, uint64_t max, int32_t *out) {
    uint64_t value = 0;
    if (!slice_to_u64(slice_trim(digits), &value) || value < min || value > max)
        return false;
    *out = (int32_t)value;
    return true;
}

static bool parse_spatial(slice arguments, arena *mem, data_type *type) {
    if (arguments.len == 0)
        return true;
    if (!unwrap(&arguments, SLICE("()")))
        return false;
    slice crs = slice_trim(slice_cut(&arguments, ','));
    if (crs.len > 0 && !slice_equal_folded(crs, SLICE(DEFAULT_CRS)))
        type->crs = arena_text(mem, crs);
    if (arguments.len == 0)
        return true;
    for (const char *const *known = geography_algorithms; *known; known++)
        if (slice_equal_folded(slice_trim(arguments), slice_text(*known)))
            type->algorithm = *known;
    return type->kind == TYPE_GEOGRAPHY && type->algorithm;
}

static status parse_arguments(slice arguments, arena *mem, data_type *type, error *err) {
    switch (type->kind) {
    case TYPE_DECIMAL:
        if (unwrap(&arguments, SLICE("()")) &&
            parse_number(slice_cut(&arguments, ','), 1, DECIMAL_MAX_PRECISION, &type->precision) &&
            parse_number(arguments, 0, (uint64_t)type->precision, &type->scale))
            return OK;
        return fail(err, ST_INVALID, "write decimal(P, S), with P from 1 to %d and S from 0 to P",
                    DECIMAL_MAX_PRECISION);
    case TYPE_FIXED:
        if (unwrap(&arguments, SLICE("[]")) &&
            parse_number(arguments, 1, FIXED_MAX_LENGTH, &type->length))
            return OK;
        return fail(err, ST_INVALID, "write fixed[L], with L from 1 to %d", FIXED_MAX_LENGTH);
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY:
        if (parse_spatial(arguments, mem, type))
            return OK;
        return fail(err, ST_INVALID, "write geometry(CRS) or geography(CRS, ALGORITHM)");
    default:
        return arguments.len == 0 ? OK : fail(err, ST_INVALID, "it takes no arguments");
    }
}

status type_parse(const char *name, arena *mem, data_type *out, error *err) {
    slice word = slice_of(name, strcspn(name, "([ "));
    slice arguments = slice_trim(slice_text(name + word.len));
    for (type_kind kind = 0; kind <= TYPE_VARIANT; kind++) {
        if (!slice_equal_folded(word, slice_text(kind_names[kind])))
            continue;
        *out = (data_type){.kind = kind};
        TRY_IN(parse_arguments(arguments, mem, out, err), err, "the type \"%s\" is malformed",
               name);
        return OK;
    }
    return fail(err, ST_INVALID, "\"%s\" is not an Iceberg type", name);
}

int128 decimal_largest(int32_t precision) {
    int128 nines = 0;
    for (int32_t i = 0; i < precision; i++)
        nines = (nines * 10) + 9;
    return nines;
}

size_t decimal_stored_bytes(int32_t precision) {
    uint128 largest = (uint128)decimal_largest(precision);
    size_t bytes = 1;
    while (largest >= (uint128)1 << ((8 * bytes) - 1))
        bytes++;
    return bytes;
}

static int compare_reals(double a, double b) {
    if (isnan(a) || isnan(b))
        return !isnan(b) - !isnan(a);
    if (a == b)
        return !signbit(a) - !signbit(b);
    return a < b ? -1 : 1;
}

int datum_compare(type_kind kind, datum a, datum b) {
    if (a.is_null || b.is_null)
        return b.is_null - a.is_null;
    if (type_holds_bytes(kind))
        return slice_compare(a.bytes, b.bytes);
    if (kind == TYPE_FLOAT || kind == TYPE_DOUBLE)
        return compare_reals(a.real, b.real);
    if (kind == TYPE_DECIMAL)
        return (a.decimal > b.decimal) - (a.decimal < b.decimal);
    return (a.integer > b.integer) - (a.integer < b.integer);
}

datum datum_copy(type_kind kind, datum value, arena *mem) {
    if (!value.is_null && type_holds_bytes(kind))
        value.bytes = arena_copy(mem, value.bytes);
    return value;
}
