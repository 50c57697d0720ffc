/* rate_limit.h: a token bucket that holds one second's worth. A zeroed one is full.
 *
 * Threads   Any.
 */
#pragma once
#include "base/status.h"

typedef struct {
    _Atomic int64_t full_at_ns; // When all that was taken will have been paid back.
} rate_limit;

// Takes `amount` if it is there. A full bucket grants any amount, and then runs a debt.
MUST_USE bool rate_limit_take(rate_limit *limit, int64_t amount, int64_t per_second);
