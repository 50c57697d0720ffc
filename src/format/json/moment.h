/* moment.h: the dates and times that records hold, as docs/records.md spells them.
 *
 * Each function returns null, or why the value is refused. With `exact`, only RFC 3339 will do.
 */
#pragma once
#include "format/json/number.h"
#include "format/json/rules.h"

typedef struct {
    int64_t seconds;     // Since the epoch, in UTC.
    int32_t nanoseconds; // From 0. Finer digits are dropped.
} moment;

const char *moment_parse(slice text, bool exact, moment *out);
const char *moment_from_epoch(const number *count, epoch_unit unit, moment *out);
bool moment_is_plausible(moment m);      // Between 1990 and 2100.
epoch_unit epoch_unit_of(int64_t count); // The unit that makes it plausible, or EPOCH_ANY.

const char *date_parse(slice text, bool exact, int64_t *days);
const char *time_of_day_parse(slice text, bool exact, int64_t *microseconds);
