#include "stream/consumers.h"

#include "base/memory.h"
#include "store/meta/resources.h"
#include "store/meta/tags.h"
#include "stream/internal.h"
#include "stream/metrics.h"

#include <inttypes.h>

enum { COMMITTED_CONSUMERS_PER_STREAM = 50 };

#define TAKEOVER_AFTER_MS (5 * SECOND_MS)

struct subscription {
    stream *stream;
    const consumer *who;
    uint32_t shard_number;
    int64_t opened_ms;

    // Under the stream's watch_lock.
    stream_watcher watcher;
    status_code ending; // ST_OK while it is live.
};

static status check_consumer_quota(const stream *s, meta_txn *txn, error *err) {
    int64_t count;
    billing_commitment commitment;
    TRY(meta_query_int(
        txn, SQL("SELECT count(*) FROM stream_consumers WHERE stream_id = $1", s->identity.id),
        &count, err));
    TRY(account_commitment(s->service, txn, s->identity.region, &commitment, err));
    if (commitment.is_active && count <= COMMITTED_CONSUMERS_PER_STREAM)
        return OK;
    return profile_check_quota(s->service->uses.profile, QUOTA_CONSUMERS_PER_STREAM, count, err);
}

status consumer_register(stream *s, const char *name, const json_t *tags, arena *mem, consumer *out,
                         error *err) {
    *out = (consumer){.name = arena_copy_text(mem, name), .created_ms = stream_now_ms(s)};
    out->arn = arena_format(mem, "%s/consumer/%s:%" PRId64, s->identity.arn, name,
                            out->created_ms / SECOND_MS);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(s->service->uses.meta, &txn, err));
    status inserted = meta_run(txn,
                               SQL("INSERT INTO stream_consumers VALUES ($1, $2, $3, $4)",
                                   s->identity.id, name, out->arn, out->created_ms),
                               err);
    if (inserted.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "Consumer %s under stream %s already exists for account %s.",
                    name, s->identity.name, stream_account(s));
    if (inserted.code == ST_IN_USE)
        return stream_not_found(s->service, s->identity.name, err);
    TRY(inserted);
    TRY(check_consumer_quota(s, txn, err));
    TRY(tags_put(txn, out->arn, tags, err));
    return meta_commit(txn, err);
}

status consumers_list(stream *s, arena *mem, consumer_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(s->service->uses.meta,
                  SQL("SELECT name, arn, created_ms FROM stream_consumers WHERE stream_id = $1"
                      " ORDER BY name",
                      s->identity.id),
                  mem, &rows, err));
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out, (consumer){row_text(row, 0), row_text(row, 1), row_int(row, 2)});
    return OK;
}

static status consumer_not_found(const stream *s, const char *named, error *err) {
    return fail(err, ST_NOT_FOUND, "Consumer %s under stream %s, account %s not found.", named,
                s->identity.name, stream_account(s));
}

status consumer_find(stream *s, const char *consumer_arn, const char *name, arena *mem,
                     consumer *out, error *err) {
    consumer_vec all = {0};
    TRY(consumers_list(s, mem, &all, err));
    VEC_EACH (candidate, &all) {
        if (consumer_arn ? !text_equal(candidate->arn, consumer_arn)
                         : !text_equal(candidate->name, name))
            continue;
        if (name && !text_equal(candidate->name, name))
            return fail(err, ST_INVALID, "ConsumerName %s does not match ConsumerARN %s.", name,
                        consumer_arn);
        *out = *candidate;
        return OK;
    }
    return consumer_not_found(s, consumer_arn ? consumer_arn : name, err);
}

static void end_subscription(subscription *sub, status_code why) {
    sub->ending = why;
    if (sub->watcher.wake)
        sub->watcher.wake(sub->watcher.context);
}

status consumer_deregister(stream *s, const consumer *which, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(s->service->uses.meta, &txn, err));
    TRY(meta_run(txn, SQL("DELETE FROM stream_consumers WHERE arn = $1", which->arn), err));
    TRY(resource_forget(txn, which->arn, err));
    TRY(meta_commit(txn, err));
    meta_end(&txn);

    LOCK_SCOPE(&s->watch_lock);
    VEC_EACH (sub, &s->subscriptions) {
        if (text_equal((*sub)->who->arn, which->arn))
            end_subscription(*sub, ST_NOT_FOUND);
    }
    return OK;
}

// Returns whether the newcomer lives.
static bool enlist(subscription *sub) {
    stream *s = sub->stream;
    LOCK_SCOPE(&s->watch_lock);
    VEC_EACH (listed, &s->subscriptions) {
        subscription *earlier = *listed;
        if (earlier->ending != ST_OK || earlier->shard_number != sub->shard_number ||
            !text_equal(earlier->who->arn, sub->who->arn))
            continue;
        end_subscription(earlier, ST_IN_USE);
        if (stream_is_strict(s) && sub->opened_ms - earlier->opened_ms < TAKEOVER_AFTER_MS)
            sub->ending = ST_IN_USE;
    }
    VEC_PUSH(&s->subscriptions, sub);
    return sub->ending == ST_OK;
}

subscription *subscription_open(stream *s, const consumer *who, uint32_t shard_number) {
    subscription *sub = NEW(subscription);
    *sub = (subscription){s, who, shard_number, .opened_ms = stream_now_ms(s)};
    bool is_live = enlist(sub);
    consumer_measure(s, who->name, METRIC_SUBSCRIBE_SUCCESS, is_live);
    consumer_measure(s, who->name, METRIC_SUBSCRIBE_THROTTLED, !is_live);
    return sub;
}

void subscription_watch(subscription *sub, void (*wake)(void *context), void *context) {
    mutex_lock(&sub->stream->watch_lock);
    sub->watcher = (stream_watcher){wake, context};
    mutex_unlock(&sub->stream->watch_lock);
    stream_add_watcher(sub->stream, &sub->watcher);
}

status subscription_check(subscription *sub, error *err) {
    stream *s = sub->stream;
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
