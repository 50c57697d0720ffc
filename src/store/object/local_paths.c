#include "base/digest.h"
#include "store/object/local_private.h"

enum { DURABLE_DIRECTORIES_MAX = 2048 };

mutex *local_bucket_lock(local_store *store, const char *bucket) {
    return &store->bucket_locks[hash_bytes(slice_text(bucket)) % BUCKET_LOCK_COUNT];
}

const char *local_staged_path(const local_store *store, const char *id, arena *mem) {
    return arena_format(mem, "%s/%s", store->staging, id);
}

const char *local_full_path(const local_store *store, const char *path, arena *mem) {
    return arena_format(mem, "%s/%s", store->directory, path);
}

static const char *parent_of(const char *path, arena *mem) {
    return arena_text(mem, slice_of(path, (size_t)(strrchr(path, '/') - path)));
}

static bool is_directory(const filesystem *fs, const char *path) {
    error ignored;
    file_info info;
    return succeeded(fs_inspect(fs, path, &info, &ignored)) && info.is_directory;
}

static bool is_durable(local_store *store, const char *directory) {
    bool exists = is_directory(store->index.rt->fs, directory);
    LOCK_SCOPE(&store->directories_lock);
    if (!exists)
        map_remove(&store->durable_directories, slice_text(directory));
    return set_has(&store->durable_directories, slice_text(directory));
}

static void note_durable(local_store *store, const char *directory) {
    LOCK_SCOPE(&store->directories_lock);
    if (store->durable_directories.len >= DURABLE_DIRECTORIES_MAX)
        map_release(&store->durable_directories);
    set_add(&store->durable_directories, slice_text(directory));
}

// That a directory exists is not enough. Whoever made it may have failed or died before syncing its
// name, and a power cut would then take it away with all that has been moved into it.
static status make_parent(local_store *store, const char *path, arena *mem, error *err) {
    const char *parent = parent_of(path, mem);
    if (text_equal(parent, store->directory) || is_durable(store, parent))
        return OK;
    TRY(make_parent(store, parent, mem, err));
    TRY(fs_make_directories(store->index.rt->fs, parent, err));
    note_durable(store, parent);
    return OK;
}

// Not so when "a" is an object and the path is "a/b", or the reverse, or when the file system folds
// case and "A" is one.
static bool is_free(local_store *store, const char *path, arena *mem) {
    const filesystem *fs = store->index.rt->fs;
    error ignored;
    file_info info;
    return succeeded(make_parent(store, path, mem, &ignored)) &&
           is_directory(fs, parent_of(path, mem)) &&
           fs_inspect(fs, path, &info, &ignored).code == ST_NOT_FOUND;
}

status local_choose_path(local_store *store, object_name name, const char *id, arena *mem,
                         const char **path, error *err) {
    *path = arena_format(mem, "%s/%s", name.bucket, name.key);
    if (index_is_plain_key(name.key) && is_free(store, local_full_path(store, *path, mem), mem))
        return OK;
    *path = arena_format(mem, "%s/.generated/%.2s/%s", name.bucket, id, id);
    return make_parent(store, local_full_path(store, *path, mem), mem, err);
}

void local_place(local_store *store, const char *id, const char *path) {
    SCOPED(arena_release) arena mem = {0};
    const filesystem *fs = store->index.rt->fs;
    const char *target = local_full_path(store, path, &mem);
    error err;
    if (failed(make_parent(store, target, &mem, &err)) ||
        failed(fs_rename(fs, local_staged_path(store, id, &mem), target, &err)))
        LOG_WARNING(&store->index.rt->log, "%s stays staged until the next start: %s", path,
                    err.text);
}

status local_prune(local_store *store, const char *path, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const filesystem *fs = store->index.rt->fs;
    while (strchr(path, '/')) {
        path = parent_of(path, &mem);
        const char *directory = local_full_path(store, path, &mem);
        error not_empty;
        if (is_directory(fs, directory) && failed(fs_remove(fs, directory, &not_empty)))
            return fs_sync_directory(fs, directory, err);
    }
    return fs_sync_directory(fs, store->directory, err);
}
