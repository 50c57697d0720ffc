/* fast_values.h: the usual spellings of numbers, booleans and times. Private to this folder.
 *
 * Each function stores the value at `at` and returns its end. For any other spelling, right or
 * wrong, it stores nothing and returns null. What follows the value is the caller's to check.
 */
#pragma once
#include "format/json/moment.h"
#include "format/json/shred/node.h"
#include "format/json/words.h"

#define FAST_INLINE static inline __attribute__((always_inline))

enum { SAFE_DIGITS = 19 }; // Any so many fit in 64 bits.

FAST_INLINE bool starts_exponent(const uint8_t *at) {
    return *at == 'e' || *at == 'E';
}

// The digits of a number before its point: at least one, with no leading zero.
FAST_INLINE const uint8_t *read_whole_digits(const uint8_t *at, uint64_t *value) {
    const uint8_t *end = words_read_digits(at, value);
    size_t count = (size_t)(end - at);
    size_t max_count = *at == '0' ? 1 : SAFE_DIGITS;
    return count - 1 < max_count ? end : NULL;
}

FAST_INLINE const uint8_t *read_integer(const uint8_t *at, uint64_t max, int64_t *out) {
    bool negative = *at == '-';
    uint64_t magnitude = 0;
    const uint8_t *end = read_whole_digits(at + negative, &magnitude);
    if (!end || magnitude > max || *end == '.' || starts_exponent(end))
        return NULL;
    *out = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return end;
}

FAST_INLINE const uint8_t *fast_integer(node *leaf, const uint8_t *at, size_t slot, size_t width) {
    int64_t value;
    const uint8_t *end = read_integer(at, width == sizeof(int32_t) ? INT32_MAX : INT64_MAX, &value);
    if (end)
        leaf_put_fixed(leaf, slot, &value, width);
    return end;
}

// A number of up to SAFE_DIGITS digits, with no exponent.
typedef struct {
    bool negative;
    uint64_t digits;
    size_t decimals; // How many of them follow the point.
} plain_number;

FAST_INLINE const uint8_t *read_plain_number(const uint8_t *at, plain_number *out) {
    *out = (plain_number){.negative = *at == '-'};
    const uint8_t *first = at + out->negative;
    const uint8_t *end = read_whole_digits(first, &out->digits);
    if (end && *end == '.') {
        const uint8_t *point = end;
        end = words_read_digits(point + 1, &out->digits);
        out->decimals = (size_t)(end - point) - 1;
        if (out->decimals == 0 || end - first > SAFE_DIGITS + 1)
            return NULL;
    }
    return end && !starts_exponent(end) ? end : NULL;
}

FAST_INLINE const uint8_t *fast_double(node *leaf, const uint8_t *at, size_t slot) {
    plain_number n;
    const uint8_t *end = read_plain_number(at, &n);
    if (!end)
        return NULL;
    // If both operands are exact as doubles, the division is the only rounding.
    double magnitude = LIKELY(n.digits <= UINT64_C(1) << 53)
                           ? (double)(int64_t)n.digits / (double)(int64_t)powers_of_ten[n.decimals]
                           : short_number_to_double(n.digits, -(int)n.decimals);
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    bits |= (uint64_t)n.negative << 63;
    leaf_put_fixed(leaf, slot, &bits, sizeof bits);
    return end;
}

const uint8_t *fast_decimal(node *leaf, const uint8_t *at, size_t slot);

FAST_INLINE const uint8_t *fast_boolean(node *leaf, const uint8_t *at, size_t slot) {
    uint8_t value = *at != 'f';
    if (load_le32(at + 1 - value) != (value ? load_le32("true") : load_le32("alse")))
        return NULL;
    leaf_put_fixed(leaf, slot, &value, 1);
    return at + 5 - value;
}

// Two digits, or a large number if they are not.
FAST_INLINE unsigned two_digits(const uint8_t *at) {
    unsigned tens = at[0] - (unsigned)'0';
    unsigned ones = at[1] - (unsigned)'0';
    return tens <= 9 && ones <= 9 ? (tens * 10) + ones : UINT16_MAX;
}

// Reads "YYYY-MM-DDTHH:MM" into the leaf's memory of it.
MUST_USE bool learn_minute(node *leaf, const uint8_t *at);

// Takes Z or +HH:MM off the time.
FAST_INLINE const uint8_t *read_zone(const uint8_t *at, int64_t *microseconds) {
    if (LIKELY(*at == 'Z'))
        return at + 1;
    unsigned hours = two_digits(at + 1);
    unsigned minutes = two_digits(at + 4);
    if ((*at != '+' && *at != '-') || at[3] != ':' || hours > 23 || minutes > 59)
        return NULL;
    int64_t offset = (int64_t)((hours * 60) + minutes) * 60000000;
    *microseconds += *at == '+' ? -offset : offset;
    return at + 6;
}

// A whole number of seconds, milliseconds or microseconds, between 1990 and 2100.
const uint8_t *fast_epoch(node *leaf, const uint8_t *at, size_t slot);

// RFC 3339, in quotes. Where the leaf allows it, also with a space for the T or with no zone.
FAST_INLINE const uint8_t *fast_timestamp(node *leaf, const uint8_t *at, size_t slot) {
    if (*at != '"')
        return fast_epoch(leaf, at, slot);
    at++;
    bool same_minute =
        load_le64(at) == leaf->minute_text[0] && load_le64(at + 8) == leaf->minute_text[1];
    if (UNLIKELY(!same_minute) && !learn_minute(leaf, at))
        return NULL;
    unsigned seconds = two_digits(at + 17);
    if (at[16] != ':' || seconds > 59)
        return NULL;
    int64_t microseconds = leaf->minute_microseconds + ((int64_t)seconds * 1000000);
    at += 19;
    if (*at == '.') {
        uint64_t fraction = 0;
        const uint8_t *first = at + 1;
        at = words_read_digits(first, &fraction);
        size_t count = (size_t)(at - first);
        if (count - 1 >= 9)
            return NULL;
        microseconds += (int64_t)(fraction * powers_of_ten[9 - count] / 1000);
    }
    if (*at != '"' || leaf->is_exact)
        at = read_zone(at, &microseconds);
    if (!at || *at != '"')
        return NULL;
    leaf_put_fixed(leaf, slot, &microseconds, sizeof microseconds);
    return at + 1;
}
