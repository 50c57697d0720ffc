// Each kind of resharding is a planner, which works on a copy of the shards while puts are paused.
#include "stream/internal.h"

#include <inttypes.h>

enum {
    RESCALES_PER_DAY = 10,
    HOT_BYTES_PER_MS = 500,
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
static status store_plan(const reshard_plan *plan, error *err) {
    stream *s = plan->stream;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(s->service->uses.meta, &txn, err));
    VEC_EACH (live, &plan->shards) {
        if (live->shard.start == plan->position || live->shard.end == plan->position)
            TRY(shard_store(txn, s->identity.id, &live->shard, err));
    }
    if (plan->is_rescale)
        TRY(account_count_change(s, txn, "shard count", RESCALES_PER_DAY, err));
    if (plan->open_count > plan->open.len && !s->settings.is_on_demand)
        TRY(account_check_quotas(s->service, txn, s->identity.region, false, err));
    return meta_commit(txn, err);
}

static status plan_and_store(stream *s, planner make_plan, const void *request, error *err) {
    SCOPED(plan_release) reshard_plan plan = {0};
    start_plan(s, &plan);
    TRY(make_plan(&plan, request, err));
    if (plan.open_count > STREAM_MAX_OPEN_SHARDS)
        return fail(err, ST_LIMIT, "A stream can have at most %d open shards.",
                    STREAM_MAX_OPEN_SHARDS);
    status stored = store_plan(&plan, err);
    // After a commit with no answer neither layout is safe for puts, so go on with the new one
    // and store it again. The log stands still until then.
    if (succeeded(stored) || stored.code == ST_UNKNOWN_OUTCOME) {
        LOCK_SCOPE(&s->lock);
        stream_adopt_shards(s, &plan.shards);
        s->shards_in_doubt = failed(stored);
    }
    return stored;
}

static status reshard(stream *s, planner make_plan, const void *request, error *err) {
    TRY(stream_check_alive(s, err));
    stream_pause_puts(s);
    status result = plan_and_store(s, make_plan, request, err);
    stream_resume_puts(s);
    stream_wake_watchers(s);
    return result;
}

static status reshard_on_request(stream *s, planner make_plan, const void *request, error *err) {
    record_log *log;
    TRY(stream_log(s, &log, err));
    LOCK_SCOPE(&s->control);
    return reshard(s, make_plan, request, err);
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
    return reshard_on_request(s, plan_split, &(split_request){id, new_first_hash}, err);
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
    return reshard_on_request(s, plan_merge, (const char *const[]){id, adjacent_id}, err);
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
    return reshard_on_request(s, plan_rescale, &count, err);
}

status stream_widen(stream *s, int64_t count, error *err) {
    if (count <= (int64_t)stream_count_open_shards(s))
        return OK;
    return reshard(s, plan_even_shards, &count, err);
}

// Halving a shard whose load falls on one half, as that of a single key does, would not help.
static bool is_hot(const live_shard *live, int64_t elapsed_ms) {
    const uint64_t *halves = live->traffic.half_bytes;
    return halves[0] > 0 && halves[1] > 0 &&
           halves[0] + halves[1] > (uint64_t)elapsed_ms * HOT_BYTES_PER_MS;
}

typedef VEC(size_t) index_vec;

static status plan_halving(reshard_plan *plan, const void *argument, error *err) {
    (void)err;
    const index_vec *indexes = argument;
    VEC_EACH (index, indexes)
        split(plan, *index, shard_middle(planned(plan, *index)) + 1);
    return OK;
}

status stream_split_hot_shards(stream *s, int64_t elapsed_ms, error *err) {
    size_t most = stream_is_strict(s) ? STREAM_MAX_OPEN_SHARDS : HOT_SPLIT_MAX_SHARDS;
    SCOPED(vec_release) index_vec hot = {0};
    mutex_lock(&s->lock);
    VEC_EACH (route, &s->routes) {
        if (s->settings.is_on_demand && s->routes.len + hot.len < most &&
            is_hot(route->to, elapsed_ms))
            VEC_PUSH(&hot, (size_t)(route->to - s->shards.items));
        memset(route->to->traffic.half_bytes, 0, sizeof route->to->traffic.half_bytes);
    }
    mutex_unlock(&s->lock);
    return hot.len > 0 ? reshard(s, plan_halving, &hot, err) : OK;
}

status stream_settle_shards(stream *s, error *err) {
    return s->shards_in_doubt ? reshard(s, plan_halving, &(index_vec){0}, err) : OK;
}
