/* internal.h: the state of the stream service, for its own files alone.
 *
 * Locks are taken in this order: a stream's `control`, a metadata transaction, the service's lock
 * or the stream's `lock`. A stream's `watch_lock` and `metrics_lock` are taken with no other but
 * `control`.
 */
#pragma once
#include "base/map.h"
#include "base/pool.h"
#include "base/rate_limit.h"
#include "store/log/record_log.h"
#include "stream/account.h"
#include "stream/shards.h"

#include <stdatomic.h>

struct stream_service {
    stream_dependencies uses;
    ticker *upkeep;
    int64_t last_upkeep_ms; // The ticker's.
    _Atomic bool is_closing;

    mutex lock;
    map streams; // By ARN: those that have been used since the start. The map holds a handle.
    map paces;   // A rate_limit by region and operation.
};

// A shard's allowances under a strict profile, and its load.
typedef struct {
    rate_limit records_in;
    rate_limit bytes_in;
    rate_limit reads;
    rate_limit bytes_out;
    rate_limit seeks;
    uint64_t half_bytes[2]; // Put to each half of its range since the last upkeep.
} shard_traffic;

typedef struct {
    shard shard;
    shard_traffic traffic;
} live_shard;

typedef VEC(live_shard) live_shards;

typedef struct {
    uint128 last_hash;
    live_shard *to;
} shard_route;

typedef struct {
    void (*wake)(void *context);
    void *context;
} stream_watcher;

struct stream {
    stream_service *service;
    stream_identity identity;
    arena mem;
    _Atomic size_t handles;
    record_log *_Atomic log; // Opened at first need: see stream_log.

    mutex control; // Held throughout each change to settings or shards, deletion and trimming.

    mutex lock;
    stream_settings settings;
    live_shards shards;      // By number.
    VEC(shard_route) routes; // The open ones, by hash key.
    bool shards_in_doubt;    // Their last change may not have been stored, so puts must not use it.
    bool is_deleted;
    bool is_paused;
    size_t puts_in_flight;
    condition puts_changed;
    uint128 last_placed_hash;
    map claimed_keys; // A set: see receipts.h.
    map released;     // A position (uint64_t) by channel ARN.

    mutex watch_lock;
    VEC(stream_watcher *) watchers;
    VEC(struct subscription *) subscriptions;

    mutex metrics_lock;
    map metrics;
};

static inline int64_t stream_now_ms(const stream *s) {
    return clock_now_ms(&s->service->uses.rt->clock);
}

static inline const char *stream_account(const stream *s) {
    return s->service->uses.profile->account;
}

static inline bool stream_is_strict(const stream *s) {
    return s->service->uses.profile->strict_aws;
}

// The last hash key of the shard's lower half.
static inline uint128 shard_middle(const shard *of) {
    return of->first_hash + (of->last_hash - of->first_hash) / 2;
}

// handle.c
stream *stream_retain(stream *s);
MUST_USE status stream_not_found(const stream_service *service, const char *name, error *err);
MUST_USE status stream_check_alive(stream *s, error *err);
MUST_USE status stream_log(stream *s, record_log **out, error *err); // Not under `control`.
void stream_forget(stream *s);                                       // After its deletion.
void stream_pause_puts(stream *s); // Under `control`. Returns when none is in flight.
void stream_resume_puts(stream *s);
void stream_add_watcher(stream *s, stream_watcher *watcher);
void stream_remove_watcher(stream *s, const stream_watcher *watcher); // It need not be there.
void stream_wake_watchers(stream *s);

// shards.c
live_shard *stream_live_shard(stream *s, uint32_t number); // Under `lock`. Null if there is none.
int64_t stream_horizon_ms(const stream *s); // Under either lock: when the retention period starts.
void stream_adopt_shards(stream *s, live_shards *shards); // Under `lock`. Takes them.
MUST_USE status shards_load(meta_txn *txn, stream *s, error *err);
MUST_USE status shard_store(meta_txn *txn, int64_t stream_id, const shard *stored, error *err);
uint128 even_last_hash(int64_t index, int64_t count);

// reshard.c, all under `control`, with the log open.
MUST_USE status stream_widen(stream *s, int64_t count, error *err); // To at least so many shards.
MUST_USE status stream_split_hot_shards(stream *s, int64_t elapsed_ms, error *err);
MUST_USE status stream_settle_shards(stream *s, error *err); // Ends `shards_in_doubt`.

// account.c
MUST_USE status account_check_quotas(const stream_service *service, meta_txn *txn,
                                     const char *region, bool is_on_demand, error *err);
MUST_USE status account_commitment(const stream_service *service, meta_txn *txn, const char *region,
                                   billing_commitment *out, error *err);
// Counts a change that AWS allows only so often in a day. ST_LIMIT past that, if strict.
MUST_USE status account_count_change(const stream *s, meta_txn *txn, const char *what,
                                     int64_t per_day, error *err);

// holds.c
MUST_USE status holds_count(meta_txn *txn, int64_t stream_id, int64_t *out, error *err);
void stream_note_released(stream *s, const char *channel_arn, uint64_t position);
MUST_USE status stream_held_from(stream *s, uint64_t *position, error *err);

// upkeep.c
int64_t streams_upkeep(void *argument); // A tick; its argument is the service.
MUST_USE status streams_erase_deleted(stream_service *service, error *err);
