#include "format/json/number.h"

#include "format/json/words.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHORT_DIGITS = 19, // Any so many fit in 64 bits.
    DOUBLE_PRINTED_DIGITS = 17,
    DECISIVE_DIGITS = 768,     // No value halfway between two doubles has more.
    EXPONENT_CEILING = 1 << 30 // Larger ones mean the same, for any text within the limits.
};

const uint64_t powers_of_ten[20] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

static uint128 power_of_ten(int exponent) {
    int half = exponent / 2;
    return (uint128)powers_of_ten[half] * powers_of_ten[exponent - half];
}

bool number_has_digits(int128 value, int max_digits) {
    return (uint128)(value < 0 ? -value : value) < power_of_ten(max_digits);
}

static slice take_digits(slice *text) {
    size_t count = 0;
    while (count < text->len && ascii_is_digit(text->ptr[count]))
        count++;
    slice digits = slice_take(*text, count);
    *text = slice_drop(*text, count);
    return digits;
}

static bool take_byte(slice *text, uint8_t lower_case) {
    if (text->len == 0 || ascii_lower(text->ptr[0]) != lower_case)
        return false;
    *text = slice_drop(*text, 1);
    return true;
}

// Takes any sign, and says whether it was a minus.
static bool take_sign(slice *text) {
    return !take_byte(text, '+') && take_byte(text, '-');
}

bool number_parse(slice text, number *out) {
    *out = (number){.negative = take_sign(&text)};
    out->whole = take_digits(&text);
    out->is_plain_integer = text.len == 0;
    if (take_byte(&text, '.'))
        out->fraction = take_digits(&text);
    if (take_byte(&text, 'e')) {
        bool negative = take_sign(&text);
        slice digits = take_digits(&text);
        if (digits.len == 0)
            return false;
        for (size_t i = 0; i < digits.len; i++)
            out->exponent = MIN((out->exponent * 10) + (digits.ptr[i] - '0'), EXPONENT_CEILING);
        out->exponent = negative ? -out->exponent : out->exponent;
    }
    return text.len == 0 && out->whole.len + out->fraction.len > 0;
}

// A number's digits without the zeros at either end. They spell an integer, which is to be
// multiplied by ten to the exponent.
typedef struct {
    const number *of;
    size_t first;
    size_t count;
    int64_t exponent;
} digit_run;

static uint8_t digit_at(const digit_run *s, size_t place) {
    size_t index = s->first + place;
    slice whole = s->of->whole;
    return (index < whole.len ? whole.ptr[index] : s->of->fraction.ptr[index - whole.len]) - '0';
}

static digit_run significant_digits(const number *n) {
    digit_run s = {n, 0, n->whole.len + n->fraction.len, n->exponent - (int64_t)n->fraction.len};
    for (; s.count > 0 && digit_at(&s, 0) == 0; s.count--)
        s.first++;
    for (; s.count > 0 && digit_at(&s, s.count - 1) == 0; s.count--)
        s.exponent++;
    if (s.count == 0)
        s.exponent = 0;
    return s;
}

static uint128 leading_digits(const digit_run *s, size_t count) {
    uint128 value = 0;
    for (size_t i = 0; i < count; i++)
        value = (value * 10) + digit_at(s, i);
    return value;
}

scaling number_scale(const number *n, int scale, int128 *out) {
    digit_run s = significant_digits(n);
    int64_t shift = s.count ? s.exponent + scale : 0;
    int64_t digit_count = (int64_t)s.count + shift;
    if (digit_count > NUMBER_MAX_DIGITS)
        return SCALED_TOO_LARGE;
    if (shift < 0) {
        int128 kept = (int128)leading_digits(&s, (size_t)MAX(digit_count, 0));
        *out = n->negative ? -kept - 1 : kept;
        return SCALED_DOWNWARD;
    }
    int128 magnitude = (int128)(leading_digits(&s, s.count) * power_of_ten((int)shift));
    *out = n->negative ? -magnitude : magnitude;
    return SCALED_EXACTLY;
}

bool number_to_long(const number *n, int64_t *out) {
    int128 value;
    if (number_scale(n, 0, &value) != SCALED_EXACTLY || value < INT64_MIN || value > INT64_MAX)
        return false;
    *out = (int64_t)value;
    return true;
}

// bits * 2^exponent. The lowest bit also stands for any that were dropped below it, so converting
// `bits` to a double or a float rounds just as the exact value would.
typedef struct {
    int64_t bits;
    int exponent;
} binary_number;

// Ten to the n is five to the n times two to the n, and 5^27 still fits in 63 bits. So one wide
// multiplication or division is exact, and no table of approximations is needed.
static binary_number short_number_to_binary(uint64_t digits, int exponent) {
    if (digits == 0)
        return (binary_number){0};
    uint64_t fives = (uint64_t)(power_of_ten(abs(exponent)) >> abs(exponent));
    int shift = __builtin_clzll(digits) + __builtin_clzll(fives);
    if (exponent >= 0) {
        uint128 product = ((uint128)digits * fives) << shift;
        bool dropped = product << 63 != 0;
        return (binary_number){(int64_t)(product >> 65) | dropped, exponent - shift + 65};
    }
    shift = 62 + __builtin_clzll(digits) - __builtin_clzll(fives);
    uint128 dividend = (uint128)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / fives);
    bool dropped = (uint64_t)dividend != quotient * fives;
    return (binary_number){(int64_t)quotient | dropped, exponent - shift};
}

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

double short_number_to_double(uint64_t digits, int exponent) {
    binary_number binary = short_number_to_binary(digits, exponent);
    return (double)binary.bits * power_of_two(binary.exponent);
}

static bool is_short(const digit_run *s) {
    return s->count <= SHORT_DIGITS && llabs(s->exponent) <= NUMBER_MAX_SHORT_EXPONENT;
}

typedef struct {
    char text[DECISIVE_DIGITS + 32];
} pointless_text;

// For the C library. With no decimal point in the text, the locale cannot matter.
static pointless_text spell_without_point(const digit_run *s) {
    pointless_text out;
    size_t count = MIN(s->count, DECISIVE_DIGITS + 1);
    for (size_t i = 0; i < count; i++)
        out.text[i] = (char)('0' + (i < DECISIVE_DIGITS ? digit_at(s, i) : 1));
    long long exponent = s->exponent + (int64_t)(s->count - count);
    (void)snprintf(out.text + count, sizeof out.text - count, "e%lld", exponent);
    return out;
}

double number_to_double(const number *n) {
    digit_run s = significant_digits(n);
    double magnitude = is_short(&s) ? short_number_to_double((uint64_t)leading_digits(&s, s.count),
                                                             (int)s.exponent)
                                    : strtod(spell_without_point(&s).text, NULL);
    return n->negative ? -magnitude : magnitude;
}

float number_to_float(const number *n) {
    digit_run s = significant_digits(n);
    float magnitude;
    if (is_short(&s)) {
        binary_number binary =
            short_number_to_binary((uint64_t)leading_digits(&s, s.count), (int)s.exponent);
        magnitude = ldexpf((float)binary.bits, binary.exponent);
    } else {
        magnitude = strtof(spell_without_point(&s).text, NULL);
    }
    return n->negative ? -magnitude : magnitude;
}

// Whether `value`, printed to `count` digits, has those digits and then zeros.
static bool prints_as(double value, const digit_run *s, size_t count) {
    pointless_text printed;
    if (count > DECISIVE_DIGITS)
        return false;
    (void)snprintf(printed.text, sizeof printed.text, "%.*e", (int)count - 1, value);
    size_t place = 0;
    for (const char *c = printed.text; *c != 'e'; c++) {
        if (!ascii_is_digit((uint8_t)*c))
            continue;
        if (*c - '0' != (place < s->count ? digit_at(s, place) : 0))
            return false;
        place++;
    }
    return true;
}

bool number_fits_double(const number *n) {
    digit_run s = significant_digits(n);
    double magnitude = fabs(number_to_double(n));
    if (isinf(magnitude) || magnitude == 0)
        return s.count == 0;
    if (n->is_plain_integer)
        return magnitude < 0x1p53 || prints_as(magnitude, &s, s.count + (size_t)s.exponent);
    return s.count <= DOUBLE_PRINTED_DIGITS || prints_as(magnitude, &s, s.count);
}
