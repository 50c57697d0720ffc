#include "base/calendar.h"

#include "base/clock.h"
#include "base/cursor.h"

#include <stdio.h>

// The arithmetic counts in 400-year eras whose years start in March, so leap days come last.
enum { DAYS_PER_ERA = 146097, DAYS_FROM_YEAR_ZERO_TO_EPOCH = 719468 };

static const char *const month_names[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                          "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
static const char *const weekday_names[] = {"Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"};

int days_in_month(int32_t year, int month) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return lengths[month - 1] + (month == 2 && is_leap_year(year));
}

static int64_t days_before_year_of_era(int64_t year) {
    return (year * 365) + (year / 4) - (year / 100);
}

static int64_t days_before_month_from_march(int64_t month) {
    return ((153 * month) + 2) / 5;
}

int64_t days_from_civil(int32_t year, int month, int day) {
    int64_t march_year = (int64_t)year - (month <= 2);
    int64_t era = floor_divide(march_year, 400);
    int64_t day_of_era = days_before_year_of_era(march_year - (era * 400)) +
                         days_before_month_from_march((month + 9) % 12) + day - 1;
    return (era * DAYS_PER_ERA) + day_of_era - DAYS_FROM_YEAR_ZERO_TO_EPOCH;
}

civil_time civil_from_days(int64_t days) {
    int64_t from_year_zero = days + DAYS_FROM_YEAR_ZERO_TO_EPOCH;
    int64_t era = floor_divide(from_year_zero, DAYS_PER_ERA);
    int64_t day_of_era = from_year_zero - (era * DAYS_PER_ERA);
    int64_t leap_days = (day_of_era / 1460) - (day_of_era / 36524) + (day_of_era / 146096);
    int64_t year_of_era = (day_of_era - leap_days) / 365;
    int64_t day_of_year = day_of_era - days_before_year_of_era(year_of_era);
    int64_t month_from_march = ((5 * day_of_year) + 2) / 153;
    int month = (int)((month_from_march + 2) % 12) + 1;
    return (civil_time){
        .year = (int32_t)((era * 400) + year_of_era + (month <= 2)),
        .month = month,
        .day = (int)(day_of_year - days_before_month_from_march(month_from_march)) + 1,
    };
}

civil_time civil_from_ms(int64_t epoch_ms) {
    int64_t of_day = ((epoch_ms % DAY_MS) + DAY_MS) % DAY_MS;
    civil_time time = civil_from_days(floor_divide(epoch_ms, DAY_MS));
    time.hour = (int)(of_day / HOUR_MS);
    time.minute = (int)(of_day % HOUR_MS / MINUTE_MS);
    time.second = (int)(of_day % MINUTE_MS / SECOND_MS);
    time.millisecond = (int)(of_day % SECOND_MS);
    return time;
}

int64_t ms_from_civil(civil_time time) {
    return (days_from_civil(time.year, time.month, time.day) * DAY_MS) + (time.hour * HOUR_MS) +
           (time.minute * MINUTE_MS) + (time.second * SECOND_MS) + time.millisecond;
}

static const char *weekday_name(int64_t epoch_ms) {
    return weekday_names[((floor_divide(epoch_ms, DAY_MS) % 7) + 7) % 7];
}

time_text time_to_text(int64_t epoch_ms, time_format format) {
    civil_time t = civil_from_ms(epoch_ms);
    time_text out;
    switch (format) {
    case TIME_RFC3339:
        snprintf(out.text, sizeof out.text, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", t.year, t.month,
                 t.day, t.hour, t.minute, t.second, t.millisecond);
        break;
    case TIME_COMPACT:
        snprintf(out.text, sizeof out.text, "%04d%02d%02dT%02d%02d%02dZ", t.year, t.month, t.day,
                 t.hour, t.minute, t.second);
        break;
    case TIME_HTTP:
        snprintf(out.text, sizeof out.text, "%s, %02d %s %04d %02d:%02d:%02d GMT",
                 weekday_name(epoch_ms), t.day, month_names[t.month - 1], t.year, t.hour, t.minute,
                 t.second);
        break;
    }
    return out;
}

static void expect(cursor *c, const char *text) {
    if (!slice_equal_folded(cursor_bytes(c, strlen(text)), slice_text(text)))
        cursor_fail(c);
}

// Reads a fixed number of digits and the text that must follow them.
static int read_number(cursor *c, size_t digit_count, const char *then) {
    uint64_t value = 0;
    if (!slice_to_u64(cursor_bytes(c, digit_count), &value))
        cursor_fail(c);
    expect(c, then);
    return (int)value;
}

static void read_date(cursor *c, const char *separator, civil_time *t) {
    t->year = read_number(c, 4, separator);
    t->month = read_number(c, 2, separator);
    t->day = read_number(c, 2, "T");
}

static void read_http_date(cursor *c, civil_time *t) {
    cursor_bytes(c, 3); // The weekday adds nothing.
    expect(c, ", ");
    t->day = read_number(c, 2, " ");
    slice month = cursor_bytes(c, 3);
    for (size_t i = 0; i < COUNT_OF(month_names); i++) {
        if (slice_is(month, month_names[i]))
            t->month = (int)i + 1;
    }
    expect(c, " ");
    t->year = read_number(c, 4, " ");
}

static void read_time(cursor *c, const char *separator, civil_time *t) {
    t->hour = read_number(c, 2, separator);
    t->minute = read_number(c, 2, separator);
    t->second = read_number(c, 2, "");
}

static int read_fraction_ms(cursor *c) {
    int ms = 0;
    if (slice_skip_prefix(&c->rest, SLICE("."))) {
        for (int scale = 100; c->rest.len && ascii_is_digit(c->rest.ptr[0]); scale /= 10)
            ms += scale * (cursor_byte(c) - '0');
    }
    return ms;
}

static int64_t read_offset_ms(cursor *c) {
    uint8_t sign = cursor_byte(c);
    if (ascii_lower(sign) == 'z')
        return 0;
    if (sign != '+' && sign != '-')
        cursor_fail(c);
    int64_t offset = read_number(c, 2, ":") * HOUR_MS;
    offset += read_number(c, 2, "") * MINUTE_MS;
    return sign == '-' ? -offset : offset;
}

static bool is_possible(civil_time t) {
    return t.month >= 1 && t.month <= 12 && t.day >= 1 && t.day <= days_in_month(t.year, t.month) &&
           t.hour < 24 && t.minute < 60 && t.second <= 60;
}

bool time_from_text(slice text, time_format format, int64_t *epoch_ms) {
    cursor c = cursor_over(text);
    civil_time t = {0};
    int64_t offset_ms = 0;
    switch (format) {
    case TIME_RFC3339:
        read_date(&c, "-", &t);
        read_time(&c, ":", &t);
        t.millisecond = read_fraction_ms(&c);
        offset_ms = read_offset_ms(&c);
        break;
    case TIME_COMPACT:
        read_date(&c, "", &t);
        read_time(&c, "", &t);
        expect(&c, "Z");
        break;
    case TIME_HTTP:
        read_http_date(&c, &t);
        read_time(&c, ":", &t);
        expect(&c, " GMT");
        break;
    }
    if (c.failed || c.rest.len || !is_possible(t))
        return false;
    *epoch_ms = ms_from_civil(t) - offset_ms;
    return true;
}
