/* calendar.h: the proleptic Gregorian calendar in UTC. The time zone and locale never matter. */
#pragma once
#include "base/slice.h"

typedef struct {
    int32_t year;
    int month; // From 1.
    int day;   // From 1.
    int hour;
    int minute;
    int second;
    int millisecond;
} civil_time;

typedef enum {
    TIME_RFC3339, // 2026-09-02T04:15:00.000Z
    TIME_COMPACT, // 20260902T041500Z
    TIME_HTTP,    // Wed, 02 Sep 2026 04:15:00 GMT
} time_format;

typedef struct {
    char text[48];
} time_text;

static inline bool is_leap_year(int32_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

int days_in_month(int32_t year, int month);
int64_t days_from_civil(int32_t year, int month, int day); // Days since 1970-01-01.
civil_time civil_from_days(int64_t days);
civil_time civil_from_ms(int64_t epoch_ms);
int64_t ms_from_civil(civil_time time);

time_text time_to_text(int64_t epoch_ms, time_format format);

// For protocol fields. TIME_RFC3339 takes any fraction and offset. Records have wider rules.
MUST_USE bool time_from_text(slice text, time_format format, int64_t *epoch_ms);
