#include "stream/consumers.h"

#include "store/meta/resources.h"
#include "store/meta/tags.h"
#include "stream/internal.h"

#include <inttypes.h>

enum { COMMITTED_CONSUMERS_PER_STREAM = 50 };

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

status consumer_not_found(const stream *s, const char *named, error *err) {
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

status consumer_deregister(stream *s, const consumer *which, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(s->service->uses.meta, &txn, err));
    TRY(meta_run(txn, SQL("DELETE FROM stream_consumers WHERE arn = $1", which->arn), err));
    TRY(resource_forget(txn, which->arn, err));
    TRY(subscriptions_announce(s, txn, NO_SHARD, err));
    TRY(meta_commit(txn, err));
    meta_end(&txn);
    subscriptions_end(s, which->arn);
    return OK;
}
