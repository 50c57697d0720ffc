/* internal.h: the state of the stream service, for its own files alone.
 *
 * Locks are taken in this order: a stream's `control` or the service's `loading`, a metadata
 * transaction, the service's lock or the stream's `lock`. A stream's `watch_lock` and
 * `metrics_lock` are taken outside transactions and the stream's `lock`.
 */
#pragma once
#include "base/map.h"
#include "base/pool.h"
#include "base/rate_limit.h"
#include "store/log/record_log.h"
#include "stream/account.h"
#include "stream/shards.h"

#include <stdatomic.h>

#define SUBSCRIPTION_TOPIC "subscription"

struct stream_service {
    stream_dependencies uses;
    peer_listener subscriptions_listener;
    pool *rerouters; // For puts that were fenced: that may wait, which a log's threads must not.
    ticker *upkeep;
    int64_t last_upkeep_ms; // The ticker's.
    _Atomic bool is_closing;

    mutex loading; // So that a stream that is deleted while it loads is not listed afterwards.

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
typedef VEC(uint32_t) shard_numbers;

// What the metadata says of a stream.
typedef struct {
    bool exists;
    int64_t revision;
    stream_settings settings;
    live_shards shards;
} stream_state;

typedef struct {
    uint128 last_hash;
    live_shard *to;
} shard_route;

typedef VEC(shard_route) shard_routes;

struct stream {
    stream_service *service;
    stream_identity identity;
    arena mem;
    _Atomic size_t handles;
    record_log *_Atomic log; // Opened at first need: see stream_log.

    mutex control; // Held throughout each change to settings or shards, deletion and trimming.
    _Atomic bool is_in_doubt; // Its last change may not have been stored, so puts must wait.

    mutex lock;
    _Atomic int64_t revision;
    stream_settings settings;
    live_shards shards;  // By number.
    shard_routes routes; // The open ones, by hash key.
    bool is_deleted;
    bool is_paused;
    size_t puts_in_flight;
    condition puts_changed;
    uint128 last_placed_hash;
    map claimed_keys; // A set: see receipts.h.
    map released;     // A position (uint64_t) by channel ARN.

    mutex watch_lock;
    VEC(log_watcher *) watchers;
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
void stream_add_watcher(stream *s, log_watcher *watcher);
void stream_remove_watcher(stream *s, const log_watcher *watcher); // It need not be there.
void stream_wake_watchers(stream *s);

// state.c. The last three are not for use under `control`.
MUST_USE status stream_state_load(meta_txn *txn, const stream_identity *of, stream_state *out,
                                  error *err);
void stream_state_release(stream_state *state);
void stream_adopt(stream *s, stream_state *state); // Takes its shards.
// Stores a change. It runs under `control`, with the stream up to date, and no put on any node can
// be stored meanwhile.
typedef status (*stream_editor)(stream *s, meta_txn *txn, void *request, error *err);
MUST_USE status stream_change(stream *s, stream_editor edit, void *request, error *err);
// With the changes that this node has heard of. No I/O unless there are some.
MUST_USE status stream_catch_up(stream *s, error *err);
// With every change and every put that any node has acknowledged.
MUST_USE status stream_refresh(stream *s, error *err);

// shards.c
// Under either lock. Null if there is none.
live_shard *stream_live_shard(stream *s, uint32_t number);
int64_t stream_horizon_ms(const stream *s); // Under either lock: when the retention period starts.
void stream_adopt_shards(stream *s, live_shards *shards); // Under `lock`. Takes them.
MUST_USE status shards_load(meta_txn *txn, const stream_identity *of, live_shards *out, error *err);
MUST_USE status shard_store(meta_txn *txn, int64_t stream_id, const shard *stored, error *err);
uint128 even_last_hash(int64_t index, int64_t count);

// reshard.c
MUST_USE status stream_widen(stream *s, error *err); // To the shards of its warm throughput.
// Splits those that are still open, as far as more shards are of use.
MUST_USE status stream_halve(stream *s, const shard_numbers *hot, error *err);

// load.c
MUST_USE status stream_split_hot_shards(stream *s, int64_t elapsed_ms, error *err);

// consumers.c
MUST_USE status consumer_not_found(const stream *s, const char *named, error *err);

// subscriptions.c
void subscriptions_end(stream *s, const char *consumer_arn); // This node's.
// Has other nodes look at those to a shard, or to all for NO_SHARD.
MUST_USE status subscriptions_announce(const stream *s, meta_txn *txn, uint32_t shard_number,
                                       error *err);
void subscriptions_hear(void *context, const char *subject); // Its context is the service.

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
MUST_USE status stream_note_released(stream *s, const char *channel_arn, uint64_t position,
                                     error *err);
MUST_USE status stream_held_from(stream *s, uint64_t *position, error *err);

// upkeep.c
int64_t streams_upkeep(void *argument); // A tick; its argument is the service.
MUST_USE status streams_erase_deleted(stream_service *service, error *err);
