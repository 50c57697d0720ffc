// What maintenance keeps in the metadata: owners' choices, and how each job's last run went.
#include "catalog/commits.h"
#include "catalog/entries.h"
#include "maintenance/internal.h"
#include "maintenance/removal.h"

static const char *const migrations[] = {
    "CREATE TABLE maintenance_settings ("
    "  owner_id TEXT NOT NULL, job TEXT NOT NULL, configuration TEXT NOT NULL,"
    "  PRIMARY KEY (owner_id, job));"
    "CREATE TABLE maintenance_runs ("
    "  table_id TEXT NOT NULL, job TEXT NOT NULL, bucket_id TEXT NOT NULL,"
    "  ran_ms BIGINT NOT NULL, outcome TEXT NOT NULL, PRIMARY KEY (table_id, job));"
    "CREATE TABLE maintenance_released ("
    "  table_id TEXT NOT NULL, object_key TEXT NOT NULL, released_ms BIGINT NOT NULL,"
    "  PRIMARY KEY (table_id, object_key));",
    "CREATE TABLE maintenance_pins ("
    "  table_id TEXT PRIMARY KEY, node TEXT NOT NULL, token TEXT NOT NULL,"
    "  snapshot_id BIGINT NOT NULL, started_ms BIGINT NOT NULL);",
    NULL,
};

status store_migrate(meta_store *meta, error *err) {
    return meta_migrate(meta, "maintenance", migrations, err);
}

static const char *owner_of(const table_bucket *bucket, const catalog_entry *table, job_kind kind) {
    return kind == JOB_FILE_REMOVAL ? bucket->id : table->id;
}

// An empty object if nothing was chosen.
static status read_chosen(meta_txn *txn, const char *owner_id, job_kind kind, arena *mem,
                          json_t **out, error *err) {
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT configuration FROM maintenance_settings "
                       "WHERE owner_id = $1 AND job = $2",
                       owner_id, job_names[kind]),
                   mem, &rows, err));
    return doc_parse(slice_text(rows.len ? row_text(rows.items, 0) : "{}"), mem, out, err);
}

status store_settings(maintenance_service *service, const catalog_entry *table,
                      maintenance_settings *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->uses.meta, &txn, err));
    json_t *chosen[JOB_COUNT];
    for (job_kind kind = 0; kind < JOB_COUNT; kind++)
        TRY(read_chosen(txn, owner_of(&table->bucket, table, kind), kind, &mem, &chosen[kind],
                        err));
    *out = settings_from((const json_t *const *)chosen);
    return OK;
}

status maintenance_get_configuration(maintenance_service *service, const table_bucket *bucket,
                                     const catalog_entry *table, job_kind kind, arena *mem,
                                     json_t **out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    json_t *chosen;
    TRY(meta_begin_read(service->uses.meta, &txn, err));
    TRY(read_chosen(txn, owner_of(bucket, table, kind), kind, mem, &chosen, err));
    *out = configuration_complete(kind, chosen, mem);
    return OK;
}

static status check_table_supports(maintenance_service *service, const catalog_entry *table,
                                   const json_t *change, job_kind kind, arena *mem, error *err) {
    const char *asked = doc_text(doc_get(change, "settings"), "strategy");
    bool needs_order = text_index(strategy_names, asked ?: "") >= STRATEGY_SORT;
    bool needs_time =
        kind == JOB_RECORD_EXPIRY && text_equal(doc_text(change, "status"), "enabled");
    if (!needs_order && !needs_time)
        return OK;
    entry_version version = {*table};
    TRY(catalog_load(service->uses.catalog, &version, mem, err));
    if (needs_order && !version.table->order->field_count)
        return fail(err, ST_INVALID, "The strategy %s needs a sort order, and %s.%s has none.",
                    asked, table->namespace_name, table->name);
    const field *time_column;
    return needs_time ? find_time_column(version.table, &time_column, err) : OK;
}

static status merge_change(meta_store *meta, const char *owner_id, job_kind kind,
                           const json_t *change, arena *mem, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    json_t *chosen;
    TRY(meta_begin_write(meta, &txn, err));
    TRY(read_chosen(txn, owner_id, kind, mem, &chosen, err));
    json_object_update_recursive(chosen, doc_keep(mem, json_deep_copy(change)));
    const char *state = doc_text(chosen, "status");
    if (kind == JOB_RECORD_EXPIRY && text_equal(state, "enabled") &&
        !doc_get(doc_get(chosen, "settings"), "days"))
        return fail(err, ST_INVALID, "To enable record expiration, give its settings.days.");
    TRY(meta_run(txn,
                 SQL("INSERT INTO maintenance_settings (owner_id, job, configuration) "
                     "VALUES ($1, $2, $3) "
                     "ON CONFLICT (owner_id, job) DO UPDATE SET configuration = $3",
                     owner_id, job_names[kind], doc_dump(mem, chosen)),
                 err));
    if (text_equal(state, "disabled"))
        TRY(meta_run(txn,
                     SQL("UPDATE maintenance_runs SET ran_ms = 0 "
                         "WHERE (table_id = $1 OR bucket_id = $1) AND job = $2",
                         owner_id, job_names[kind]),
                     err));
    return meta_commit(txn, err);
}

status maintenance_configure(maintenance_service *service, const table_bucket *bucket,
                             const catalog_entry *table, job_kind kind, const json_t *change,
                             error *err) {
    SCOPED(arena_release) arena mem = {0};
    TRY(check_table_supports(service, table, change, kind, &mem, err));
    TRY(merge_change(service->uses.meta, owner_of(bucket, table, kind), kind, change, &mem, err));
    return kind == JOB_FILE_REMOVAL ? OK : catalog_touch(service->uses.catalog, table, err);
}

status store_outcome(maintenance_service *service, const catalog_entry *table, job_kind kind,
                     const json_t *outcome, error *err) {
    SCOPED(arena_release) arena mem = {0};
    return meta_write(
        service->uses.meta,
        SQL("INSERT INTO maintenance_runs (table_id, job, bucket_id, ran_ms, outcome) "
            "VALUES ($1, $2, $3, $4, $5) "
            "ON CONFLICT (table_id, job) DO UPDATE SET ran_ms = $4, outcome = $5",
            table->id, job_names[kind], table->bucket.id, clock_now_ms(&service->uses.rt->clock),
            doc_dump(&mem, outcome)),
        NULL, err);
}

status maintenance_job_status(maintenance_service *service, const catalog_entry *table,
                              job_kind kind, arena *mem, job_status *out, error *err) {
    maintenance_settings settings;
    TRY(store_settings(service, table, &settings, err));
    *out = (job_status){.is_enabled = settings.is_enabled[kind]};
    meta_rows rows;
    TRY(meta_read(service->uses.meta,
                  SQL("SELECT ran_ms, outcome FROM maintenance_runs "
                      "WHERE table_id = $1 AND job = $2 AND ran_ms <> 0",
                      table->id, job_names[kind]),
                  mem, &rows, err));
    if (!out->is_enabled || !rows.len)
        return OK;
    json_t *outcome;
    TRY(doc_parse(slice_text(row_text(rows.items, 1)), mem, &outcome, err));
    out->ran_ms = row_int(rows.items, 0);
    out->outcome = outcome;
    return OK;
}

// The files go first, so that a crash leaves the rows that lead to them.
static status forget(maintenance_service *service, const char *id, arena *mem, error *err) {
    TRY(objects_clear(service->uses.objects, noncurrent_bucket(id, mem), err));
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->uses.meta, &txn, err));
    TRY(meta_run(txn, SQL("DELETE FROM maintenance_settings WHERE owner_id = $1", id), err));
    TRY(meta_run(txn, SQL("DELETE FROM maintenance_runs WHERE table_id = $1", id), err));
    TRY(meta_run(txn, SQL("DELETE FROM maintenance_pins WHERE table_id = $1", id), err));
    TRY(meta_run(txn, SQL("DELETE FROM maintenance_released WHERE table_id = $1", id), err));
    return meta_commit(txn, err);
}

status store_tidy(maintenance_service *service, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(service->uses.meta,
                  SQL("SELECT owner_id FROM maintenance_settings "
                      "UNION SELECT table_id FROM maintenance_runs"),
                  &mem, &rows, err));
    for (size_t i = 0; i < rows.len && !service->is_stopping; i++) {
        const char *id = row_text(&rows.items[i], 0);
        bool exists;
        TRY(catalog_knows_id(service->uses.catalog, id, &exists, err));
        if (!exists)
            TRY(forget(service, id, &mem, err));
    }
    return OK;
}
