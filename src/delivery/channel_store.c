#include "delivery/channel_store.h"

#include "base/arn.h"
#include "delivery/options.h"

static const char *const migrations[] = {
    "CREATE TABLE channels ("
    "  id TEXT PRIMARY KEY, region TEXT NOT NULL, name TEXT NOT NULL, stream_arn TEXT NOT NULL,"
    "  destination TEXT NOT NULL, state TEXT NOT NULL, reason TEXT, created_ms BIGINT NOT NULL,"
    "  stream_created_ms BIGINT NOT NULL, settings TEXT NOT NULL, table_uuid TEXT,"
    "  position TEXT NOT NULL, UNIQUE (region, name));"
    // Apart, so that moving a position does not rewrite a large definition.
    "CREATE TABLE channel_schemas ("
    "  channel_id TEXT PRIMARY KEY REFERENCES channels (id) ON DELETE CASCADE,"
    "  version_id TEXT NOT NULL, definition TEXT NOT NULL);",
    NULL,
};

#define SUMMARY_COLUMNS "id, state, reason, created_ms, stream_created_ms, settings"

status channel_store_migrate(meta_store *meta, error *err) {
    return meta_migrate(meta, "channels", migrations, err);
}

const char *channel_arn(const profile *account, const char *region, const char *id, arena *mem) {
    return arn_format(mem, "kinesis", region, account->account, "channel/%s", id);
}

status channel_not_found(const profile *account, const char *id, error *err) {
    return fail(err, ST_NOT_FOUND, "Channel %s under account %s not found.", id, account->account);
}

// An outside stream may have the very ARN of one here, and must not be taken for it.
static const char *source_key(const channel_settings *s, arena *mem) {
    return s->outside ? arena_format(mem, "outside %s", s->stream_arn) : s->stream_arn;
}

static status check_quota(meta_txn *txn, const profile *account, const channel_settings *s,
                          error *err) {
    const char *kind = destination_kind_names[s->kind];
    int64_t count;
    TRY(meta_query_int(
        txn,
        SQL("SELECT count(*) FROM channels WHERE stream_arn = $1 AND destination = $2",
            s->stream_arn, kind),
        &count, err));
    int64_t limit = account->quotas[s->kind == DESTINATION_TABLE ? QUOTA_TABLE_CHANNELS_PER_STREAM
                                                                 : QUOTA_S3_CHANNELS_PER_STREAM];
    if (count > limit)
        return fail(err, ST_LIMIT,
                    "This request exceeds the limit on the number of channels with destination "
                    "type %s that can be associated with stream %s. Limit: %lld.",
                    kind, s->stream_arn, (long long)limit);
    return OK;
}

static bool have_one_table(const channel_settings *a, const channel_settings *b) {
    bool have_one_catalog = settings_remote(a) || settings_remote(b)
                                ? text_equal(settings_remote(a), settings_remote(b))
                                : text_equal(a->table_bucket_arn, b->table_bucket_arn);
    return have_one_catalog && text_equal(a->namespace_name, b->namespace_name) &&
           text_equal(a->table_name, b->table_name);
}

// The table cannot tell of a channel that has not yet committed, so the channels are asked.
static status check_resumes_alone(meta_txn *txn, const channel *c, arena *mem, error *err) {
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT settings FROM channels WHERE stream_arn = $1 AND id <> $2",
                       source_key(&c->settings, mem), c->id),
                   mem, &rows, err));
    VEC_EACH (row, &rows) {
        channel_settings other;
        TRY(settings_decode(row_text(row, 0), mem, &other, err));
        if (have_one_table(&c->settings, &other))
            return refuse(err,
                          "Channel %s still delivers this stream to the table. Delete it first.",
                          other.name);
    }
    return OK;
}

status channel_insert(meta_txn *txn, const profile *account, const channel *c, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const channel_settings *s = &c->settings;
    status inserted = meta_run(
        txn,
        SQL("INSERT INTO channels VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, NULL, $11)",
            c->id, s->region, s->name, source_key(s, &mem), destination_kind_names[s->kind],
            channel_state_names[c->state], c->reason, c->created_ms, c->stream_created_ms,
            settings_encode(s, &mem), c->position),
        err);
    if (inserted.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "Channel %s under account %s already exists.", s->name,
                    account->account);
    TRY(inserted);
    if (settings_resume(s))
        TRY(check_resumes_alone(txn, c, &mem, err));
    if (c->schema_text)
        TRY(meta_run(txn,
                     SQL("INSERT INTO channel_schemas VALUES ($1, $2, $3)", c->id,
                         c->schema_version_id, c->schema_text),
                     err));
    return s->outside ? OK : check_quota(txn, account, s, err);
}

static status read_summary(const profile *account, const meta_row *row, arena *mem, channel *out,
                           error *err) {
    *out = (channel){
        .id = row_text(row, 0),
        .state = (channel_state)text_index(channel_state_names, row_text(row, 1)),
        .reason = row_text(row, 2),
        .created_ms = row_int(row, 3),
        .stream_created_ms = row_int(row, 4),
    };
    TRY(settings_decode(row_text(row, 5), mem, &out->settings, err));
    out->arn = channel_arn(account, out->settings.region, out->id, mem);
    return OK;
}

status channel_load(meta_txn *txn, const profile *account, const char *id, arena *mem, channel *out,
                    error *err) {
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT " SUMMARY_COLUMNS ", table_uuid, position, version_id, definition"
                       " FROM channels LEFT JOIN channel_schemas ON channel_id = id WHERE id = $1",
                       id),
                   mem, &rows, err));
    if (!rows.len)
        return channel_not_found(account, id, err);
    TRY(read_summary(account, rows.items, mem, out, err));
    out->table_uuid = row_text(rows.items, 6);
    out->position = row_text(rows.items, 7);
    out->schema_version_id = row_text(rows.items, 8);
    out->schema_text = row_text(rows.items, 9);
    return OK;
}

status channel_read(const delivery_dependencies *uses, const char *id, arena *mem, channel *out,
                    error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(uses->meta, &txn, err));
    return channel_load(txn, uses->profile, id, mem, out, err);
}

status channel_read_page(const delivery_dependencies *uses, const char *region, const char *after,
                         int64_t limit, arena *mem, channel_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(uses->meta,
                  SQL("SELECT " SUMMARY_COLUMNS " FROM channels"
                      " WHERE region = coalesce($1, region) AND name > $2 ORDER BY name LIMIT $3",
                      region, after, limit),
                  mem, &rows, err));
    *out = (channel_vec){0};
    VEC_EACH (row, &rows) {
        channel found;
        TRY(read_summary(uses->profile, row, mem, &found, err));
        VEC_PUSH_IN(mem, out, found);
    }
    return OK;
}

status channel_check_active(meta_txn *txn, const char *id, error *err) {
    int64_t count;
    TRY(meta_query_int(txn,
                       SQL("SELECT count(*) FROM channels WHERE id = $1 AND state = $2", id,
                           channel_state_names[CHANNEL_ACTIVE]),
                       &count, err));
    return count ? OK : fail(err, ST_CANCELLED, "The channel has been deleted.");
}

status channel_save_settings(meta_txn *txn, const channel *c, error *err) {
    SCOPED(arena_release) arena mem = {0};
    return meta_run(txn,
                    SQL("UPDATE channels SET settings = $2 WHERE id = $1", c->id,
                        settings_encode(&c->settings, &mem)),
                    err);
}

status channel_save_state(meta_txn *txn, const channel *c, error *err) {
    return meta_run(
        txn,
        SQL("UPDATE channels SET state = $2, reason = $3, table_uuid = $4 WHERE id = $1", c->id,
            channel_state_names[c->state], c->reason, c->table_uuid),
        err);
}

status channel_swap_position(meta_txn *txn, const channel *c, const char *next, bool *is_swapped,
                             error *err) {
    int64_t changed;
    TRY(meta_change(txn,
                    SQL("UPDATE channels SET position = $3 WHERE id = $1 AND position = $2", c->id,
                        c->position, next),
                    &changed, err));
    *is_swapped = changed;
    return OK;
}

status channel_erase(meta_txn *txn, const channel *c, error *err) {
    return meta_run(txn, SQL("DELETE FROM channels WHERE id = $1", c->id), err);
}
