/* clock.h: the time of day, behind a seam that tests can move, and a monotonic time for waits.
 *
 * Stored times, ages and expiry come from a clock_source, which may jump either way. Timeouts and
 * intervals come from monotonic_ms, which never does. Times are milliseconds since the Unix epoch.
 */
#pragma once
#include "base/status.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

// A zeroed clock_source is the system's clock.
typedef struct {
    const _Atomic int64_t *offset_ms;
} clock_source;

int64_t clock_now_ms(const clock_source *clock);

// Adds to the system's time the little-endian int64 of milliseconds in the file at `path`. Another
// process may overwrite those eight bytes at any moment. The mapping lasts as long as the process.
MUST_USE status clock_follow_file(clock_source *clock, const char *path, error *err);

int64_t system_time_ms(void); // For what is compared with other machines' clocks: signatures.
int64_t monotonic_ms(void);
int64_t monotonic_ns(void);
void sleep_ms(int64_t duration_ms);
