#include "base/digest.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "base/random.h"
#include "store/object/local_private.h"

typedef struct {
    object_writer base;
    local_store *store;
    arena mem;
    object_name name;
    bool if_absent;
    const char *if_match;
    bool skip_md5;
    bool leaves_reserve;
    json_t *attributes;

    char id[2 * OBJECT_ID_BYTES + 1];
    const char *staged_path;
    file *staged; // Null once the writer has failed or committed.
    uint64_t size_bytes;
    hasher md5;
    bool may_be_indexed; // Then the staged file is no longer the writer's to remove.
} local_writer;

static status check_usable(const local_writer *w, error *err) {
    if (!w->staged)
        return fail(err, ST_IO, "the write of s3://%s/%s has already ended", w->name.bucket,
                    w->name.key);
    return OK;
}

static status write_bytes(void *context, slice bytes, error *err) {
    local_writer *w = context;
    TRY(check_usable(w, err));
    status result = OK;
    if (w->leaves_reserve)
        result = fs_check_room(w->store->rt->fs, w->store->staging, DISK_RESERVE_BYTES, err);
    if (succeeded(result))
        result = file_write(w->staged, w->size_bytes, bytes, err);
    if (failed(result)) {
        file_close(&w->staged);
        return result;
    }
    w->size_bytes += bytes.len;
    if (!w->skip_md5)
        hasher_add(&w->md5, bytes);
    return OK;
}

static void add_attributes(local_writer *w, const json_t *attributes) {
    if (attributes)
        json_object_update_new(w->attributes, json_deep_copy(attributes));
}

status local_create(object_store *base, object_name name, const object_options *options,
                    object_writer **out, error *err) {
    TRY(local_check_name(name, err));
    local_writer *w = NEW(local_writer);
    w->base = (object_writer){base->backend, {write_bytes, w}};
    w->store = (local_store *)base;
    w->name.bucket = arena_copy_text(&w->mem, name.bucket);
    w->name.key = arena_copy_text(&w->mem, name.key);
    w->if_absent = options->if_absent;
    w->if_match = arena_copy_text(&w->mem, options->if_match);
    w->skip_md5 = options->skip_md5;
    w->leaves_reserve = options->leaves_reserve;
    w->md5 = hasher_start(DIGEST_MD5);
    w->attributes = doc_keep(&w->mem, json_object());
    add_attributes(w, options->attributes);

    uint8_t id[OBJECT_ID_BYTES];
    random_bytes(id, sizeof id);
    hex_write(w->id, slice_of(id, sizeof id));
    w->staged_path = local_staged_path(w->store, w->id, &w->mem);
    status result = file_open(w->store->rt->fs, w->staged_path, FILE_CREATE, &w->staged, err);
    if (failed(result))
        local_close_writer(&w->base);
    else
        *out = &w->base;
    return result;
}

// Clients take an ETag with a dash for that of a multipart upload, and so not for an MD5.
static const char *own_etag(local_writer *w) {
    if (w->skip_md5)
        return arena_format(&w->mem, "%s-1", w->id);
    digest md5 = hasher_finish(&w->md5);
    char text[2 * MD5_BYTES + 1];
    hex_write(text, digest_view(&md5));
    return arena_copy_text(&w->mem, text);
}

static status check_conditions(const local_writer *w, const index_entry *old, error *err) {
    if (w->if_absent)
        return fail_as(err, ST_EXISTS, "PreconditionFailed", "s3://%s/%s already exists",
                       w->name.bucket, w->name.key);
    return w->if_match ? index_check_etag(w->name, old, w->if_match, err) : OK;
}

static void remove_staged(local_store *store, const char *path) {
    error err;
    if (failed(fs_remove(store->rt->fs, path, &err)))
        LOG_WARNING(&store->rt->log, "a staged file stays until the next start: %s", err.text);
}

static status publish(local_writer *w, index_entry *entry, error *err) {
    local_store *store = w->store;
    LOCK_SCOPE(local_bucket_lock(store, w->name.bucket));
    index_entry old = {0};
    status found = index_find(store, w->name, &w->mem, &old, err);
    if (succeeded(found)) {
        TRY(check_conditions(w, &old, err));
        entry->path = old.path;
    } else if (found.code == ST_NOT_FOUND && !w->if_match) {
        TRY(local_choose_path(store, w->name, w->id, &w->mem, &entry->path, err));
    } else {
        return found;
    }

    entry->info.modified_ms = clock_now_ms(&store->rt->clock);
    status indexed = index_put(store, w->name.bucket, entry, err);
    w->may_be_indexed = succeeded(indexed) || indexed.code == ST_UNKNOWN_OUTCOME;
    TRY(indexed);
    local_place(store, entry->id, entry->path);
    if (old.id)
        remove_staged(store, local_staged_path(store, old.id, &w->mem));
    return OK;
}

status local_commit(object_writer *base, const object_seal *seal, error *err) {
    local_writer *w = (local_writer *)base;
    TRY(check_usable(w, err));
    status synced = file_sync(w->staged, err);
    file_close(&w->staged);
    TRY(synced);
    TRY(fs_sync_directory(w->store->rt->fs, w->store->staging, err));

    add_attributes(w, seal->attributes);
    index_entry entry = {
        .id = w->id,
        .info.key = w->name.key,
        .info.size_bytes = w->size_bytes,
        .info.etag = seal->etag ? seal->etag : own_etag(w),
        .info.attributes = w->attributes,
    };
    return publish(w, &entry, err);
}

void local_close_writer(object_writer *base) {
    local_writer *w = (local_writer *)base;
    file_close(&w->staged);
    if (!w->may_be_indexed)
        remove_staged(w->store, w->staged_path);
    arena_release(&w->mem);
    memory_free(w);
}
