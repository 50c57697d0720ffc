#include "format/json/shred/fast_values.h"

#include "base/calendar.h"

bool learn_minute(node *leaf, const uint8_t *at) {
    int year = (int)((two_digits(at) * 100) + two_digits(at + 2));
    int month = (int)two_digits(at + 5);
    int day = (int)two_digits(at + 8);
    int hour = (int)two_digits(at + 11);
    int minute = (int)two_digits(at + 14);
    if (at[4] != '-' || at[7] != '-' || at[10] != 'T' || at[13] != ':')
        return false;
    if (year > 9999 || month < 1 || month > 12 || day < 1 || day > days_in_month(year, month) ||
        hour > 23 || minute > 59)
        return false;
    int64_t minutes = (((days_from_civil(year, month, day) * 24) + hour) * 60) + minute;
    leaf->minute_microseconds = minutes * 60000000;
    memcpy(leaf->minute_text, at, sizeof leaf->minute_text);
    return true;
}
