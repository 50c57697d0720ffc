// Entries as rows: finding them, and the steps of their life that several calls share.
#include "catalog/internal.h"

const char *entry_arn(const table_bucket *bucket, const char *id, arena *mem) {
    return arena_format(mem, "%s/table/%s", bucket->arn, id);
}

const char *entry_kind(bool is_view) {
    return is_view ? "View" : "Table";
}

catalog_entry entry_from_row(const catalog_service *catalog, const meta_row *row, arena *mem) {
    catalog_entry entry = {
        .bucket = bucket_from_row(catalog, row, mem),
        .id = row_text(row, 5),
        .namespace_id = row_text(row, 6),
        .namespace_name = row_text(row, 7),
        .name = row_text(row, 8),
        .is_view = row_int(row, 9) != 0,
        .state = (catalog_entry_state)row_int(row, 10),
        .location = row_text(row, 11),
        .warehouse = row_text(row, 12),
        .metadata_location = row_text(row, 13),
        .managed_by = row_text(row, 14),
        .manager = row_text(row, 15),
        .created_ms = row_int(row, 16),
        .modified_ms = row_int(row, 17),
    };
    entry.arn = entry_arn(&entry.bucket, entry.id, mem);
    return entry;
}

access_resource catalog_entry_resource(const catalog_entry *entry, arena *mem) {
    access_resource resource = {.arn = entry->arn, .parent_arn = entry->bucket.arn};
    if (entry->namespace_name)
        VEC_PUSH_IN(mem, &resource.facts,
                    (access_fact){"s3tables:namespace", entry->namespace_name});
    if (entry->name)
        VEC_PUSH_IN(mem, &resource.facts, (access_fact){"s3tables:tableName", entry->name});
    return resource;
}

status no_such_entry(const catalog_entry *entry, error *err) {
    return fail_as(err, ST_NOT_FOUND, entry->is_view ? "NoSuchView" : "NoSuchTable",
                   "%s does not exist: %s.%s", entry_kind(entry->is_view), entry->namespace_name,
                   entry->name);
}

// Leaves *out alone if there is none.
static status find_one(catalog_service *catalog, meta_statement query, arena *mem,
                       catalog_entry *out, bool *found, error *err) {
    meta_rows rows;
    TRY(meta_read(catalog->meta, query, mem, &rows, err));
    *found = rows.len > 0;
    if (*found)
        *out = entry_from_row(catalog, &rows.items[0], mem);
    return OK;
}

static status find_named(catalog_service *catalog, const table_bucket *bucket, catalog_entry wanted,
                         arena *mem, catalog_entry *out, error *err) {
    bool found;
    TRY(find_one(catalog,
                 SQL(SELECT_ENTRIES "WHERE e.bucket_id = $1 AND e.namespace_name = $2 AND "
                                    "e.name = $3 AND e.is_view = $4 AND e." IS_LIVE,
                     bucket->id, wanted.namespace_name, wanted.name, wanted.is_view),
                 mem, out, &found, err));
    return found ? OK : no_such_entry(&wanted, err);
}

status catalog_get_table(catalog_service *catalog, const table_bucket *bucket,
                         const char *namespace_name, const char *name, arena *mem,
                         catalog_entry *out, error *err) {
    catalog_entry wanted = {.namespace_name = namespace_name, .name = name};
    return find_named(catalog, bucket, wanted, mem, out, err);
}

status catalog_get_view(catalog_service *catalog, const table_bucket *bucket,
                        const char *namespace_name, const char *name, arena *mem,
                        catalog_entry *out, error *err) {
    catalog_entry wanted = {.namespace_name = namespace_name, .name = name, .is_view = true};
    return find_named(catalog, bucket, wanted, mem, out, err);
}

status catalog_get_table_by_id(catalog_service *catalog, const char *id, arena *mem,
                               catalog_entry *out, error *err) {
    bool found;
    TRY(find_one(catalog,
                 SQL(SELECT_ENTRIES "WHERE e.id = $1 AND e.is_view = 0 AND e." IS_LIVE, id), mem,
                 out, &found, err));
    return found ? OK : fail_as(err, ST_NOT_FOUND, "NoSuchTable", "Table does not exist: %s", id);
}

status catalog_find_warehouse(catalog_service *catalog, const char *warehouse, arena *mem,
                              catalog_entry *out, error *err) {
    bool found;
    TRY(find_one(
        catalog,
        SQL(SELECT_ENTRIES "WHERE e.warehouse = $1 AND e.state <> $2", warehouse, ENTRY_PURGING),
        mem, out, &found, err));
    if (!found)
        return fail_as(err, ST_NOT_FOUND, "NoSuchTable", "No table has the warehouse %s.",
                       warehouse);
    return OK;
}

status entry_reload(catalog_service *catalog, meta_txn *txn, catalog_entry *entry, arena *mem,
                    error *err) {
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL(SELECT_ENTRIES "WHERE e.id = $1 AND e.state IN ($2, $3)", entry->id,
                       ENTRY_LIVE, entry->state),
                   mem, &rows, err));
    if (rows.len == 0)
        return no_such_entry(entry, err);
    *entry = entry_from_row(catalog, &rows.items[0], mem);
    return OK;
}

status entry_check_writer(const catalog_entry *entry, table_writer_identity writer, error *err) {
    if (!entry->manager || writer.is_maintenance || text_equal(entry->manager, writer.manager))
        return OK;
    return fail_as(err, ST_INVALID, "ManagedTable",
                   "Updates to service managed tables are not allowed. %s.%s is managed by %s "
                   "until the channel that delivers to it is deleted.",
                   entry->namespace_name, entry->name, entry->managed_by);
}

status entry_check_name(meta_txn *txn, catalog_entry *entry, arena *mem, error *err) {
    namespace_info parent;
    meta_rows rows;
    TRY(namespace_find(txn, &entry->bucket, entry->namespace_name, mem, &parent, NULL, err));
    entry->namespace_id = parent.id;
    TRY(meta_query(txn,
                   SQL("SELECT is_view FROM catalog_entries "
                       "WHERE bucket_id = $1 AND namespace_name = $2 AND name = $3 AND " IS_LIVE,
                       entry->bucket.id, entry->namespace_name, entry->name),
                   mem, &rows, err));
    if (rows.len == 0)
        return OK;
    bool other_is_view = row_int(&rows.items[0], 0) != 0;
    return fail_as(err, ST_EXISTS, other_is_view ? "ViewExists" : "TableExists",
                   "%s %salready exists: %s.%s", entry_kind(other_is_view),
                   other_is_view == entry->is_view ? "" : "with same name ", entry->namespace_name,
                   entry->name);
}

static status check_room(catalog_service *catalog, meta_txn *txn, const table_bucket *bucket,
                         error *err) {
    int64_t count;
    TRY(meta_query_int(
        txn,
        SQL("SELECT count(*) FROM catalog_entries WHERE bucket_id = $1 AND " IS_LIVE, bucket->id),
        &count, err));
    return profile_check_quota(catalog->account, QUOTA_TABLES, count + 1, err);
}

status entry_insert(catalog_service *catalog, meta_txn *txn, catalog_entry *entry, arena *mem,
                    error *err) {
    TRY(entry_check_name(txn, entry, mem, err));
    TRY(check_room(catalog, txn, &entry->bucket, err));
    entry->state = ENTRY_STAGED;
    entry->created_ms = catalog_now_ms(catalog);
    entry->modified_ms = entry->created_ms;
    return meta_run(txn,
                    SQL("INSERT INTO catalog_entries "
                        "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, NULL, $10, $11, $12, $12)",
                        entry->id, entry->bucket.id, entry->namespace_id, entry->namespace_name,
                        entry->name, entry->is_view, entry->state, entry->location,
                        entry->warehouse, entry->managed_by, entry->manager, entry->created_ms),
                    err);
}

status entry_activate(catalog_service *catalog, meta_txn *txn, catalog_entry *entry, arena *mem,
                      error *err) {
    TRY(entry_check_name(txn, entry, mem, err));
    TRY(check_room(catalog, txn, &entry->bucket, err));
    entry->modified_ms = catalog_now_ms(catalog);
    int64_t changed;
    TRY(meta_change(txn,
                    SQL("UPDATE catalog_entries SET state = $3, namespace_id = $4, "
                        "namespace_name = $5, name = $6, metadata_location = $7, modified_ms = $8 "
                        "WHERE id = $1 AND state = $2",
                        entry->id, entry->state, ENTRY_LIVE, entry->namespace_id,
                        entry->namespace_name, entry->name, entry->metadata_location,
                        entry->modified_ms),
                    &changed, err));
    if (changed == 0)
        return fail(err, ST_CONFLICT, "%s was taken or purged meanwhile.", entry->location);
    entry->state = ENTRY_LIVE;
    return OK;
}

status catalog_release_tables(catalog_service *catalog, const char *manager, error *err) {
    return meta_write(catalog->meta,
                      SQL("UPDATE catalog_entries SET managed_by = NULL, manager = NULL "
                          "WHERE manager = $1",
                          manager),
                      NULL, err);
}
