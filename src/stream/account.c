#include "base/memory.h"
#include "stream/internal.h"

#include <inttypes.h>

static status count_open_shards(meta_txn *txn, const char *region, int64_t *out, error *err) {
    return meta_query_int(txn,
                          SQL("SELECT count(*) FROM streams JOIN stream_shards ON stream_id = id"
                              " WHERE region = $1 AND is_on_demand = 0 AND closed_ms IS NULL",
                              region),
                          out, err);
}

static status count_on_demand(meta_txn *txn, const char *region, int64_t *out, error *err) {
    return meta_query_int(
        txn, SQL("SELECT count(*) FROM streams WHERE region = $1 AND is_on_demand = 1", region),
        out, err);
}

// After the change, so that a refusal rolls it back.
status account_check_quotas(const stream_service *service, meta_txn *txn, const char *region,
                            bool is_on_demand, error *err) {
    quota which = is_on_demand ? QUOTA_STREAMS : QUOTA_SHARDS;
    if (service->uses.profile->quotas[which] == INT64_MAX)
        return OK;
    int64_t used;
    TRY(is_on_demand ? count_on_demand(txn, region, &used, err)
                     : count_open_shards(txn, region, &used, err));
    return profile_check_quota(service->uses.profile, which, used, err);
}

status streams_usage(stream_service *service, const char *region, stream_usage *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->uses.meta, &txn, err));
    TRY(count_open_shards(txn, region, &out->open_shards, err));
    TRY(count_on_demand(txn, region, &out->on_demand_streams, err));
    return meta_query_int(
        txn,
        SQL("SELECT count(*) FROM stream_holds JOIN streams ON stream_id = id WHERE region = $1",
            region),
        &out->channels, err);
}

status streams_pace(stream_service *service, const char *region, const char *operation,
                    int64_t per_second, error *err) {
    const profile *account = service->uses.profile;
    if (!account->strict_aws)
        return OK;
    SCOPED(buffer_release) buffer key = {0};
    buffer_format(&key, "%s %s", region, operation);
    LOCK_SCOPE(&service->lock);
    rate_limit *limit = map_get(&service->paces, buffer_view(&key));
    if (!limit) {
        limit = NEW(rate_limit);
        map_put(&service->paces, buffer_view(&key), limit);
    }
    if (rate_limit_take(limit, 1, per_second))
        return OK;
    return fail(err, ST_LIMIT, "Rate exceeded for %s under account %s: %" PRId64 " calls a second.",
                operation, account->account, per_second);
}

status account_count_change(const stream *s, meta_txn *txn, const char *what, int64_t per_day,
                            error *err) {
    if (!stream_is_strict(s))
        return OK;
    int64_t id = s->identity.id;
    int64_t now_ms = stream_now_ms(s);
    TRY(meta_run(
        txn,
        SQL("DELETE FROM stream_changes WHERE stream_id = $1 AND at_ms <= $2", id, now_ms - DAY_MS),
        err));
    int64_t count;
    TRY(meta_query_int(
        txn,
        SQL("SELECT count(*) FROM stream_changes WHERE stream_id = $1 AND what = $2", id, what),
        &count, err));
    if (count >= per_day)
        return fail(err, ST_LIMIT,
                    "The %s of stream %s can be changed only %" PRId64 " times in 24 hours.", what,
                    s->identity.name, per_day);
    return meta_run(txn, SQL("INSERT INTO stream_changes VALUES ($1, $2, $3)", id, what, now_ms),
                    err);
}

status account_commitment(const stream_service *service, meta_txn *txn, const char *region,
                          billing_commitment *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_query(
        txn, SQL("SELECT started_ms, ends_ms FROM stream_commitments WHERE region = $1", region),
        &mem, &rows, err));
    *out = (billing_commitment){0};
    if (rows.len == 0)
        return OK;
    out->started_ms = row_int(rows.items, 0);
    out->ends_ms = row_int(rows.items, 1);
    out->is_active = out->ends_ms == 0 || clock_now_ms(&service->uses.rt->clock) < out->ends_ms;
    return OK;
}

status streams_get_commitment(stream_service *service, const char *region, billing_commitment *out,
                              error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->uses.meta, &txn, err));
    return account_commitment(service, txn, region, out, err);
}

status streams_set_commitment(stream_service *service, const char *region, bool is_wanted,
                              error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->uses.meta, &txn, err));
    billing_commitment current;
    TRY(account_commitment(service, txn, region, &current, err));
    if (!is_wanted && !current.is_active)
        return OK;
    int64_t now_ms = clock_now_ms(&service->uses.rt->clock);
    int64_t started_ms = current.is_active ? current.started_ms : now_ms;
    int64_t ends_ms = is_wanted ? 0 : MAX(now_ms, started_ms + COMMITMENT_MIN_MS);
    TRY(meta_run(txn,
                 SQL("INSERT INTO stream_commitments VALUES ($1, $2, $3)"
                     " ON CONFLICT (region) DO UPDATE SET started_ms = $2, ends_ms = $3",
                     region, started_ms, ends_ms),
                 err));
    return meta_commit(txn, err);
}
