#include "store/object/backed.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "store/object/index.h"

#define READ_AHEAD_MAX_BYTES (4 * MIB)

typedef struct {
    indexed_store index;
    backing_store *backing;
} backed_store;

static const char *blob_of(const index_entry *entry, arena *mem) {
    return arena_format(mem, OBJECTS_FOLDER "%s", entry->path);
}

static int64_t now_ms(const backed_store *store) {
    return clock_now_ms(&store->index.rt->clock);
}

// Writing

typedef struct {
    object_writer base;
    backed_store *store;
    draft draft;
    bool leaves_reserve;
    const char *blob;      // Not null from its registration until it is known to be kept.
    object_writer *upload; // Null once the writer has failed or committed.
    int64_t renewed_ms;
} backed_writer;

static status write_bytes(void *context, slice bytes, error *err) {
    backed_writer *w = context;
    const runtime *rt = w->store->index.rt;
    if (!w->upload)
        return draft_refuse_as_ended(&w->draft, err);
    backing_renew(w->store->backing, w->blob, &w->renewed_ms);
    status result = OK;
    if (w->leaves_reserve)
        result = fs_check_room(rt->fs, rt->scratch_directory, DISK_RESERVE_BYTES, err);
    if (succeeded(result))
        result = backing_write(w->upload, bytes, err);
    if (succeeded(result))
        draft_add(&w->draft, bytes);
    else
        object_writer_close(&w->upload);
    return result;
}

// A late upload or a late delete must never meet a newer version, so only a key that is written
// once can be its own path. No plain key holds a tilde, so no generated path is another's folder.
static const char *choose_path(draft *d, bool is_new_key) {
    const index_entry *entry = &d->entry;
    const char *key = index_is_plain_key(entry->info.key) ? entry->info.key : "";
    if (*key && is_new_key)
        return arena_format(&d->mem, "%s/%s", entry->bucket, key);
    return arena_format(&d->mem, "%s/.generated/%s~%s", entry->bucket, key, entry->id);
}

static status register_blob(backed_writer *w, bool is_new_key, error *err) {
    w->draft.entry.path = choose_path(&w->draft, is_new_key);
    const char *blob = blob_of(&w->draft.entry, &w->draft.mem);
    w->renewed_ms = now_ms(w->store);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(w->store->index.meta, &txn, err));
    TRY(backing_register(w->store->backing, txn, blob, err));
    status committed = meta_commit(txn, err);
    TRY(committed.code == ST_UNKNOWN_OUTCOME ? (status){ST_UNAVAILABLE} : committed);
    w->blob = blob;
    return OK;
}

static status backed_create(object_store *base, object_name name, const object_options *options,
                            object_writer **out, error *err) {
    backed_writer *w = NEW(backed_writer);
    w->base = (object_writer){base->backend, {write_bytes, w}};
    SCOPED(object_writer_close) object_writer *writer = &w->base;
    w->store = (backed_store *)base;
    w->leaves_reserve = options->leaves_reserve;
    TRY(draft_start(&w->draft, name, options, err));
    TRY(register_blob(w, options->is_new_key, err));
    TRY(backing_create(w->store->backing, w->blob, &w->upload, err));
    *out = writer;
    writer = NULL;
    return OK;
}

static status publish(backed_writer *w, const object_seal *seal, error *err) {
    backed_store *store = w->store;
    arena *mem = &w->draft.mem;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(store->index.meta, &txn, err));
    TRY(draft_check_guards(&w->draft, seal, txn, err));
    index_entry old = {0};
    TRY(draft_check(&w->draft, index_lock(txn, draft_name(&w->draft), mem, &old, err), &old, err));
    w->draft.entry.info.modified_ms = now_ms(store);
    TRY(index_put(txn, &w->draft.entry, old.id != NULL, err));
    TRY(backing_keep(store->backing, txn, w->blob, err));
    if (old.id)
        TRY(backing_discard(store->backing, txn, blob_of(&old, mem), err));
    return meta_commit(txn, err);
}

static status backed_commit(object_writer *base, const object_seal *seal, error *err) {
    backed_writer *w = (backed_writer *)base;
    if (!w->upload)
        return draft_refuse_as_ended(&w->draft, err);
    status result = backing_finish(w->upload, err);
    object_writer_close(&w->upload);
    TRY(result);
    draft_seal(&w->draft, seal);
    // A free key has no row to lock, so another writer may take it first.
    do
        result = publish(w, seal, err);
    while (result.code == ST_EXISTS && !error_is(err, "PreconditionFailed"));
    if (succeeded(result))
        w->blob = NULL;
    return result;
}

static void backed_close_writer(object_writer *base) {
    backed_writer *w = (backed_writer *)base;
    object_writer_close(&w->upload);
    if (w->blob)
        backing_abandon(w->store->backing, w->blob);
    arena_release(&w->draft.mem);
    memory_free(w);
}

// Reading

typedef struct {
    object_reader base;
    backed_store *store;
    arena mem;
    const char *blob;

    mutex lock; // For the rest.
    int64_t renewed_ms;
    uint64_t last_end;   // Of the last read.
    uint64_t run_bytes;  // How much has been read in order, up to there.
    uint64_t ahead_from; // Where `ahead` starts in the object.
    buffer ahead;
    reservation memory;
} backed_reader;

// A request to the store costs far more than its bytes, so a reader that goes in order gets more
// than it asked for. Half of the budget is left to work that cannot do without.
static size_t reserve_ahead(backed_reader *r, uint64_t offset, size_t count) {
    const object_reader *reader = &r->base;
    uint64_t likely_end = reader->wanted_end ?: offset + (4 * r->run_bytes);
    uint64_t end = MIN(MIN(likely_end, reader->info.size_bytes), offset + READ_AHEAD_MAX_BYTES);
    budget *requests = &r->store->index.rt->request_memory;
    for (size_t bytes = end > offset ? end - offset : 0; bytes > count; bytes /= 2) {
        if (budget_used(requests) + bytes <= requests->limit_bytes / 2 &&
            budget_reserve(requests, bytes, 0, &r->memory))
            return bytes;
    }
    return 0;
}

static void drop_ahead(backed_reader *r) {
    buffer_release(&r->ahead);
    reservation_release(&r->memory);
}

// Returns how many of the bytes it had.
static size_t take_ahead(backed_reader *r, uint64_t offset, size_t count, buffer *out) {
    slice held = {0};
    if (offset >= r->ahead_from)
        held = slice_drop(buffer_view(&r->ahead), offset - r->ahead_from);
    size_t taken = MIN(held.len, count);
    buffer_append(out, slice_take(held, taken));
    if (taken == held.len)
        drop_ahead(r);
    return taken;
}

static status fetch(backed_reader *r, uint64_t offset, size_t count, buffer *out, error *err) {
    backing_store *backing = r->store->backing;
    size_t ahead_bytes = reserve_ahead(r, offset, count);
    if (ahead_bytes == 0)
        return backing_read(backing, r->blob, offset, count, out, err);
    r->ahead_from = offset;
    TRY(backing_read(backing, r->blob, offset, ahead_bytes, &r->ahead, err));
    take_ahead(r, offset, count, out);
    return OK;
}

static status read_range(void *context, uint64_t offset, size_t count, buffer *out, error *err) {
    backed_reader *r = context;
    LOCK_SCOPE(&r->lock);
    backing_renew(r->store->backing, r->blob, &r->renewed_ms);
    if (offset != r->last_end)
        r->run_bytes = 0;
    size_t taken = take_ahead(r, offset, count, out);
    if (taken < count)
        TRY_IN(fetch(r, offset + taken, count - taken, out, err), err, "%s", r->base.source.name);
    r->last_end = offset + count;
    r->run_bytes += count;
    return OK;
}

static void backed_close_reader(object_reader *base) {
    backed_reader *r = (backed_reader *)base;
    drop_ahead(r);
    arena_release(&r->mem);
    memory_free(r);
}

static status backed_open(object_store *base, object_name name, object_reader **out, error *err) {
    backed_reader *r = NEW(backed_reader);
    r->base.backend = base->backend;
    SCOPED(object_reader_close) object_reader *reader = &r->base;
    r->store = (backed_store *)base;
    r->renewed_ms = now_ms(r->store);
    index_entry entry;
    TRY(index_find(r->store->index.meta, name, &r->mem, &entry, err));
    r->blob = blob_of(&entry, &r->mem);
    reader->info = entry.info;
    reader->source =
        (byte_source){object_location(&r->mem, name), entry.info.size_bytes, read_range, r};
    *out = reader;
    reader = NULL;
    return OK;
}

// Deleting

static status unindex(backed_store *store, meta_txn *txn, object_name name, error *err) {
    SCOPED(arena_release) arena mem = {0};
    index_entry taken;
    TRY(index_take(txn, name, &mem, &taken, err));
    return taken.id ? backing_discard(store->backing, txn, blob_of(&taken, &mem), err) : OK;
}

static status backed_remove(object_store *base, const char *bucket, const char *const *keys,
                            size_t count, error *err) {
    backed_store *store = (backed_store *)base;
    SCOPED(vec_release) text_vec in_lock_order = {0};
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&in_lock_order, keys[i]);
    VEC_SORT(&in_lock_order, compare_texts);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(store->index.meta, &txn, err));
    VEC_EACH (key, &in_lock_order)
        TRY(unindex(store, txn, (object_name){bucket, *key}, err));
    return meta_commit(txn, err);
}

static status backed_remove_if(object_store *base, object_name name, const char *etag, error *err) {
    backed_store *store = (backed_store *)base;
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    index_entry entry;
    TRY(meta_begin_rows(store->index.meta, &txn, err));
    TRY(index_lock(txn, name, &mem, &entry, err));
    TRY(index_check_etag(&entry, etag, err));
    TRY(unindex(store, txn, name, err));
    return meta_commit(txn, err);
}

static void backed_close(object_store *base) {
    memory_free(base);
}

static const object_backend backed_backend = {
    .create = backed_create,
    .commit = backed_commit,
    .close_writer = backed_close_writer,
    .open = backed_open,
    .close_reader = backed_close_reader,
    .head = index_head,
    .list = index_list,
    .remove = backed_remove,
    .remove_if = backed_remove_if,
    .relabel = index_relabel,
    .close = backed_close,
};

object_store *objects_open_backed(runtime *rt, meta_store *meta, backing_store *backing) {
    backed_store *store = NEW(backed_store);
    *store = (backed_store){{{&backed_backend}, rt, meta}, backing};
    return &store->index.base;
}
