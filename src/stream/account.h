/* account.h: what holds for all the streams of a region: quotas, call rates and the billing mode.
 *
 * Threads   Any.
 */
#pragma once
#include "stream/streams.h"

// AWS's "On-demand Advantage". Calve bills nothing, but follows it in what it allows: more
// consumers and, under a strict profile, warm throughput.
typedef struct {
    int64_t started_ms; // 0 if it never has been.
    int64_t ends_ms;    // 0 until it is turned off, which takes effect no sooner than a day in.
    bool is_active;
} billing_commitment;

#define COMMITMENT_MIN_MS DAY_MS

MUST_USE status streams_get_commitment(stream_service *service, const char *region,
                                       billing_commitment *out, error *err);
MUST_USE status streams_set_commitment(stream_service *service, const char *region, bool is_wanted,
                                       error *err);
