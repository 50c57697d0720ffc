#include "base/arn.h"
#include "base/random.h"
#include "catalog/internal.h"
#include "store/meta/resources.h"
#include "store/meta/tags.h"

static const char *table_bucket_arn(const catalog_service *catalog, const table_bucket *bucket,
                                    arena *mem) {
    return arn_format(mem, "s3tables", bucket->region, catalog->account->account, "bucket/%s",
                      bucket->name);
}

table_bucket bucket_from_row(const catalog_service *catalog, const meta_row *row, arena *mem) {
    table_bucket bucket = {
        .id = row_text(row, 0),
        .region = row_text(row, 1),
        .name = row_text(row, 2),
        .created_ms = row_int(row, 3),
        .has_encryption_setting = row_int(row, 4) != 0,
    };
    bucket.arn = table_bucket_arn(catalog, &bucket, mem);
    return bucket;
}

static status no_such_bucket(const char *region, const char *name, error *err) {
    return fail_as(err, ST_NOT_FOUND, "NoSuchTableBucket",
                   "The specified bucket does not exist: there is no table bucket %s in %s.", name,
                   region);
}

status bucket_must_exist(meta_txn *txn, const table_bucket *bucket, error *err) {
    int64_t count;
    TRY(meta_query_int(txn, SQL("SELECT count(*) FROM table_buckets WHERE id = $1", bucket->id),
                       &count, err));
    return count ? OK : no_such_bucket(bucket->region, bucket->name, err);
}

status catalog_get_bucket(catalog_service *catalog, const char *region, const char *name,
                          arena *mem, table_bucket *out, error *err) {
    meta_rows rows;
    TRY(meta_read(catalog->meta,
                  SQL(SELECT_BUCKETS "WHERE b.region = $1 AND b.name = $2", region, name), mem,
                  &rows, err));
    if (rows.len == 0)
        return no_such_bucket(region, name, err);
    *out = bucket_from_row(catalog, &rows.items[0], mem);
    return OK;
}

status catalog_create_bucket(catalog_service *catalog, table_bucket *bucket, const json_t *tags,
                             arena *mem, error *err) {
    bucket->id = arena_copy_text(mem, uuid_random().text);
    bucket->arn = table_bucket_arn(catalog, bucket, mem);
    bucket->created_ms = catalog_now_ms(catalog);

    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(catalog->meta, &txn, err));
    status inserted = meta_run(txn,
                               SQL("INSERT INTO table_buckets VALUES ($1, $2, $3, $4, $5)",
                                   bucket->id, bucket->region, bucket->name, bucket->created_ms,
                                   bucket->has_encryption_setting),
                               err);
    if (inserted.code == ST_EXISTS)
        return fail(err, ST_EXISTS,
                    "The bucket that you tried to create already exists, and you own it: %s",
                    bucket->name);
    TRY(inserted);
    int64_t count;
    TRY(meta_query_int(txn,
                       SQL("SELECT count(*) FROM table_buckets WHERE region = $1", bucket->region),
                       &count, err));
    TRY(profile_check_quota(catalog->account, QUOTA_TABLE_BUCKETS, count, err));
    TRY(tags_put(txn, bucket->arn, tags, err));
    return meta_commit(txn, err);
}

status catalog_list_buckets(catalog_service *catalog, const char *region, page_request request,
                            arena *mem, table_bucket_page *out, error *err) {
    meta_rows rows;
    TRY(meta_read(catalog->meta,
                  SQL(SELECT_BUCKETS "WHERE b.region = $1 AND b.name > $2 AND "
                                     "substr(b.name, 1, length($3)) = $3 ORDER BY b.name LIMIT $4",
                      region, request.after ? request.after : "",
                      request.prefix ? request.prefix : "", request.limit + 1),
                  mem, &rows, err));
    *out = (table_bucket_page){0};
    bool has_more = page_trim(&rows, request);
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, &out->buckets, bucket_from_row(catalog, row, mem));
    if (has_more)
        out->next = out->buckets.items[rows.len - 1].name;
    return OK;
}

status catalog_note_encryption(catalog_service *catalog, const table_bucket *bucket,
                               bool has_setting, error *err) {
    return meta_write(
        catalog->meta,
        SQL("UPDATE table_buckets SET has_encryption = $2 WHERE id = $1", bucket->id, has_setting),
        NULL, err);
}

static status remove_bucket(catalog_service *catalog, const table_bucket *bucket, arena *mem,
                            meta_rows *leftovers, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(catalog->meta, &txn, err));
    TRY(bucket_must_exist(txn, bucket, err));
    status removed = meta_run(txn, SQL("DELETE FROM table_buckets WHERE id = $1", bucket->id), err);
    if (removed.code == ST_IN_USE)
        return fail(err, ST_IN_USE,
                    "The bucket that you tried to delete is not empty. Delete the namespaces of "
                    "%s first.",
                    bucket->name);
    TRY(removed);
    TRY(meta_query(txn,
                   SQL("UPDATE catalog_entries SET state = $2, modified_ms = $3 "
                       "WHERE bucket_id = $1 AND state IN ($4, $5) RETURNING warehouse",
                       bucket->id, ENTRY_PURGING, catalog_now_ms(catalog), ENTRY_STAGED,
                       ENTRY_DROPPED),
                   mem, leftovers, err));
    TRY(resource_forget(txn, bucket->arn, err));
    return meta_commit(txn, err);
}

status catalog_delete_bucket(catalog_service *catalog, const table_bucket *bucket, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows leftovers;
    TRY(remove_bucket(catalog, bucket, &mem, &leftovers, err));
    VEC_EACH (row, &leftovers)
        purge_soon(catalog, row_text(row, 0));
    return OK;
}

static const char *tagged_arn(tagged_resource resource) {
    return resource.entry ? resource.entry->arn : resource.bucket->arn;
}

status catalog_get_tags(catalog_service *catalog, tagged_resource resource, arena *mem,
                        json_t **out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(catalog->meta, &txn, err));
    return tags_get(txn, tagged_arn(resource), mem, out, err);
}

status catalog_change_tags(catalog_service *catalog, tagged_resource resource, const json_t *added,
                           const json_t *removed_keys, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(catalog->meta, &txn, err));
    TRY(bucket_must_exist(txn, resource.bucket, err));
    if (resource.entry) {
        catalog_entry current = *resource.entry;
        TRY(entry_reload(catalog, txn, &current, &mem, err));
    }
    if (removed_keys)
        TRY(tags_remove(txn, tagged_arn(resource), removed_keys, err));
    TRY(tags_put(txn, tagged_arn(resource), added, err));
    return meta_commit(txn, err);
}
