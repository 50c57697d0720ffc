// The primitive values of row_json.h.
#include "format/column/row_json.h"

#include "base/base64.h"
#include "base/calendar.h"
#include "base/encoding.h"
#include "base/random.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MICROSECOND_DIGITS = 6, NANOSECOND_DIGITS = 9, DAY_SECONDS = 24 * 60 * 60 };

// With at least `min_digits`, and a point before the last `scale` of them.
static void put_digits(buffer *out, uint128 value, int min_digits, int scale) {
    char text[48];
    char *end = text + sizeof text;
    char *at = end;
    for (int count = 0; value > 0 || count < min_digits; count++) {
        if (count == scale && count > 0)
            *--at = '.';
        uint128 rest = value > UINT64_MAX ? value / 10 : (uint64_t)value / 10;
        *--at = (char)('0' + (int)(value - (rest * 10)));
        value = rest;
    }
    buffer_append(out, slice_of(at, (size_t)(end - at)));
}

static void put_decimal(buffer *out, int128 unscaled, int scale) {
    if (unscaled < 0)
        buffer_append_byte(out, '-');
    put_digits(out, unscaled < 0 ? -(uint128)unscaled : (uint128)unscaled, scale + 1, scale);
}

// Most doubles were short decimals to begin with, and are found much faster than by printf.
static bool put_short_double(buffer *out, double value) {
    double power = 10;
    for (int scale = 1; scale <= 6 && value != 0 && fabs(value) < 1e9; scale++) {
        double unscaled = round(value * power);
        if (unscaled / power == value) {
            put_decimal(out, (int64_t)unscaled, scale);
            return true;
        }
        power *= 10;
    }
    return false;
}

static void put_finite(buffer *out, double value, bool is_float) {
    // A normal number that needs fewer digits than this gets zeros after them, which %g drops.
    int digits = is_float ? FLT_DIG : DBL_DIG;
    if (fabs(value) < (is_float ? FLT_MIN : DBL_MIN))
        digits = 1;
    char text[32];
    do
        (void)snprintf(text, sizeof text, "%.*g", digits++, value);
    while ((is_float ? strtof(text, NULL) : strtod(text, NULL)) != value &&
           digits <= DBL_DECIMAL_DIG);
    buffer_append_text(out, text);
    if (!strpbrk(text, ".e"))
        buffer_append_text(out, ".0");
}

static void put_real(buffer *out, double value, bool is_float) {
    if (isnan(value))
        buffer_append_text(out, "\"NaN\"");
    else if (isinf(value))
        buffer_append_text(out, value < 0 ? "\"-Infinity\"" : "\"Infinity\"");
    else if (is_float || !put_short_double(out, value))
        put_finite(out, value, is_float);
}

static void put_two_digits(buffer *out, char before, int64_t value) {
    buffer_append_byte(out, (uint8_t)before);
    put_digits(out, (uint128)value, 2, 0);
}

static void put_date(buffer *out, int64_t days) {
    civil_time date = civil_from_days(days);
    // Years that RFC 3339 cannot write take ISO 8601's sign.
    if (date.year < 0 || date.year > 9999)
        buffer_append_byte(out, date.year < 0 ? '-' : '+');
    put_digits(out, (uint128)abs(date.year), 4, 0);
    put_two_digits(out, '-', date.month);
    put_two_digits(out, '-', date.day);
}

static void put_time(buffer *out, uint64_t ticks, int64_t ticks_per_second, int digits) {
    int64_t seconds = (int64_t)(ticks / (uint64_t)ticks_per_second);
    uint64_t fraction = ticks % (uint64_t)ticks_per_second;
    put_digits(out, (uint128)(seconds / 3600), 2, 0);
    put_two_digits(out, ':', seconds / 60 % 60);
    put_two_digits(out, ':', seconds % 60);
    if (fraction == 0)
        return;
    for (; fraction % 1000 == 0; fraction /= 1000)
        digits -= 3;
    buffer_append_byte(out, '.');
    put_digits(out, fraction, digits, 0);
}

static void put_timestamp(buffer *out, type_kind kind, int64_t ticks) {
    bool is_nanoseconds = type_is_in_nanoseconds(kind);
    int64_t per_second = is_nanoseconds ? 1000000000 : 1000000;
    int64_t per_day = per_second * DAY_SECONDS;
    put_date(out, floor_divide(ticks, per_day));
    buffer_append_byte(out, 'T');
    put_time(out, (uint64_t)(((ticks % per_day) + per_day) % per_day), per_second,
             is_nanoseconds ? NANOSECOND_DIGITS : MICROSECOND_DIGITS);
    if (kind == TYPE_TIMESTAMPTZ || kind == TYPE_TIMESTAMPTZ_NS)
        buffer_append_byte(out, 'Z');
}

static void put_quoted(buffer *out, type_kind kind, datum value) {
    buffer_append_byte(out, '"');
    if (kind == TYPE_DATE)
        put_date(out, value.integer);
    else if (kind == TYPE_TIME)
        put_time(out, (uint64_t)value.integer, 1000000, MICROSECOND_DIGITS);
    else if (kind == TYPE_UUID)
        buffer_append_text(out, uuid_to_text(value.bytes.ptr).text);
    else if (type_holds_bytes(kind))
        base64_encode(out, value.bytes);
    else
        put_timestamp(out, kind, value.integer);
    buffer_append_byte(out, '"');
}

void datum_to_json(data_type type, datum value, buffer *out) {
    switch (value.is_null ? TYPE_UNKNOWN : type.kind) {
    case TYPE_UNKNOWN:
        buffer_append_text(out, "null");
        break;
    case TYPE_BOOLEAN:
        buffer_append_text(out, value.integer ? "true" : "false");
        break;
    case TYPE_INT:
    case TYPE_LONG:
        put_decimal(out, value.integer, 0);
        break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        put_real(out, value.real, type.kind == TYPE_FLOAT);
        break;
    case TYPE_DECIMAL:
        put_decimal(out, value.decimal, type.scale);
        break;
    case TYPE_STRING:
        json_quote(out, value.bytes);
        break;
    default:
        put_quoted(out, type.kind, value);
    }
}
