#include "api/core/body_memory.h"

#include "api/core/service.h"
#include "base/bytes.h"
#include "base/memory.h"

#define UNCOUNTED_BYTES (16 * KIB)
#define WAIT_MS (2 * SECOND_MS) // Short, because it holds a worker.

static void release(void *held) {
    reservation_release(held);
}

status api_reserve_memory(api_call *call, size_t bytes, reservation *out, error *err) {
    budget *requests = &call->services->rt->request_memory;
    // The body holds some of the budget, so a need as large as all of it would never be met.
    if (!budget_reserve(requests, MIN(bytes, requests->limit_bytes / 2), WAIT_MS, out))
        return fail(err, ST_THROTTLED,
                    "The server is short of memory for requests; try again, or raise --memory.");
    return OK;
}

status api_reserve_decoded(api_call *call, size_t bytes, error *err) {
    if (bytes <= UNCOUNTED_BYTES)
        return OK;
    budget *requests = &call->services->rt->request_memory;
    size_t most_bytes = requests->limit_bytes / 2;
    if (bytes > most_bytes)
        return fail_as(err, ST_LIMIT, "BodyTooLarge",
                       "The body would take %zu MiB once decoded, and the limit is %zu MiB, an "
                       "eighth of --memory. Send fewer values at a time.",
                       (bytes + MIB - 1) / MIB, most_bytes / MIB);
    reservation *held = ARENA_NEW(call->mem, reservation);
    TRY(api_reserve_memory(call, bytes, held, err));
    arena_defer(call->mem, release, held);
    return OK;
}

status api_parse_form(api_call *call, slice form, http_pairs *out, error *err) {
    size_t bytes = 2 * form.len;
    // An escape may stand for a dot.
    for (size_t i = 0; i < form.len; i++) {
        if (form.ptr[i] == '&')
            bytes += 2 * DOC_ITEM_BYTES;
        else if (form.ptr[i] == '.' ||
                 slice_equal_folded(slice_take(slice_drop(form, i), 3), SLICE("%2e")))
            bytes += DOC_CONTAINER_BYTES + DOC_ITEM_BYTES;
    }
    TRY(api_reserve_decoded(call, bytes, err));
    return http_parse_query(form, call->mem, out, err);
}
