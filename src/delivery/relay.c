#include "delivery/relay.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/random.h"
#include "delivery/channel_source.h"
#include "delivery/channel_store.h"
#include "delivery/legs.h"
#include "store/meta/peers.h"

// A leg costs a snapshot and a file in each partition, so a short one is not worth another node.
#define STEP_BYTES (4 * MIB)
enum { MIN_LEG_STEPS = 4, MAX_LEG_STEPS = 48, MAX_LEGS = 16 };

enum {
    POLL_MS = 20,
    LEADER_PATIENCE_MS = 5000, // At least, for each next leg.
    HELPER_PATIENCE_MS = 30000,
};

typedef VEC(leg) leg_vec;

typedef status (*leg_counter)(meta_store *meta, const leg *own, int64_t *out, error *err);

// Waits for some legs to finish, for as long as one does every `patience_ms`.
static status await_legs(const delivery_round *r, const leg *own, leg_counter count,
                         int64_t patience_ms, bool *are_late, error *err) {
    int64_t left = INT64_MAX;
    *are_late = false;
    for (int64_t deadline_ms = INT64_MAX; !*are_late; sleep_ms(POLL_MS)) {
        if (atomic_load(r->is_cancelled))
            return fail(err, ST_CANCELLED, "the channel is stopping");
        int64_t before = left;
        TRY(count(r->uses->meta, own, &left, err));
        if (left == 0)
            return OK;
        if (left < before)
            deadline_ms = monotonic_ms() + patience_ms;
        *are_late = monotonic_ms() >= deadline_ms;
    }
    return OK;
}

// Lets the later legs commit if this one has come to its end, and else calls them off.
static status pass_on(delivery_round *r, const leg *own, error *err) {
    meta_store *meta = r->uses->meta;
    bool is_whole = r->has_committed && (!own->until || json_equal(r->end.place, own->until));
    if (!is_whole)
        TRY(legs_withdraw_from(meta, own, own->number + r->has_committed, err));
    return r->has_committed ? leg_finish(meta, own, &r->tally, err) : OK;
}

// Leading

// No legs unless there is enough for two.
static status plan_legs(delivery_round *r, const json_t *place, leg_vec *legs, error *err) {
    size_t nodes = MIN(peers_count(r->uses->peers), MAX_LEGS);
    size_t max_steps = nodes * MAX_LEG_STEPS;
    source_places steps = {0};
    if (nodes > 1)
        TRY(source_divide(r->source, place, STEP_BYTES, max_steps, &r->mem, &steps, err));
    size_t count = MIN(nodes, steps.len / MIN_LEG_STEPS);
    if (count < 2)
        return OK;
    leg next = {r->channel.id, arena_copy_text(&r->mem, uuid_random().text), .until = place};
    for (size_t i = 0; i < count; i++) {
        next.number = (int64_t)i;
        next.from = next.until;
        next.until = steps.items[((i + 1) * steps.len / count) - 1];
        VEC_PUSH_IN(&r->mem, legs, next);
    }
    if (steps.len < max_steps)
        legs->items[count - 1].until = NULL;
    return OK;
}

static status lead(delivery_round *r, const leg *own, error *err) {
    int64_t started_ms = monotonic_ms();
    r->until = own->until;
    TRY(round_deliver(r, err));
    TRY(pass_on(r, own, err));
    TRY(legs_withdraw_unclaimed(r->uses->meta, own, err));
    int64_t patience_ms = MAX(3 * (monotonic_ms() - started_ms), LEADER_PATIENCE_MS);
    bool are_late;
    TRY(await_legs(r, own, legs_count_running, patience_ms, &are_late, err));
    if (are_late)
        LOG_WARNING(&r->uses->rt->log, "channel %s goes on without a node that is late",
                    r->channel.settings.name);
    return OK;
}

status relay_deliver(delivery_round *r, const json_t *place, error *err) {
    leg_vec legs = {0};
    error unplanned; // The round meets the same fault, if it is one.
    if (failed(plan_legs(r, place, &legs, &unplanned)) || !legs.len ||
        failed(legs_offer(r->uses, legs.items, legs.len, &unplanned)))
        return round_deliver(r, err);
    status led = lead(r, legs.items, err);
    error ignored;
    status collected =
        legs_collect(r->uses->meta, legs.items, &r->mem, &r->tally, failed(led) ? &ignored : err);
    TRY(led);
    TRY(collected);
    return round_catch_up(r, err);
}

// Helping

static status await_turn(delivery_round *r, const void *context, error *err) {
    bool are_late;
    TRY(await_legs(r, context, leg_count_ahead, HELPER_PATIENCE_MS, &are_late, err));
    return are_late ? fail(err, ST_CANCELLED, "the legs before it are late") : OK;
}

static status run_leg(delivery_round *r, const leg *own, error *err) {
    TRY(channel_read(r->uses, own->channel_id, &r->mem, &r->channel, err));
    TRY(channel_open_source(r->uses, &r->channel, &r->source, err));
    r->ahead = (round_ahead){own->from, await_turn, own};
    r->until = own->until;
    status result = round_deliver(r, err);
    source_close(&r->source);
    return result;
}

status relay_help(delivery_round *r, void (*claimed)(void *context), void *context, error *err) {
    leg own;
    TRY(leg_claim(r->uses, &r->mem, &own, err));
    claimed(context);
    status result = run_leg(r, &own, err);
    error ignored;
    status passed = pass_on(r, &own, failed(result) ? &ignored : err);
    TRY(result);
    return passed;
}
