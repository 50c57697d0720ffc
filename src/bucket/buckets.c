#include "base/memory.h"
#include "bucket/buckets_private.h"
#include "store/meta/resources.h"
#include "store/meta/tags.h"
#include "store/object/index.h"

#define SELECT_BUCKETS "SELECT name, region, owner, created_ms FROM buckets"

enum { NAME_MIN_LENGTH = 3, NAME_MAX_LENGTH = 63 };

static const char *const migrations[] = {
    "CREATE TABLE buckets ("
    "  name TEXT PRIMARY KEY, region TEXT NOT NULL, owner TEXT NOT NULL,"
    "  created_ms BIGINT NOT NULL);",
    NULL,
};

status buckets_open(runtime *rt, const profile *account, meta_store *meta, object_store *objects,
                    bucket_service **out, error *err) {
    TRY(meta_migrate(meta, "buckets", migrations, err));
    TRY(uploads_migrate(meta, err));
    TRY(resources_migrate(meta, err));
    bucket_service *buckets = NEW(bucket_service);
    buckets->rt = rt;
    buckets->account = account;
    buckets->meta = meta;
    buckets->objects = objects;
    buckets->upload_sweeper = ticker_open("uploads", uploads_sweep, buckets);
    *out = buckets;
    return OK;
}

void buckets_close(bucket_service **buckets) {
    if (*buckets)
        ticker_close(&(*buckets)->upload_sweeper);
    memory_free(*buckets);
    *buckets = NULL;
}

const char *bucket_arn(arena *mem, const char *name, const char *key) {
    return arena_format(mem, "arn:aws:s3:::%s%s%s", name, key ? "/" : "", key ? key : "");
}

static bool is_reserved(const char *name) {
    static const char *const prefixes[] = {"xn--", "sthree-", "amzn-s3-demo-"};
    static const char *const suffixes[] = {"-s3alias", "--ol-s3", ".mrap", "--x-s3",
                                           WAREHOUSE_SUFFIX};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (text_ends_with(name, suffixes[i]))
            return true;
    return false;
}

static bool looks_like_address(const char *name) {
    size_t dots = 0;
    for (const char *c = name; *c; c++)
        dots += *c == '.';
    return dots == 3 && name[strspn(name, "0123456789.")] == '\0';
}

static const char *broken_name_rule(const char *name) {
    size_t length = strlen(name);
    if (length < NAME_MIN_LENGTH || length > NAME_MAX_LENGTH)
        return "must have 3 to 63 characters";
    if (strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-") != length)
        return "may hold only lower-case letters, digits, dots and hyphens";
    if (!ascii_is_alnum((uint8_t)name[0]) || !ascii_is_alnum((uint8_t)name[length - 1]))
        return "must begin and end with a letter or a digit";
    if (strstr(name, "..") || looks_like_address(name))
        return "must not hold two dots in a row, or look like an IP address";
    if (is_reserved(name))
        return "must not begin or end in a way that AWS reserves";
    return NULL;
}

status buckets_create(bucket_service *buckets, const char *name, const char *region,
                      const json_t *tags, error *err) {
    const char *rule = broken_name_rule(name);
    if (rule)
        return fail_as(err, ST_INVALID, "InvalidBucketName", "The bucket name '%s' %s.", name,
                       rule);
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(buckets->meta, &txn, err));
    status added =
        meta_run(txn,
                 SQL("INSERT INTO buckets (name, region, owner, created_ms)"
                     " VALUES ($1, $2, $3, $4)",
                     name, region, buckets->account->account, clock_now_ms(&buckets->rt->clock)),
                 err);
    if (added.code == ST_EXISTS)
        return fail_as(err, ST_EXISTS, "BucketAlreadyOwnedByYou",
                       "The bucket %s already exists, and you own it.", name);
    TRY(added);
    int64_t count;
    TRY(meta_query_int(txn, SQL("SELECT COUNT(*) FROM buckets"), &count, err));
    if (failed(profile_check_quota(buckets->account, QUOTA_BUCKETS, count, err)))
        return fail_as(err, ST_LIMIT, "TooManyBuckets", "%s", err->text);
    TRY(tags_put(txn, bucket_arn(&mem, name, NULL), tags, err));
    return meta_commit(txn, err);
}

static bucket_info info_of(const meta_row *row) {
    return (bucket_info){row_text(row, 0), row_text(row, 1), row_text(row, 2), row_int(row, 3)};
}

static status refuse_as_missing(const char *name, error *err) {
    return fail_as(err, ST_NOT_FOUND, "NoSuchBucket", "The bucket %s does not exist.", name);
}

static status find_in(meta_txn *txn, const char *name, arena *mem, bucket_info *out, error *err) {
    meta_rows rows;
    TRY(meta_query(txn, SQL(SELECT_BUCKETS " WHERE name = $1", name), mem, &rows, err));
    if (rows.len == 0)
        return refuse_as_missing(name, err);
    *out = info_of(rows.items);
    return OK;
}

status buckets_find(bucket_service *buckets, const char *name, arena *mem, bucket_info *out,
                    error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(buckets->meta, &txn, err));
    return find_in(txn, name, mem, out, err);
}

status buckets_list(bucket_service *buckets, arena *mem, bucket_info_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(buckets->meta, SQL(SELECT_BUCKETS " ORDER BY name"), mem, &rows, err));
    *out = (bucket_info_vec){0};
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out, info_of(row));
    return OK;
}

static status lock_bucket(meta_txn *txn, const char *name, error *err) {
    int64_t changed;
    TRY(meta_change(txn, SQL("UPDATE buckets SET region = region WHERE name = $1", name), &changed,
                    err));
    return changed ? OK : refuse_as_missing(name, err);
}

status buckets_commit(const char *name, object_writer *writer, const object_seal *seal,
                      error *err) {
    object_seal guarded = seal ? *seal : (object_seal){0};
    guarded.guard = (object_guard){lock_bucket, name};
    return object_commit_sealed(writer, &guarded, err);
}

status buckets_delete(bucket_service *buckets, const char *name, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    bool has_objects;
    TRY(meta_begin_write(buckets->meta, &txn, err));
    TRY(lock_bucket(txn, name, err));
    TRY(index_has_objects(txn, name, &has_objects, err));
    if (has_objects)
        return fail_as(err, ST_IN_USE, "BucketNotEmpty",
                       "The bucket %s is not empty: delete its objects first.", name);
    TRY(meta_run(txn, SQL("DELETE FROM buckets WHERE name = $1", name), err));
    TRY(resource_forget(txn, bucket_arn(&mem, name, NULL), err));
    TRY(uploads_forget_bucket(txn, name, err));
    TRY(meta_commit(txn, err));
    ticker_wake(buckets->upload_sweeper);
    return OK;
}

status buckets_get_tags(bucket_service *buckets, const char *name, arena *mem, json_t **out,
                        error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(buckets->meta, &txn, err));
    bucket_info info;
    TRY(find_in(txn, name, mem, &info, err));
    return tags_get(txn, bucket_arn(mem, name, NULL), mem, out, err);
}

status buckets_set_tags(bucket_service *buckets, const char *name, const json_t *tags, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(buckets->meta, &txn, err));
    bucket_info info;
    TRY(find_in(txn, name, &mem, &info, err));
    TRY(tags_remove_all(txn, bucket_arn(&mem, name, NULL), err));
    TRY(tags_put(txn, bucket_arn(&mem, name, NULL), tags, err));
    return meta_commit(txn, err);
}
