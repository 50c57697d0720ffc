#include "base/memory.h"
#include "store/object/local_audit.h"
#include "store/object/local_private.h"

typedef struct {
    object_reader base;
    arena mem;
    file *contents;
} local_reader;

static status open_version(local_store *store, const index_entry *entry, local_reader *r,
                           error *err) {
    const filesystem *fs = store->index.rt->fs;
    const char *staged = local_staged_path(store, entry->id, &r->mem);
    status result = file_open(fs, staged, FILE_READ, &r->contents, err);
    if (result.code != ST_NOT_FOUND)
        return result;
    const char *placed = local_full_path(store, entry->path, &r->mem);
    result = file_open(fs, placed, FILE_READ, &r->contents, err);
    if (result.code == ST_NOT_FOUND)
        return fail(err, ST_CORRUPT, "its file, %s, is missing", placed);
    return result;
}

// Files change only after the index does. So if the index names the same version before and after
// the file is opened, the file is that version's.
static status open_current(local_store *store, object_name name, local_reader *r, error *err) {
    index_entry entry;
    TRY(index_find(store->index.meta, name, &r->mem, &entry, err));
    for (;;) {
        status opened = open_version(store, &entry, r, err);
        const char *opened_id = entry.id;
        TRY(index_find(store->index.meta, name, &r->mem, &entry, err));
        if (text_equal(opened_id, entry.id)) {
            TRY_IN(opened, err, "s3://%s/%s", name.bucket, name.key);
            r->base.info = entry.info;
            return OK;
        }
        file_close(&r->contents);
    }
}

static void local_close_reader(object_reader *base) {
    local_reader *r = (local_reader *)base;
    file_close(&r->contents);
    arena_release(&r->mem);
    memory_free(r);
}

static status local_open(object_store *base, object_name name, object_reader **out, error *err) {
    local_reader *r = NEW(local_reader);
    r->base.backend = base->backend;
    SCOPED(object_reader_close) object_reader *reader = &r->base;
    TRY(open_current((local_store *)base, name, r, err));
    TRY(source_of_file(r->contents, &reader->source, err));
    reader->source.name = object_location(&r->mem, name);
    if (reader->source.size_bytes != reader->info.size_bytes)
        return fail(err, ST_CORRUPT, "%s should hold %ju bytes, but its file, %s, holds %ju",
                    reader->source.name, (uintmax_t)reader->info.size_bytes, file_path(r->contents),
                    (uintmax_t)reader->source.size_bytes);
    *out = reader;
    reader = NULL;
    return OK;
}

static bool share_directory(const char *a, const char *b) {
    size_t length = (size_t)(strrchr(a, '/') - a) + 1;
    return strncmp(a, b, length) == 0 && !strchr(b + length, '/');
}

// A leftover's path may since have been given to a new version of its key.
static status find_leftovers(local_store *store, const char *bucket, arena *mem, meta_rows *out,
                             error *err) {
    return meta_read(store->index.meta,
                     SQL("SELECT l.id, l.path, o.id FROM object_leftovers l LEFT JOIN objects o"
                         " ON o.bucket = l.bucket AND o.object_key = l.object_key"
                         " AND o.path = l.path WHERE l.bucket = $1 ORDER BY l.path",
                         bucket),
                     mem, out, err);
}

static status remove_file(local_store *store, const char *path, error *err) {
    const filesystem *fs = store->index.rt->fs;
    file_info info;
    status found = fs_inspect(fs, path, &info, err);
    if (found.code == ST_NOT_FOUND || (succeeded(found) && info.is_directory))
        return OK;
    return fs_remove(fs, path, err);
}

// Needs the bucket's lock.
static status remove_leftovers(local_store *store, const char *bucket, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(find_leftovers(store, bucket, &mem, &rows, err));
    for (size_t i = 0; i < rows.len; i++) {
        const meta_row *row = &rows.items[i];
        const char *path = row_text(row, 1);
        TRY(fs_remove(store->index.rt->fs, local_staged_path(store, row_text(row, 0), &mem), err));
        if (row_is_null(row, 2))
            TRY(remove_file(store, local_full_path(store, path, &mem), err));
        if (i + 1 == rows.len || !share_directory(path, row_text(row + 1, 1)))
            TRY(local_prune(store, path, err));
    }
    if (rows.len == 0)
        return OK;
    return meta_write(store->index.meta,
                      SQL("DELETE FROM object_leftovers WHERE bucket = $1", bucket), NULL, err);
}

static void sweep_bucket(local_store *store, const char *bucket) {
    error err;
    if (failed(remove_leftovers(store, bucket, &err)))
        LOG_WARNING(&store->index.rt->log, "deleted objects of %s take up space for now: %s",
                    bucket, err.text);
}

static status unindex(local_store *store, const char *bucket, const char *const *keys, size_t count,
                      error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(store->index.meta, &txn, err));
    for (size_t i = 0; i < count; i++) {
        SCOPED(arena_release) arena mem = {0};
        index_entry taken;
        TRY(index_take(txn, (object_name){bucket, keys[i]}, &mem, &taken, err));
        if (taken.id)
            TRY(meta_run(txn,
                         SQL("INSERT INTO object_leftovers (id, bucket, object_key, path)"
                             " VALUES ($1, $2, $3, $4)",
                             taken.id, bucket, keys[i], taken.path),
                         err));
    }
    return meta_commit(txn, err);
}

static status local_remove(object_store *base, const char *bucket, const char *const *keys,
                           size_t count, error *err) {
    local_store *store = (local_store *)base;
    LOCK_SCOPE(local_bucket_lock(store, bucket));
    TRY(unindex(store, bucket, keys, count, err));
    sweep_bucket(store, bucket);
    return OK;
}

static status local_remove_if(object_store *base, object_name name, const char *etag, error *err) {
    local_store *store = (local_store *)base;
    SCOPED(arena_release) arena mem = {0};
    LOCK_SCOPE(local_bucket_lock(store, name.bucket));
    index_entry entry;
    TRY(index_find(store->index.meta, name, &mem, &entry, err));
    TRY(index_check_etag(&entry, etag, err));
    TRY(unindex(store, name.bucket, &name.key, 1, err));
    sweep_bucket(store, name.bucket);
    return OK;
}

// A put that failed after making its directories leaves them empty.
static status local_clear(object_store *base, const char *bucket, error *err) {
    local_store *store = (local_store *)base;
    SCOPED(arena_release) arena mem = {0};
    TRY(index_check_bucket(bucket, err));
    LOCK_SCOPE(local_bucket_lock(store, bucket));
    meta_rows rows;
    TRY(meta_read(store->index.meta, SQL("SELECT 1 FROM objects WHERE bucket = $1 LIMIT 1", bucket),
                  &mem, &rows, err));
    if (rows.len)
        return fail(err, ST_IN_USE, "the bucket %s is still being written to", bucket);
    TRY(remove_leftovers(store, bucket, err));
    return fs_remove_tree(store->index.rt->fs, local_full_path(store, bucket, &mem), err);
}

static void local_close(object_store *base) {
    local_store *store = (local_store *)base;
    map_release(&store->durable_directories);
    arena_release(&store->mem);
    memory_free(store);
}

static status recover_staged(local_store *store, error *err) {
    SCOPED(arena_release) arena mem = {0};
    text_vec ids = {0};
    TRY(fs_list(store->index.rt->fs, store->staging, &mem, &ids, err));
    VEC_EACH (id, &ids) {
        meta_rows rows;
        TRY(meta_read(store->index.meta, SQL("SELECT path FROM objects WHERE id = $1", *id), &mem,
                      &rows, err));
        if (rows.len)
            local_place(store, *id, row_text(rows.items, 0));
        else
            TRY(fs_remove(store->index.rt->fs, local_staged_path(store, *id, &mem), err));
    }
    return OK;
}

static status recover_leftovers(local_store *store, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows buckets;
    TRY(meta_read(store->index.meta, SQL("SELECT DISTINCT bucket FROM object_leftovers"), &mem,
                  &buckets, err));
    VEC_EACH (row, &buckets)
        sweep_bucket(store, row_text(row, 0));
    return OK;
}

static const object_backend local_backend = {
    .create = local_create,
    .commit = local_commit,
    .close_writer = local_close_writer,
    .open = local_open,
    .close_reader = local_close_reader,
    .head = index_head,
    .list = index_list,
    .remove = local_remove,
    .remove_if = local_remove_if,
    .clear = local_clear,
    .relabel = index_relabel,
    .close = local_close,
};

object_store *objects_view_local(runtime *rt, meta_store *meta, const char *directory) {
    local_store *store = NEW(local_store);
    store->index = (indexed_store){{&local_backend}, rt, meta};
    store->directory = arena_copy_text(&store->mem, directory);
    store->staging = local_full_path(store, STAGING_NAME, &store->mem);
    return &store->index.base;
}

status objects_open_local(runtime *rt, meta_store *meta, const char *directory, object_store **out,
                          error *err) {
    SCOPED(objects_close) object_store *opening = objects_view_local(rt, meta, directory);
    local_store *store = (local_store *)opening;
    TRY(index_migrate(meta, err));
    TRY(fs_make_directories(rt->fs, store->directory, err));
    TRY(fs_make_directories(rt->fs, store->staging, err));
    TRY(recover_leftovers(store, err));
    TRY(recover_staged(store, err));
    *out = opening;
    opening = NULL;
    return OK;
}
