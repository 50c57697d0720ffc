#include "bucket/uploads.h"

#include "base/random.h"
#include "bucket/buckets_private.h"

#define PARTS_BUCKET "_uploads" // Holds UPLOAD_ID/PART_NUMBER.
#define SELECT_UPLOADS "SELECT id, bucket, object_key, created_ms, attributes FROM uploads"

enum { ID_RANDOM_LENGTH = 32, LIST_BATCH_ROWS = 128 };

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

typedef struct {
    const object_query *query;
    upload cursor;        // The last one visited.
    const char *last_key; // The last key or common prefix given, on this page or before it.
    const char *last_id;
    bool is_done;
    arena *mem;
    upload_page *page;
} listing;

static status list_row(listing *l, const meta_row *row, error *err) {
    upload_page *page = l->page;
    TRY(read_upload(row, l->mem, &l->cursor, err));
    slice key = slice_text(l->cursor.name.key);
    size_t folded = object_folded_length(l->query, key);
    l->is_done = !slice_starts_with(key, slice_text(l->query->prefix));
    if (l->is_done ||
        (folded && slice_compare(slice_take(key, folded), slice_text(l->last_key)) <= 0))
        return OK;
    if (page->uploads.len + page->prefixes.len == l->query->max_count) {
        page->next_key = l->last_key;
        page->next_id = l->last_id;
        l->is_done = true;
    } else if (folded) {
        l->last_key = arena_text(l->mem, slice_take(key, folded));
        l->last_id = NULL;
        VEC_PUSH_IN(l->mem, &page->prefixes, l->last_key);
    } else {
        l->last_key = l->cursor.name.key;
        l->last_id = l->cursor.id;
        VEC_PUSH_IN(l->mem, &page->uploads, l->cursor);
    }
    return OK;
}

status uploads_list(bucket_service *buckets, const object_query *query, const char *after_id,
                    arena *mem, upload_page *out, error *err) {
    *out = (upload_page){0};
    listing l = {query, .last_key = query->after, .mem = mem, .page = out};
    if (slice_compare(slice_text(query->prefix), slice_text(query->after)) > 0)
        l.cursor = (upload){.id = "", .name.key = query->prefix};
    else
        l.cursor = (upload){.id = after_id, .name.key = query->after ? query->after : ""};
    while (!l.is_done) {
        meta_rows rows;
        TRY(meta_read(buckets->meta,
                      SQL(SELECT_UPLOADS " WHERE bucket = $1 AND object_key >= $2"
                                         " AND (object_key > $2 OR id > $3)"
                                         " ORDER BY object_key, id LIMIT $4",
                          query->bucket, l.cursor.name.key, l.cursor.id, LIST_BATCH_ROWS),
                      mem, &rows, err));
        for (size_t i = 0; i < rows.len && !l.is_done; i++)
            TRY(list_row(&l, &rows.items[i], err));
        l.is_done |= rows.len < LIST_BATCH_ROWS;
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
