/* number.h: decimal text to integers, decimals and correctly rounded floating point. */
#pragma once
#include "base/bytes.h"
#include "base/slice.h"

enum { NUMBER_MAX_DIGITS = 38, NUMBER_MAX_SHORT_EXPONENT = 27 };

// The value is whole.fraction times ten to the exponent.
typedef struct {
    bool negative;
    bool is_plain_integer; // Written with no point and no exponent.
    slice whole;
    slice fraction;
    int64_t exponent;
} number;

typedef enum { SCALED_EXACTLY, SCALED_DOWNWARD, SCALED_TOO_LARGE } scaling;

// JSON's numbers, and also those with a plus sign, leading zeros or a bare point.
MUST_USE bool number_parse(slice text, number *out);

// The number times ten to the `scale`, rounded toward negative infinity, in up to 38 digits.
scaling number_scale(const number *n, int scale, int128 *out);
MUST_USE bool number_to_long(const number *n, int64_t *out); // False unless it is exactly one.

double number_to_double(const number *n); // Infinite on overflow.
float number_to_float(const number *n);   // The same.

// Whether a double keeps all that the text says. Up to 17 digits of a fraction count as kept, since
// that is how doubles are printed.
bool number_fits_double(const number *n);

// digits * 10^exponent, for an exponent within NUMBER_MAX_SHORT_EXPONENT of zero.
double short_number_to_double(uint64_t digits, int exponent);

bool number_has_digits(int128 value, int max_digits); // At most so many.
