#include "base/rate_limit.h"

#include "base/bytes.h"
#include "base/clock.h"

#include <stdatomic.h>

#define SECOND_NS INT64_C(1000000000)

bool rate_limit_take(rate_limit *limit, int64_t amount, int64_t per_second) {
    int64_t now_ns = monotonic_ns();
    int64_t cost_ns = (int64_t)((int128)amount * SECOND_NS / per_second);
    int64_t full_at_ns = limit->full_at_ns;
    for (;;) {
        int64_t owed_ns = MAX(full_at_ns - now_ns, 0);
        if (owed_ns > 0 && owed_ns + cost_ns > SECOND_NS)
            return false;
        int64_t next_ns = now_ns + owed_ns + cost_ns;
        if (atomic_compare_exchange_weak(&limit->full_at_ns, &full_at_ns, next_ns))
            return true;
    }
}
