#include "base/budget.h"

#include "base/clock.h"

static bool fits(const budget *b, size_t bytes) {
    return bytes == 0 || b->used_bytes == 0 ||
           (b->used_bytes <= b->limit_bytes && bytes <= b->limit_bytes - b->used_bytes);
}

bool budget_reserve(budget *b, size_t bytes, int64_t wait_ms, reservation *out) {
    *out = (reservation){0};
    int64_t deadline_ms = wait_ms > 0 ? monotonic_ms() + (wait_ms < DAY_MS ? wait_ms : DAY_MS) : 0;
    LOCK_SCOPE(&b->lock);
    while (!fits(b, bytes)) {
        if (!condition_wait_until(&b->released, &b->lock, deadline_ms))
            return false;
    }
    b->used_bytes += bytes;
    *out = (reservation){b, bytes};
    return true;
}

void budget_overdraw(budget *b, size_t bytes, reservation *r) {
    if (bytes <= r->bytes)
        return;
    LOCK_SCOPE(&b->lock);
    b->used_bytes += bytes - r->bytes;
    *r = (reservation){b, bytes};
}

void reservation_shrink(reservation *r, size_t keep_bytes) {
    if (keep_bytes >= r->bytes)
        return;
    LOCK_SCOPE(&r->from->lock);
    r->from->used_bytes -= r->bytes - keep_bytes;
    r->bytes = keep_bytes;
    condition_broadcast(&r->from->released);
}

void reservation_release(reservation *r) {
    reservation_shrink(r, 0);
    *r = (reservation){0};
}

size_t budget_used(budget *b) {
    LOCK_SCOPE(&b->lock);
    return b->used_bytes;
}
