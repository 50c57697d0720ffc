#include "format/json/shred/fast_values.h"

#include "base/calendar.h"

bool learn_minute(node *leaf, const uint8_t *at) {
    int year = (int)((two_digits(at) * 100) + two_digits(at + 2));
    int month = (int)two_digits(at + 5);
    int day = (int)two_digits(at + 8);
    int hour = (int)two_digits(at + 11);
    int minute = (int)two_digits(at + 14);
    bool has_separator = at[10] == 'T' || (at[10] == ' ' && !leaf->is_exact);
    if (at[4] != '-' || at[7] != '-' || !has_separator || at[13] != ':')
        return false;
    if (year > 9999 || month < 1 || month > 12 || day < 1 || day > days_in_month(year, month) ||
        hour > 23 || minute > 59)
        return false;
    int64_t minutes = (((days_from_civil(year, month, day) * 24) + hour) * 60) + minute;
    leaf->minute_microseconds = minutes * 60000000;
    memcpy(leaf->minute_text, at, sizeof leaf->minute_text);
    return true;
}

const uint8_t *fast_epoch(node *leaf, const uint8_t *at, size_t slot) {
    int64_t count;
    const uint8_t *end = leaf->is_exact ? NULL : read_integer(at, INT64_MAX, &count);
    if (!end)
        return NULL;
    epoch_unit unit = epoch_unit_of(count);
    bool is_expected = leaf->rule.unit == EPOCH_ANY || leaf->rule.unit == unit;
    if (unit == EPOCH_ANY || unit == EPOCH_NANOSECONDS || !is_expected)
        return NULL;
    int64_t microseconds = count * (int64_t)powers_of_ten[(size_t)3 * (EPOCH_MICROSECONDS - unit)];
    leaf_put_fixed(leaf, slot, &microseconds, sizeof microseconds);
    return end;
}

const uint8_t *fast_decimal(node *leaf, const uint8_t *at, size_t slot) {
    data_type type = leaf->field->type;
    plain_number n;
    const uint8_t *end = read_plain_number(at, &n);
    int64_t missing_decimals = type.scale - (int64_t)n.decimals;
    if (!end || missing_decimals < 0 || missing_decimals > SAFE_DIGITS)
        return NULL;
    int128 unscaled = (int128)n.digits * powers_of_ten[missing_decimals];
    if (!number_has_digits(unscaled, type.precision))
        return NULL;
    unscaled = n.negative ? -unscaled : unscaled;
    leaf_put_fixed(leaf, slot, &unscaled, sizeof unscaled);
    return end;
}
