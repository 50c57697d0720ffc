// Subscriptions. A node keeps its own in memory. In a cluster, a row for each consumer and shard
// also names the live one, and the others end when they see that.
#include "base/memory.h"
#include "base/random.h"
#include "stream/consumers.h"
#include "stream/internal.h"
#include "stream/metrics.h"

#include <inttypes.h>

#define TAKEOVER_AFTER_MS (5 * SECOND_MS)
#define CONFIRM_PERIOD_MS (5 * SECOND_MS)

struct subscription {
    stream *stream;
    const consumer *who;
    uint32_t shard_number;
    int64_t opened_ms;
    int64_t token;
    _Atomic int64_t confirm_ms; // When to look at the row again, by monotonic_ms.

    // Under the stream's watch_lock.
    log_watcher watcher;
    status_code ending; // ST_OK while it is live.
};

static void wake(const subscription *sub) {
    if (sub->watcher.wake)
        sub->watcher.wake(sub->watcher.context);
}

static void end_subscription(subscription *sub, status_code why) {
    sub->ending = why;
    wake(sub);
}

void subscriptions_end(stream *s, const char *consumer_arn) {
    LOCK_SCOPE(&s->watch_lock);
    VEC_EACH (sub, &s->subscriptions) {
        if (text_equal((*sub)->who->arn, consumer_arn))
            end_subscription(*sub, ST_NOT_FOUND);
    }
}

status subscriptions_announce(const stream *s, meta_txn *txn, uint32_t shard_number, error *err) {
    SCOPED(buffer_release) buffer notice = {0};
    buffer_format(&notice, "%" PRIu32 " %s", shard_number, s->identity.arn);
    return peers_tell_on_commit(s->service->uses.peers, txn, SUBSCRIPTION_TOPIC,
                                buffer_text(&notice), err);
}

void subscriptions_hear(void *context, const char *subject) {
    stream_service *service = context;
    slice stream_arn = slice_text(subject);
    uint64_t shard_number;
    if (!slice_to_u64(slice_cut(&stream_arn, ' '), &shard_number))
        return;
    LOCK_SCOPE(&service->lock);
    stream *s = map_get(&service->streams, stream_arn);
    if (!s)
        return;
    LOCK_SCOPE(&s->watch_lock);
    VEC_EACH (sub, &s->subscriptions) {
        if (shard_number != NO_SHARD && shard_number != (*sub)->shard_number)
            continue;
        (*sub)->confirm_ms = 0;
        wake(*sub);
    }
}

// One that comes too soon ends the earlier one and itself: the row is left with nobody's token.
static status take_row(subscription *sub, error *err) {
    const stream *s = sub->stream;
    int64_t too_soon_ms = stream_is_strict(s) ? sub->opened_ms - TAKEOVER_AFTER_MS : INT64_MAX;
    int64_t token = 0;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(s->service->uses.meta, &txn, err));
    status taken = meta_query_int(
        txn,
        SQL("INSERT INTO stream_subscriptions AS earlier VALUES ($1, $2, $3, $4)"
            " ON CONFLICT (consumer_arn, shard) DO UPDATE SET opened_ms = $4, token ="
            " CASE WHEN earlier.token <> 0 AND earlier.opened_ms > $5 THEN 0 ELSE $3 END"
            " RETURNING token",
            sub->who->arn, sub->shard_number, sub->token, sub->opened_ms, too_soon_ms),
        &token, err);
    if (taken.code == ST_IN_USE)
        return consumer_not_found(s, sub->who->name, err);
    TRY(taken);
    if (token != sub->token)
        sub->ending = ST_IN_USE;
    TRY(subscriptions_announce(s, txn, sub->shard_number, err));
    return meta_commit(txn, err);
}

// An outage of the metadata ends nothing.
static void confirm(subscription *sub) {
    stream *s = sub->stream;
    sub->confirm_ms = monotonic_ms() + CONFIRM_PERIOD_MS;
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    error ignored;
    if (failed(meta_read(s->service->uses.meta,
                         SQL("SELECT token FROM stream_subscriptions"
                             " WHERE consumer_arn = $1 AND shard = $2",
                             sub->who->arn, sub->shard_number),
                         &mem, &rows, &ignored)))
        return;
    if (rows.len == 0 && failed(stream_refresh(s, &ignored)))
        return; // If the whole stream is gone, the next read says so.
    LOCK_SCOPE(&s->watch_lock);
    if (rows.len == 0)
        sub->ending = ST_NOT_FOUND;
    else if (row_int(rows.items, 0) != sub->token)
        sub->ending = ST_IN_USE;
}

// Returns whether the newcomer lives. Where there are rows, they alone decide.
static bool enlist(subscription *sub, bool has_row) {
    stream *s = sub->stream;
    LOCK_SCOPE(&s->watch_lock);
    VEC_EACH (listed, &s->subscriptions) {
        subscription *earlier = *listed;
        if (earlier->ending != ST_OK || earlier->shard_number != sub->shard_number ||
            !text_equal(earlier->who->arn, sub->who->arn))
            continue;
        if (has_row) {
            earlier->confirm_ms = 0;
            wake(earlier);
            continue;
        }
        end_subscription(earlier, ST_IN_USE);
        if (stream_is_strict(s) && sub->opened_ms - earlier->opened_ms < TAKEOVER_AFTER_MS)
            sub->ending = ST_IN_USE;
    }
    VEC_PUSH(&s->subscriptions, sub);
    return sub->ending == ST_OK;
}

status subscription_open(stream *s, const consumer *who, uint32_t shard_number, subscription **out,
                         error *err) {
    bool has_row = peers_are_possible(s->service->uses.peers);
    SCOPED(subscription_close) subscription *sub = NEW(subscription);
    *sub = (subscription){
        .stream = s,
        .who = who,
        .shard_number = shard_number,
        .opened_ms = stream_now_ms(s),
        .token = (int64_t)(random_u64() | 1),
        .confirm_ms = has_row ? 0 : INT64_MAX,
    };
    if (has_row)
        TRY(take_row(sub, err));
    bool is_live = enlist(sub, has_row);
    consumer_measure(s, who->name, METRIC_SUBSCRIBE_SUCCESS, is_live);
    consumer_measure(s, who->name, METRIC_SUBSCRIBE_THROTTLED, !is_live);
    *out = sub;
    sub = NULL;
    return OK;
}

void subscription_watch(subscription *sub, void (*wake)(void *context), void *context) {
    mutex_lock(&sub->stream->watch_lock);
    sub->watcher = (log_watcher){wake, context};
    mutex_unlock(&sub->stream->watch_lock);
    stream_add_watcher(sub->stream, &sub->watcher);
}

status subscription_check(subscription *sub, error *err) {
    stream *s = sub->stream;
    if (monotonic_ms() >= sub->confirm_ms)
        confirm(sub);
    LOCK_SCOPE(&s->watch_lock);
    if (sub->ending == ST_NOT_FOUND)
        return consumer_not_found(s, sub->who->name, err);
    if (sub->ending == ST_IN_USE)
        return fail(err, ST_IN_USE,
                    "Another active subscription exists for this consumer: %s:%s:%s:%s",
                    stream_account(s), s->identity.name, shard_id_of(sub->shard_number).text,
                    sub->who->name);
    return OK;
}

void subscription_close(subscription **sub) {
    subscription *closing = *sub;
    if (!closing)
        return;
    stream *s = closing->stream;
    stream_remove_watcher(s, &closing->watcher);
    LOCK_SCOPE(&s->watch_lock);
    VEC_EACH (listed, &s->subscriptions) {
        if (*listed == closing)
            *listed = s->subscriptions.items[--s->subscriptions.len];
    }
    memory_free(closing);
    *sub = NULL;
}
