#include "base/memory.h"
#include "base/random.h"
#include "catalog/internal.h"

#define PROPERTIES_MAX_BYTES (64 * KIB)

static namespace_info namespace_from_row(const meta_row *row) {
    return (namespace_info){row_text(row, 0), row_text(row, 1), row_int(row, 2)};
}

status namespace_find(meta_txn *txn, const table_bucket *bucket, const char *name, arena *mem,
                      namespace_info *out, json_t **properties, error *err) {
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT id, name, created_ms, properties FROM table_namespaces "
                       "WHERE bucket_id = $1 AND name = $2",
                       bucket->id, name),
                   mem, &rows, err));
    if (rows.len == 0)
        return fail_as(err, ST_NOT_FOUND, "NoSuchNamespace", "Namespace does not exist: %s", name);
    *out = namespace_from_row(&rows.items[0]);
    return properties ? doc_parse(slice_text(row_text(&rows.items[0], 3)), mem, properties, err)
                      : OK;
}

static status properties_text(const json_t *properties, arena *mem, const char **out, error *err) {
    *out = properties ? doc_dump(mem, properties) : "{}";
    if (strlen(*out) > PROPERTIES_MAX_BYTES)
        return fail(err, ST_LIMIT, "A namespace's properties are limited to %zu bytes of JSON.",
                    PROPERTIES_MAX_BYTES);
    return OK;
}

status catalog_create_namespace(catalog_service *catalog, const table_bucket *bucket,
                                const char *name, const json_t *properties, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *text;
    TRY(properties_text(properties, &mem, &text, err));
    uuid_text id = uuid_random();

    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(catalog->meta, &txn, err));
    TRY(bucket_must_exist(txn, bucket, err));
    status inserted = meta_run(txn,
                               SQL("INSERT INTO table_namespaces VALUES ($1, $2, $3, $4, $5)",
                                   id.text, bucket->id, name, text, catalog_now_ms(catalog)),
                               err);
    if (inserted.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "Namespace already exists: %s", name);
    TRY(inserted);
    int64_t count;
    TRY(meta_query_int(
        txn, SQL("SELECT count(*) FROM table_namespaces WHERE bucket_id = $1", bucket->id), &count,
        err));
    TRY(profile_check_quota(catalog->account, QUOTA_NAMESPACES, count, err));
    return meta_commit(txn, err);
}

status catalog_get_namespace(catalog_service *catalog, const table_bucket *bucket, const char *name,
                             arena *mem, namespace_info *out, json_t **properties, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(catalog->meta, &txn, err));
    return namespace_find(txn, bucket, name, mem, out, properties, err);
}

status catalog_list_namespaces(catalog_service *catalog, const table_bucket *bucket,
                               page_request request, arena *mem, namespace_page *out, error *err) {
    meta_rows rows;
    TRY(meta_read(catalog->meta,
                  SQL("SELECT id, name, created_ms FROM table_namespaces WHERE bucket_id = $1 AND "
                      "name > $2 AND substr(name, 1, length($3)) = $3 ORDER BY name LIMIT $4",
                      bucket->id, request.after ? request.after : "",
                      request.prefix ? request.prefix : "", request.limit + 1),
                  mem, &rows, err));
    *out = (namespace_page){0};
    bool has_more = page_trim(&rows, request);
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, &out->namespaces, namespace_from_row(row));
    if (has_more)
        out->next = out->namespaces.items[rows.len - 1].name;
    return OK;
}

status catalog_update_namespace(catalog_service *catalog, const table_bucket *bucket,
                                const char *name, const json_t *updates, const json_t *removals,
                                arena *mem, json_t **before, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    namespace_info found;
    TRY(meta_begin_write(catalog->meta, &txn, err));
    TRY(namespace_find(txn, bucket, name, mem, &found, before, err));

    json_t *after = doc_keep(mem, json_copy(*before));
    for (size_t i = 0; i < json_array_size(removals); i++)
        json_object_del(after, json_string_value(json_array_get(removals, i)));
    json_object_update(after, (json_t *)updates);
    const char *text;
    TRY(properties_text(after, mem, &text, err));
    TRY(meta_run(txn,
                 SQL("UPDATE table_namespaces SET properties = $2 WHERE id = $1", found.id, text),
                 err));
    return meta_commit(txn, err);
}

status catalog_delete_namespace(catalog_service *catalog, const table_bucket *bucket,
                                const char *name, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    namespace_info found;
    meta_rows inside;
    TRY(meta_begin_write(catalog->meta, &txn, err));
    TRY(namespace_find(txn, bucket, name, &mem, &found, NULL, err));
    TRY(meta_query(txn,
                   SQL("SELECT name, is_view FROM catalog_entries "
                       "WHERE bucket_id = $1 AND namespace_name = $2 AND " IS_LIVE " LIMIT 1",
                       bucket->id, name),
                   &mem, &inside, err));
    if (inside.len > 0)
        return fail(err, ST_IN_USE, "Namespace %s is not empty. It holds the %s %s.", name,
                    row_int(&inside.items[0], 1) ? "view" : "table", row_text(&inside.items[0], 0));
    TRY(meta_run(txn, SQL("DELETE FROM table_namespaces WHERE id = $1", found.id), err));
    return meta_commit(txn, err);
}
