#include "base/memory.h"
#include "store/object/local_private.h"

typedef struct {
    object_writer base;
    local_store *store;
    draft draft;
    bool leaves_reserve;
    const char *staged_path;
    file *staged;        // Null once the writer has failed or committed.
    bool may_be_indexed; // Then the staged file is no longer the writer's to remove.
} local_writer;

static status write_bytes(void *context, slice bytes, error *err) {
    local_writer *w = context;
    if (!w->staged)
        return draft_refuse_as_ended(&w->draft, err);
    status result = OK;
    if (w->leaves_reserve)
        result = fs_check_room(w->store->index.rt->fs, w->store->staging, DISK_RESERVE_BYTES, err);
    if (succeeded(result))
        result = file_write(w->staged, w->draft.entry.info.size_bytes, bytes, err);
    if (succeeded(result))
        draft_add(&w->draft, bytes);
    else
        file_close(&w->staged);
    return result;
}

status local_create(object_store *base, object_name name, const object_options *options,
                    object_writer **out, error *err) {
    local_writer *w = NEW(local_writer);
    w->base = (object_writer){base->backend, {write_bytes, w}};
    SCOPED(object_writer_close) object_writer *writer = &w->base;
    w->store = (local_store *)base;
    w->leaves_reserve = options->leaves_reserve;
    TRY(draft_start(&w->draft, name, options, err));
    w->staged_path = local_staged_path(w->store, w->draft.entry.id, &w->draft.mem);
    TRY(file_open(w->store->index.rt->fs, w->staged_path, FILE_CREATE, &w->staged, err));
    *out = writer;
    writer = NULL;
    return OK;
}

static void remove_staged(local_store *store, const char *path) {
    error err;
    if (failed(fs_remove(store->index.rt->fs, path, &err)))
        LOG_WARNING(&store->index.rt->log, "a staged file stays until the next start: %s",
                    err.text);
}

static status commit_entry(local_writer *w, const object_seal *seal, bool replaces, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(w->store->index.meta, &txn, err));
    TRY(draft_check_guards(&w->draft, seal, txn, err));
    TRY(index_put(txn, &w->draft.entry, replaces, err));
    return meta_commit(txn, err);
}

static status publish(local_writer *w, const object_seal *seal, error *err) {
    local_store *store = w->store;
    arena *mem = &w->draft.mem;
    index_entry *entry = &w->draft.entry;
    object_name name = draft_name(&w->draft);
    LOCK_SCOPE(local_bucket_lock(store, name.bucket));
    index_entry old = {0};
    TRY(draft_check(&w->draft, index_find(store->index.meta, name, mem, &old, err), &old, err));
    entry->path = old.path;
    if (!old.id)
        TRY(local_choose_path(store, name, entry->id, mem, &entry->path, err));

    entry->info.modified_ms = clock_now_ms(&store->index.rt->clock);
    status indexed = commit_entry(w, seal, old.id != NULL, err);
    w->may_be_indexed = succeeded(indexed) || indexed.code == ST_UNKNOWN_OUTCOME;
    TRY(indexed);
    local_place(store, entry->id, entry->path);
    if (old.id)
        remove_staged(store, local_staged_path(store, old.id, mem));
    return OK;
}

status local_commit(object_writer *base, const object_seal *seal, error *err) {
    local_writer *w = (local_writer *)base;
    if (!w->staged)
        return draft_refuse_as_ended(&w->draft, err);
    status synced = file_sync(w->staged, err);
    file_close(&w->staged);
    TRY(synced);
    TRY(fs_sync_directory(w->store->index.rt->fs, w->store->staging, err));
    draft_seal(&w->draft, seal);
    return publish(w, seal, err);
}

void local_close_writer(object_writer *base) {
    local_writer *w = (local_writer *)base;
    file_close(&w->staged);
    if (w->staged_path && !w->may_be_indexed)
        remove_staged(w->store, w->staged_path);
    arena_release(&w->draft.mem);
    memory_free(w);
}
