#include "bucket/uploads.h"

#include "base/random.h"
#include "bucket/buckets_private.h"

#define PARTS_BUCKET "_uploads" // Holds UPLOAD_ID/PART_NUMBER.
#define SELECT_UPLOADS "SELECT id, bucket, object_key, created_ms, attributes FROM uploads"

enum { ID_RANDOM_LENGTH = 32 };

static const char *const migrations[] = {
    "CREATE TABLE uploads ("
    "  id TEXT PRIMARY KEY, bucket TEXT NOT NULL, object_key TEXT NOT NULL,"
    "  created_ms BIGINT NOT NULL, attributes TEXT NOT NULL);"
    "CREATE INDEX uploads_by_key ON uploads (bucket, object_key, id);",
    NULL,
};

status uploads_migrate(meta_store *meta, error *err) {
    return meta_migrate(meta, "uploads", migrations, err);
}

status upload_begin(bucket_service *buckets, object_name name, json_t *attributes, arena *mem,
                    upload *out, error *err) {
    int64_t now_ms = clock_now_ms(&buckets->rt->clock);
    char unique[ID_RANDOM_LENGTH + 1];
    random_text(unique, ID_RANDOM_LENGTH, "0123456789abcdef");
    const char *id = arena_format(mem, "%012jx%s", (uintmax_t)now_ms, unique);
    *out = (upload){id, name, now_ms, attributes};
    return meta_write(buckets->meta,
                      SQL("INSERT INTO uploads (id, bucket, object_key, created_ms, attributes)"
                          " VALUES ($1, $2, $3, $4, $5)",
                          id, name.bucket, name.key, now_ms, doc_dump(mem, attributes)),
                      NULL, err);
}

static status read_upload(const meta_row *row, arena *mem, upload *out, error *err) {
    *out = (upload){row_text(row, 0), {row_text(row, 1), row_text(row, 2)}, row_int(row, 3)};
    return doc_parse(slice_text(row_text(row, 4)), mem, &out->attributes, err);
}

status upload_find(bucket_service *buckets, object_name name, const char *id, arena *mem,
                   upload *out, error *err) {
    meta_rows rows;
    TRY(meta_read(buckets->meta,
                  SQL(SELECT_UPLOADS " WHERE id = $1 AND bucket = $2 AND object_key = $3", id,
                      name.bucket, name.key),
                  mem, &rows, err));
    if (rows.len == 0)
        return fail_as(err, ST_NOT_FOUND, "NoSuchUpload",
                       "This key has no such upload. It may have been aborted or completed.");
    return read_upload(rows.items, mem, out, err);
}

status uploads_list(bucket_service *buckets, const upload *after, size_t max_count, arena *mem,
                    upload_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(buckets->meta,
                  SQL(SELECT_UPLOADS " WHERE bucket = $1 AND object_key >= $2"
                                     " AND (object_key > $2 OR id > $3)"
                                     " ORDER BY object_key, id LIMIT $4",
                      after->name.bucket, after->name.key, after->id, max_count),
                  mem, &rows, err));
    VEC_EACH (row, &rows) {
        upload found;
        TRY(read_upload(row, mem, &found, err));
        VEC_PUSH_IN(mem, out, found);
    }
    return OK;
}

status upload_end(bucket_service *buckets, const upload *u, error *err) {
    SCOPED(arena_release) arena mem = {0};
    TRY(meta_write(buckets->meta, SQL("DELETE FROM uploads WHERE id = $1", u->id), NULL, err));
    const char *prefix = arena_format(&mem, "%s/", u->id);
    if (failed(objects_delete_under(buckets->objects, PARTS_BUCKET, prefix, err)))
        LOG_WARNING(&buckets->rt->log, "an upload's parts stay for now: %s", err->text);
    return OK;
}

status uploads_forget_bucket(meta_txn *txn, const char *bucket, error *err) {
    return meta_run(txn, SQL("DELETE FROM uploads WHERE bucket = $1", bucket), err);
}

object_name upload_part_name(const upload *u, int number, arena *mem) {
    return (object_name){PARTS_BUCKET, arena_format(mem, "%s/%05d", u->id, number)};
}

int upload_part_number(const object_info *part) {
    slice digits = slice_text(part->key);
    slice_cut(&digits, '/');
    uint64_t number;
    return slice_to_u64(digits, &number) && number <= UPLOAD_MAX_PARTS ? (int)number : 0;
}

status upload_list_parts(bucket_service *buckets, const upload *u, int after_number,
                         size_t max_count, arena *mem, object_page *out, error *err) {
    object_query query = {
        .bucket = PARTS_BUCKET,
        .prefix = arena_format(mem, "%s/", u->id),
        .after = upload_part_name(u, after_number, mem).key,
        .max_count = max_count,
    };
    return objects_list(buckets->objects, &query, mem, out, err);
}

static status remove_if_ended(bucket_service *buckets, const char *prefix, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *id = arena_text(&mem, slice_of(prefix, strlen(prefix) - 1));
    meta_rows rows;
    TRY(meta_read(buckets->meta, SQL("SELECT 1 FROM uploads WHERE id = $1", id), &mem, &rows, err));
    return rows.len ? OK : objects_delete_under(buckets->objects, PARTS_BUCKET, prefix, err);
}

static status sweep(bucket_service *buckets, error *err) {
    SCOPED(arena_release) arena mem = {0};
    int64_t before_ms = clock_now_ms(&buckets->rt->clock) - (UPLOAD_DAYS_KEPT * DAY_MS);
    TRY(meta_write(buckets->meta, SQL("DELETE FROM uploads WHERE created_ms < $1", before_ms), NULL,
                   err));
    object_query query = {.bucket = PARTS_BUCKET, .delimiter = "/"};
    do {
        object_page page;
        TRY(objects_list(buckets->objects, &query, &mem, &page, err));
        VEC_EACH (prefix, &page.prefixes)
            TRY(remove_if_ended(buckets, *prefix, err));
        query.after = page.next;
    } while (query.after);
    return OK;
}

int64_t uploads_sweep(void *buckets) {
    bucket_service *service = buckets;
    error err;
    if (failed(sweep(service, &err)))
        LOG_WARNING(&service->rt->log, "abandoned uploads stay for now: %s", err.text);
    return 10 * MINUTE_MS;
}
