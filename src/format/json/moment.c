#include "format/json/moment.h"

#include "base/calendar.h"
#include "base/cursor.h"
#include "format/json/words.h"

#define DAY_SECONDS INT64_C(86400)
#define NANOSECONDS INT64_C(1000000000)
#define START_OF_1990 INT64_C(631152000)
#define END_OF_2100 INT64_C(4133980800)
#define START_OF_YEAR_0 INT64_C(-62167219200)
#define END_OF_9999 INT64_C(253402300800)

typedef struct {
    cursor in; // Fails if the text has the wrong form.
    bool exact;
    bool impossible; // The form is right, and a part is out of its range.
    bool too_fine;   // A digit beyond microseconds is not zero.
} time_parser;

static uint8_t peek(const time_parser *p) {
    return p->in.rest.len ? p->in.rest.ptr[0] : 0;
}

static bool accept(time_parser *p, uint8_t lower_case) {
    if (ascii_lower(peek(p)) != lower_case)
        return false;
    cursor_byte(&p->in);
    return true;
}

static void expect(time_parser *p, bool condition_holds) {
    if (!condition_holds)
        cursor_fail(&p->in);
}

static int read_digits(time_parser *p, int min_count, int max_count) {
    int value = 0;
    int count = 0;
    for (; count < max_count && ascii_is_digit(peek(p)); count++)
        value = (value * 10) + (cursor_byte(&p->in) - '0');
    expect(p, count >= min_count);
    return value;
}

static int read_two_digits(time_parser *p, int max_value) {
    int value = read_digits(p, 2, 2);
    p->impossible |= value > max_value;
    return value;
}

// A month, day or hour, which people write without a leading zero.
static int read_small_number(time_parser *p) {
    return read_digits(p, p->exact ? 2 : 1, 2);
}

static int64_t read_date(time_parser *p) {
    int year = read_digits(p, 4, 4);
    uint8_t separator = peek(p) == '/' && !p->exact ? '/' : '-';
    expect(p, accept(p, separator));
    int month = read_small_number(p);
    expect(p, accept(p, separator));
    int day = read_small_number(p);
    p->impossible |= month < 1 || month > 12 || day < 1 || day > days_in_month(year, month);
    return p->impossible ? 0 : days_from_civil(year, month, day);
}

static int32_t read_fraction(time_parser *p) {
    int32_t nanoseconds = 0;
    size_t count = 0;
    for (; ascii_is_digit(peek(p)); count++) {
        int digit = cursor_byte(&p->in) - '0';
        if (count < 9)
            nanoseconds += digit * (int32_t)powers_of_ten[8 - count];
        p->too_fine |= count >= 6 && digit != 0;
    }
    expect(p, count > 0);
    return nanoseconds;
}

static moment read_clock(time_parser *p) {
    int64_t hour = read_small_number(p);
    p->impossible |= hour > 23;
    expect(p, accept(p, ':'));
    moment clock = {((hour * 60) + read_two_digits(p, 59)) * 60};
    if (!accept(p, ':')) {
        expect(p, !p->exact);
        return clock;
    }
    clock.seconds += read_two_digits(p, 59);
    if (accept(p, '.'))
        clock.nanoseconds = read_fraction(p);
    return clock;
}

// The seconds by which the zone is ahead of UTC.
static int64_t read_offset(time_parser *p) {
    if (!p->exact) {
        if (p->in.rest.len == 0 || slice_skip_prefix(&p->in.rest, SLICE(" UTC")))
            return 0;
        accept(p, ' ');
    }
    if (accept(p, 'z'))
        return 0;
    bool behind = accept(p, '-');
    expect(p, behind || accept(p, '+'));
    int64_t minutes = (int64_t)read_two_digits(p, 23) * 60;
    bool has_colon = accept(p, ':');
    expect(p, has_colon || !p->exact);
    if (has_colon || p->in.rest.len > 0)
        minutes += read_two_digits(p, 59);
    return (behind ? -minutes : minutes) * 60;
}

static const char *verdict(const time_parser *p, const char *wrong_form) {
    if (p->in.failed || p->in.rest.len > 0)
        return wrong_form;
    return p->impossible ? "is an impossible date or time" : NULL;
}

const char *moment_parse(slice text, bool exact, moment *out) {
    time_parser p = {cursor_over(text), exact};
    int64_t days = read_date(&p);
    *out = (moment){0};
    if (exact || p.in.rest.len > 0) {
        expect(&p, accept(&p, 't') || (!exact && accept(&p, ' ')));
        *out = read_clock(&p);
        out->seconds -= read_offset(&p);
    }
    out->seconds += days * DAY_SECONDS;
    return verdict(&p, exact ? "is not an RFC 3339 time, such as 2026-09-02T04:15:00Z"
                             : "is not a time with the year first, such as 2026-09-02T04:15:00Z");
}

const char *date_parse(slice text, bool exact, int64_t *days) {
    time_parser p = {cursor_over(text), exact};
    *days = read_date(&p);
    return verdict(&p, "is not a date alone with the year first, such as 2026-09-02");
}

const char *time_of_day_parse(slice text, bool exact, int64_t *microseconds) {
    time_parser p = {cursor_over(text), exact};
    moment clock = read_clock(&p);
    // JSON Schema's "time" has an offset. Only UTC's can be dropped without changing the value.
    if (p.in.rest.len > 0)
        expect(&p, read_offset(&p) == 0);
    *microseconds = (clock.seconds * 1000000) + (clock.nanoseconds / 1000);
    const char *problem = verdict(&p, "is not a time of day alone, such as 04:15:00");
    return !problem && p.too_fine ? "has digits beyond microseconds" : problem;
}

bool moment_is_plausible(moment m) {
    return m.seconds >= START_OF_1990 && m.seconds < END_OF_2100;
}

// The units' ranges are far apart, so at most one fits.
epoch_unit epoch_unit_of(int64_t count) {
    int64_t per_second = 1;
    for (epoch_unit unit = EPOCH_SECONDS; unit <= EPOCH_NANOSECONDS; unit++) {
        if (count >= START_OF_1990 * per_second && count < END_OF_2100 * per_second)
            return unit;
        per_second *= 1000;
    }
    return EPOCH_ANY;
}

static epoch_unit guess_unit(const number *count) {
    int128 whole;
    if (number_scale(count, 0, &whole) == SCALED_TOO_LARGE || whole != (int64_t)whole)
        return EPOCH_ANY;
    return epoch_unit_of((int64_t)whole);
}

const char *moment_from_epoch(const number *count, epoch_unit unit, moment *out) {
    if (unit == EPOCH_ANY)
        unit = guess_unit(count);
    if (unit == EPOCH_ANY)
        return "is not between 1990 and 2100 in s, ms, us or ns since the epoch; give its unit in "
               "the schema's x-calve-unit";
    int128 nanoseconds;
    if (number_scale(count, 3 * (int)(EPOCH_NANOSECONDS - unit), &nanoseconds) ==
            SCALED_TOO_LARGE ||
        nanoseconds < (int128)START_OF_YEAR_0 * NANOSECONDS ||
        nanoseconds >= (int128)END_OF_9999 * NANOSECONDS)
        return "is outside the years 0 to 9999 in the schema's x-calve-unit";
    uint128 since_year_0 = (uint128)(nanoseconds - ((int128)START_OF_YEAR_0 * NANOSECONDS));
    *out = (moment){(int64_t)(since_year_0 / NANOSECONDS) + START_OF_YEAR_0,
                    (int32_t)(since_year_0 % NANOSECONDS)};
    return NULL;
}
