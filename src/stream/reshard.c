// Each kind of resharding is a planner, which works on a copy of the shards while puts are paused.
#include "stream/internal.h"

#include <inttypes.h>

enum {
    RESCALES_PER_DAY = 10,
    // Without AWS's rates more shards add no capacity, only parallel readers.
    HOT_SPLIT_MAX_SHARDS = 64,
    // Even widths for different counts round differently. Ends this close count as the same.
    SAME_END_DISTANCE = 1 << 20,
};

#define NO_INDEX SIZE_MAX

// Shards are named by their index in `shards`, which are the stream's and then the new ones.
typedef struct {
    stream *stream;
    live_shards shards;
    VEC(size_t) open; // At the start, in order of hash key.
    size_t open_count;
    uint64_t position;
    int64_t now_ms;
    bool is_rescale;
} reshard_plan;

typedef status (*planner)(reshard_plan *plan, const void *request, error *err);

static void plan_release(reshard_plan *plan) {
    vec_release(&plan->shards);
    vec_release(&plan->open);
}

static shard *planned(reshard_plan *plan, size_t index) {
    return &plan->shards.items[index].shard;
}

static size_t add_child(reshard_plan *plan, uint128 first_hash, uint128 last_hash, uint32_t parent,
                        uint32_t adjacent_parent) {
    shard child = {
        .number = planned(plan, plan->shards.len - 1)->number + 1,
        .parents = {parent, adjacent_parent},
        .first_hash = first_hash,
        .last_hash = last_hash,
        .start = plan->position,
        .created_ms = plan->now_ms,
    };
    VEC_PUSH(&plan->shards, (live_shard){.shard = child});
    plan->open_count++;
    return plan->shards.len - 1;
}

static shard close_shard(reshard_plan *plan, size_t index) {
    shard *closing = planned(plan, index);
    closing->is_closed = true;
    closing->end = plan->position;
    closing->closed_ms = plan->now_ms;
    plan->open_count--;
    return *closing;
}

// Returns the lower child. The upper one follows it.
static size_t split(reshard_plan *plan, size_t index, uint128 new_first_hash) {
    shard parent = close_shard(plan, index);
    size_t lower = add_child(plan, parent.first_hash, new_first_hash - 1, parent.number, NO_SHARD);
    add_child(plan, new_first_hash, parent.last_hash, parent.number, NO_SHARD);
    return lower;
}

static size_t merge(reshard_plan *plan, size_t index, size_t adjacent_index) {
    shard one = close_shard(plan, index);
    shard other = close_shard(plan, adjacent_index);
    return add_child(plan, MIN(one.first_hash, other.first_hash),
                     MAX(one.last_hash, other.last_hash), one.number, other.number);
}

static void start_plan(stream *s, reshard_plan *plan) {
    plan->stream = s;
    plan->position = record_log_extent(s->log).end.position;
    plan->now_ms = stream_now_ms(s);
    LOCK_SCOPE(&s->lock);
    VEC_EACH (live, &s->shards) {
        VEC_PUSH(&plan->shards, *live);
        // A child is never older than its parent, whatever the clock does.
        plan->now_ms = MAX(plan->now_ms, live->shard.created_ms);
    }
    VEC_EACH (route, &s->routes)
        VEC_PUSH(&plan->open, (size_t)(route->to - s->shards.items));
    plan->open_count = plan->open.len;
}

// Stores every shard that begins or ends at the plan's position.
static status store_plan(const reshard_plan *plan, meta_txn *txn, error *err) {
    stream *s = plan->stream;
    VEC_EACH (live, &plan->shards) {
        if (live->shard.start == plan->position || live->shard.end == plan->position)
            TRY(shard_store(txn, s->identity.id, &live->shard, err));
    }
    if (plan->is_rescale)
        TRY(account_count_change(s, txn, "shard count", RESCALES_PER_DAY, err));
    if (plan->open_count > plan->open.len && !s->settings.is_on_demand)
        TRY(account_check_quotas(s->service, txn, s->identity.region, false, err));
    return OK;
}

typedef struct {
    planner make_plan;
    const void *request;
} resharding;

static status plan_and_store(stream *s, meta_txn *txn, void *argument, error *err) {
    const resharding *wanted = argument;
    TRY(record_log_refresh(s->log, txn, err));
    SCOPED(plan_release) reshard_plan plan = {0};
    start_plan(s, &plan);
    TRY(wanted->make_plan(&plan, wanted->request, err));
    if (plan.open_count > STREAM_MAX_OPEN_SHARDS)
        return fail(err, ST_LIMIT, "A stream can have at most %d open shards.",
                    STREAM_MAX_OPEN_SHARDS);
    return store_plan(&plan, txn, err);
}

static status reshard(stream *s, planner make_plan, const void *request, error *err) {
    record_log *log;
    TRY(stream_log(s, &log, err));
    return stream_change(s, plan_and_store, &(resharding){make_plan, request}, err);
}

static status refuse_on_demand(const stream *s, error *err) {
    return fail_as(err, ST_INVALID, "Validation",
                   "Request is invalid. Stream %s under account %s is in On-Demand mode.",
                   s->identity.name, stream_account(s));
}

static status find_open(reshard_plan *plan, const char *id, size_t *index, error *err) {
    stream *s = plan->stream;
    if (s->settings.is_on_demand && stream_is_strict(s))
        return refuse_on_demand(s, err);
    shard found;
    TRY(stream_find_shard(s, id, &found, err));
    VEC_EACH (open, &plan->open) {
        *index = *open;
        if (planned(plan, *open)->number == found.number)
            return OK;
    }
    return fail(err, ST_INVALID,
                "Shard %s in stream %s under account %s has already been merged or split, and "
                "thus is not eligible for merging or splitting.",
                id, s->identity.name, stream_account(s));
}

typedef struct {
    const char *id;
    uint128 new_first_hash;
} split_request;

static status plan_split(reshard_plan *plan, const void *argument, error *err) {
    const split_request *request = argument;
    size_t index = 0;
    TRY(find_open(plan, request->id, &index, err));
    const shard *parent = planned(plan, index);
    if (request->new_first_hash <= parent->first_hash ||
        request->new_first_hash > parent->last_hash)
        return fail(err, ST_INVALID,
                    "NewStartingHashKey must be greater than %s and at most %s to split shard %s.",
                    hash_key_to_text(parent->first_hash).text,
                    hash_key_to_text(parent->last_hash).text, request->id);
    split(plan, index, request->new_first_hash);
    return OK;
}

status stream_split(stream *s, const char *id, uint128 new_first_hash, error *err) {
    return reshard(s, plan_split, &(split_request){id, new_first_hash}, err);
}

static bool comes_right_before(const shard *lower, const shard *upper) {
    return upper->first_hash > 0 && lower->last_hash == upper->first_hash - 1;
}

static status plan_merge(reshard_plan *plan, const void *argument, error *err) {
    const char *const *ids = argument;
    size_t one = 0;
    size_t other = 0;
    TRY(find_open(plan, ids[0], &one, err));
    TRY(find_open(plan, ids[1], &other, err));
    if (!comes_right_before(planned(plan, one), planned(plan, other)) &&
        !comes_right_before(planned(plan, other), planned(plan, one)))
        return fail(err, ST_INVALID,
                    "Shards %s and %s in stream %s under account %s are not an adjacent pair of "
                    "shards eligible for merging",
                    ids[0], ids[1], plan->stream->identity.name, stream_account(plan->stream));
    merge(plan, one, other);
    return OK;
}

status stream_merge(stream *s, const char *id, const char *adjacent_id, error *err) {
    return reshard(s, plan_merge, (const char *const[]){id, adjacent_id}, err);
}

// Walks up the hash keys, cutting at each new end and joining the pieces below it.
static status plan_even_shards(reshard_plan *plan, const void *argument, error *err) {
    (void)err;
    int64_t count = *(const int64_t *)argument;
    size_t next_open = 0;
    size_t left_over = NO_INDEX;
    for (int64_t i = 0; i < count; i++) {
        uint128 end = even_last_hash(i, count);
        uint128 slack = i == count - 1 ? 0 : SAME_END_DISTANCE;
        size_t joined = NO_INDEX;
        do {
            size_t piece = left_over != NO_INDEX ? left_over : plan->open.items[next_open++];
            left_over = NO_INDEX;
            if (planned(plan, piece)->last_hash > end + slack) {
                piece = split(plan, piece, end + 1);
                left_over = piece + 1;
            }
            joined = joined == NO_INDEX ? piece : merge(plan, joined, piece);
        } while (planned(plan, joined)->last_hash < end - slack);
    }
    return OK;
}

static status plan_rescale(reshard_plan *plan, const void *argument, error *err) {
    int64_t count = *(const int64_t *)argument;
    int64_t current = (int64_t)plan->open_count;
    if (plan->stream->settings.is_on_demand)
        return refuse_on_demand(plan->stream, err);
    if (count > 2 * current || 2 * count < current)
        return fail(err, ST_LIMIT,
                    "UpdateShardCount can at most double or halve the open shards. There are "
                    "%" PRId64 ", and the target is %" PRId64 ".",
                    current, count);
    plan->is_rescale = true;
    return plan_even_shards(plan, argument, err);
}

status stream_rescale(stream *s, int64_t count, error *err) {
    return reshard(s, plan_rescale, &count, err);
}

static status plan_widening(reshard_plan *plan, const void *argument, error *err) {
    (void)argument;
    int64_t count = plan->stream->settings.warm_mibps;
    return count > (int64_t)plan->open_count ? plan_even_shards(plan, &count, err) : OK;
}

status stream_widen(stream *s, error *err) {
    if (stream_get_settings(s).warm_mibps <= (int64_t)stream_count_open_shards(s))
        return OK;
    return reshard(s, plan_widening, NULL, err);
}

static size_t most_hot_shards(const stream *s) {
    return stream_is_strict(s) ? STREAM_MAX_OPEN_SHARDS : HOT_SPLIT_MAX_SHARDS;
}

static status plan_halving(reshard_plan *plan, const void *argument, error *err) {
    (void)err;
    stream *s = plan->stream;
    const shard_numbers *hot = argument;
    VEC_EACH (number, hot) {
        const live_shard *live = stream_live_shard(s, *number);
        if (live && !live->shard.is_closed && s->settings.is_on_demand &&
            plan->open_count < most_hot_shards(s))
            split(plan, (size_t)(live - s->shards.items), shard_middle(&live->shard) + 1);
    }
    return OK;
}

status stream_halve(stream *s, const shard_numbers *hot, error *err) {
    if (hot->len == 0 || stream_count_open_shards(s) >= most_hot_shards(s))
        return OK;
    return reshard(s, plan_halving, hot, err);
}
