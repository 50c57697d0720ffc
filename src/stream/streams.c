// Creating, changing, listing and deleting streams.
#include "base/arn.h"
#include "store/meta/resources.h"
#include "store/meta/tags.h"
#include "stream/internal.h"

#include <inttypes.h>

enum { MODE_SWITCHES_PER_DAY = 2 };

static status check_settings(const stream_settings *settings, error *err) {
    if (settings->retention_hours < RETENTION_MIN_HOURS ||
        settings->retention_hours > RETENTION_MAX_HOURS)
        return fail(err, ST_INVALID,
                    "The retention period must be from %d to %d hours, and %" PRId64 " is not.",
                    RETENTION_MIN_HOURS, RETENTION_MAX_HOURS, settings->retention_hours);
    if (settings->places_records && !settings->is_on_demand)
        return fail(err, ST_INVALID,
                    "The AUTO record distribution strategy is only for on-demand streams.");
    if (settings->warm_mibps > 0 && !settings->is_on_demand)
        return fail_as(err, ST_INVALID, "Validation",
                       "Warm throughput is only for on-demand streams.");
    if (settings->warm_mibps > STREAM_MAX_OPEN_SHARDS)
        return fail(err, ST_LIMIT, "Warm throughput can be at most %d MiB/s.",
                    STREAM_MAX_OPEN_SHARDS);
    return OK;
}

static status check_may_warm(const stream_service *service, meta_txn *txn, const char *region,
                             error *err) {
    billing_commitment commitment;
    TRY(account_commitment(service, txn, region, &commitment, err));
    if (service->uses.profile->strict_aws && !commitment.is_active)
        return fail_as(err, ST_INVALID, "Validation",
                       "Warm throughput needs the minimum throughput billing commitment. Enable "
                       "it with UpdateAccountSettings.");
    return OK;
}

static status store_settings(meta_txn *txn, int64_t id, const stream_settings *settings,
                             error *err) {
    return meta_run(txn,
                    SQL("UPDATE streams SET is_on_demand = $2, places_records = $3,"
                        " retention_hours = $4, max_record_kib = $5, warm_mibps = $6,"
                        " shard_metrics = $7 WHERE id = $1",
                        id, settings->is_on_demand, settings->places_records,
                        settings->retention_hours, settings->max_record_kib, settings->warm_mibps,
                        settings->shard_metrics),
                    err);
}

static status count_first_shards(const stream_request *request, int64_t *out, error *err) {
    if (request->settings.is_on_demand) {
        *out = MAX(ON_DEMAND_FIRST_SHARDS, request->settings.warm_mibps);
        if (request->shard_count == 0)
            return OK;
        return fail(err, ST_INVALID,
                    "ShardCount cannot be set while creating stream in On-Demand StreamMode");
    }
    *out = request->shard_count;
    if (*out == 0)
        return fail(err, ST_INVALID, "ShardCount is required for a provisioned stream.");
    if (*out > STREAM_MAX_OPEN_SHARDS)
        return fail(err, ST_LIMIT, "A stream can have at most %d open shards.",
                    STREAM_MAX_OPEN_SHARDS);
    return OK;
}

static status store_first_shards(meta_txn *txn, int64_t id, int64_t count, int64_t now_ms,
                                 error *err) {
    for (int64_t i = 0; i < count; i++) {
        shard first = {
            .number = (uint32_t)i,
            .parents = {NO_SHARD, NO_SHARD},
            .first_hash = i == 0 ? 0 : even_last_hash(i - 1, count) + 1,
            .last_hash = even_last_hash(i, count),
            .created_ms = now_ms,
        };
        TRY(shard_store(txn, id, &first, err));
    }
    return OK;
}

status streams_create(stream_service *service, const stream_request *request, error *err) {
    int64_t shard_count;
    TRY(check_settings(&request->settings, err));
    TRY(count_first_shards(request, &shard_count, err));

    SCOPED(arena_release) arena mem = {0};
    const char *account = service->uses.profile->account;
    const char *stream_arn =
        arn_format(&mem, "kinesis", request->region, account, "stream/%s", request->name);
    int64_t now_ms = clock_now_ms(&service->uses.rt->clock);
    int64_t id;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->uses.meta, &txn, err));
    TRY(meta_next_id(txn, "streams", &id, err));
    status inserted = meta_run(txn,
                               SQL("INSERT INTO streams (id, arn, region, name, created_ms)"
                                   " VALUES ($1, $2, $3, $4, $5)",
                                   id, stream_arn, request->region, request->name, now_ms),
                               err);
    if (inserted.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "Stream %s under account %s already exists.", request->name,
                    account);
    TRY(inserted);
    if (request->settings.warm_mibps > 0)
        TRY(check_may_warm(service, txn, request->region, err));
    TRY(store_settings(txn, id, &request->settings, err));
    TRY(record_log_create(service->uses.logs, txn, id, err));
    TRY(store_first_shards(txn, id, shard_count, now_ms, err));
    TRY(account_check_quotas(service, txn, request->region, request->settings.is_on_demand, err));
    TRY(tags_put(txn, stream_arn, request->tags, err));
    return meta_commit(txn, err);
}

static status check_mode_switch(stream *s, meta_txn *txn, bool to_on_demand, error *err) {
    int64_t holds;
    TRY(holds_count(txn, s->identity.id, &holds, err));
    if (holds > 0 && !to_on_demand)
        return fail(err, ST_IN_USE,
                    "Stream %s under account %s cannot be switched to Provisioned mode because it "
                    "is associated with one or more channels.",
                    s->identity.name, stream_account(s));
    TRY(account_count_change(s, txn, "capacity mode", MODE_SWITCHES_PER_DAY, err));
    return account_check_quotas(s->service, txn, s->identity.region, to_on_demand, err);
}

typedef struct {
    settings_edit edit;
    void *context;
} settings_request;

static status replace_settings(stream *s, meta_txn *txn, void *argument, error *err) {
    const settings_request *request = argument;
    stream_settings wanted = s->settings;
    TRY(request->edit(&wanted, request->context, err));
    TRY(check_settings(&wanted, err));
    TRY(store_settings(txn, s->identity.id, &wanted, err));
    if (wanted.is_on_demand != s->settings.is_on_demand)
        TRY(check_mode_switch(s, txn, wanted.is_on_demand, err));
    if (wanted.warm_mibps > 0 && wanted.warm_mibps != s->settings.warm_mibps)
        TRY(check_may_warm(s->service, txn, s->identity.region, err));
    return OK;
}

status stream_update(stream *s, settings_edit edit, void *context, error *err) {
    TRY(stream_change(s, replace_settings, &(settings_request){edit, context}, err));
    return stream_widen(s, err);
}

static status delete_rows(stream *s, meta_txn *txn, void *argument, error *err) {
    bool with_consumers = *(const bool *)argument;
    const stream_identity *identity = &s->identity;
    SCOPED(arena_release) arena mem = {0};
    int64_t holds;
    TRY(holds_count(txn, identity->id, &holds, err));
    if (holds > 0)
        return fail(err, ST_IN_USE,
                    "Stream %s under account %s cannot be deleted because it is associated with "
                    "one or more channels. Delete all associated channels before deleting the "
                    "stream.",
                    identity->name, stream_account(s));
    meta_rows consumers;
    TRY(meta_query(txn, SQL("SELECT arn FROM stream_consumers WHERE stream_id = $1", identity->id),
                   &mem, &consumers, err));
    if (consumers.len > 0 && !with_consumers)
        return fail(err, ST_IN_USE,
                    "Stream %s under account %s has registered consumers. Deregister them, or set "
                    "EnforceConsumerDeletion.",
                    identity->name, stream_account(s));
    VEC_EACH (row, &consumers)
        TRY(resource_forget(txn, row_text(row, 0), err));
    TRY(resource_forget(txn, identity->arn, err));
    TRY(meta_run(txn, SQL("DELETE FROM streams WHERE id = $1", identity->id), err));
    return meta_run(
        txn, SQL("INSERT INTO stream_remains VALUES ($1) ON CONFLICT DO NOTHING", identity->id),
        err);
}

status stream_delete(stream *s, bool with_consumers, error *err) {
    TRY(stream_change(s, delete_rows, &with_consumers, err));
    // The stream is gone either way, and upkeep tries again.
    if (failed(streams_erase_deleted(s->service, err)))
        LOG_WARNING(&s->service->uses.rt->log, "%s", err->text);
    return OK;
}

status streams_count(stream_service *service, int64_t *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(service->uses.meta, SQL("SELECT count(*) FROM streams"), &mem, &rows, err));
    *out = row_int(rows.items, 0);
    return OK;
}

status streams_list(stream_service *service, const char *region, const char *after, size_t limit,
                    arena *mem, stream_summaries *out, error *err) {
    meta_rows rows;
    TRY(meta_read(service->uses.meta,
                  SQL("SELECT id, name, arn, created_ms, is_on_demand FROM streams"
                      " WHERE region = $1 AND name > $2 ORDER BY name LIMIT $3",
                      region, after, limit),
                  mem, &rows, err));
    VEC_EACH (row, &rows) {
        stream_identity identity = {
            .id = row_int(row, 0),
            .region = region,
            .name = row_text(row, 1),
            .arn = row_text(row, 2),
            .created_ms = row_int(row, 3),
        };
        VEC_PUSH_IN(mem, out, (stream_summary){identity, row_int(row, 4)});
    }
    return OK;
}
