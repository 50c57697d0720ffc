// Appends to the shared logs. Each window is gathered, uploaded and committed by one thread.
// Several may be uploading, but they commit in the order in which they were gathered.
#include "store/log/shared_log.h"

#include <stdlib.h>

enum { FEWEST_UPLOADS = 4, MOST_UPLOADS = 32 };

#define WINDOW_MAX_BYTES (64 * MIB)
#define SPARE_LIFE_MS (BACKING_GRACE_MS / 4)
#define TAIL_READER_LIFE_MS MINUTE_MS

// Registered by an earlier window's transaction, which saves this one a transaction of its own.
typedef struct {
    log_object_path path;
    int64_t registered_ms;
} spare_path;

struct log_writer {
    shared_store *store;
    pool *uploaders;
    size_t full_bytes;
    task send;

    mutex lock;
    condition filled;
    condition committed;
    log_append *first_waiting;
    log_append *last_waiting;
    size_t waiting_bytes;
    bool is_gathering;  // `send` is queued, or has not taken its appends yet.
    int64_t closes_ms;  // The earliest that the next window may, by monotonic_ms.
    uint64_t gathered;  // How many windows have been.
    uint64_t concluded; // How many of them are committed or have failed.
    VEC(spare_path) spares;
};

typedef struct {
    log_append *append;
    size_t order; // Within the window.
    size_t chunk; // Its index.
} window_entry;

// Appends of one log and revision.
typedef struct {
    log_chunk chunk;
    shared_log *log;
    int64_t revision;
    bool is_fenced;
} window_chunk;

typedef struct {
    log_writer *writer;
    uint64_t number;
    log_object_path path;
    buffer object;
    reservation memory;        // For the object.
    VEC(window_entry) entries; // By log, and then in order.
    VEC(window_chunk) chunks;
    log_rows logs;
} window;

static void window_release(window *w) {
    vec_release(&w->entries);
    vec_release(&w->chunks);
    vec_release(&w->logs);
}

void shared_log_append(record_log *base, log_append *append) {
    log_writer *writer = ((shared_log *)base)->store->writer;
    INVARIANT(append->batch.count > 0 && append->batch.bytes.len <= LOG_BATCH_MAX_BYTES);
    append->log = base;
    append->next = NULL;

    LOCK_SCOPE(&writer->lock);
    if (writer->first_waiting)
        writer->last_waiting->next = append;
    else
        writer->first_waiting = append;
    writer->last_waiting = append;
    writer->waiting_bytes += append->batch.bytes.len;
    if (writer->waiting_bytes >= writer->full_bytes)
        condition_signal(&writer->filled);
    if (!writer->is_gathering)
        pool_submit(writer->uploaders, &writer->send);
    writer->is_gathering = true;
}

// Returns the bytes that it took.
static size_t gather(window *w) {
    log_writer *writer = w->writer;
    LOCK_SCOPE(&writer->lock);
    while (writer->waiting_bytes < writer->full_bytes && monotonic_ms() < writer->closes_ms)
        condition_wait_until(&writer->filled, &writer->lock, writer->closes_ms);
    writer->closes_ms = monotonic_ms() + writer->store->uses.window_ms;
    w->number = writer->gathered++;

    size_t bytes = 0;
    while (writer->first_waiting && bytes < writer->full_bytes) {
        log_append *append = writer->first_waiting;
        writer->first_waiting = append->next;
        bytes += append->batch.bytes.len;
        VEC_PUSH(&w->entries, (window_entry){append, .order = w->entries.len});
    }
    writer->waiting_bytes -= bytes;
    writer->is_gathering = writer->first_waiting != NULL;
    if (writer->is_gathering)
        pool_submit(writer->uploaders, &writer->send);
    return bytes;
}

static shared_log *log_of(const window_entry *entry) {
    return (shared_log *)entry->append->log;
}

static int compare_entries(const void *a, const void *b) {
    const window_entry *left = a;
    const window_entry *right = b;
    if (log_of(left)->id != log_of(right)->id)
        return log_of(left)->id < log_of(right)->id ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

static window_chunk *chunk_for(window *w, const window_entry *entry) {
    shared_log *log = log_of(entry);
    int64_t revision = entry->append->revision;
    window_chunk *last = w->chunks.len ? &w->chunks.items[w->chunks.len - 1] : NULL;
    if (!last || last->log != log)
        VEC_PUSH(&w->logs, (log_row){.id = log->id});
    else if (last->revision == revision &&
             last->chunk.size_bytes + entry->append->batch.bytes.len <= CHUNK_FULL_BYTES)
        return last;
    VEC_PUSH(&w->chunks, (window_chunk){chunk_begin(log->id, &w->object), log, revision});
    return &w->chunks.items[w->chunks.len - 1];
}

// Until the commit, an append's position counts from its chunk's.
static void lay_out(window *w, size_t bytes) {
    // It cannot wait for memory: the puts that hold it are waiting for this.
    budget_overdraw(&w->writer->store->uses.rt->request_memory, bytes, &w->memory);
    buffer_reserve(&w->object, bytes + w->entries.len * BATCH_HEADER_BYTES);
    VEC_SORT(&w->entries, compare_entries);
    VEC_EACH (entry, &w->entries) {
        log_chunk *chunk = &chunk_for(w, entry)->chunk;
        entry->chunk = w->chunks.len - 1;
        entry->append->first_position = chunk->end;
        chunk_add(chunk, &entry->append->batch, chunk->end, 0, &w->object);
    }
}

static int64_t now_ms(const window *w) {
    return clock_now_ms(&w->writer->store->uses.rt->clock);
}

static bool take_spare(window *w) {
    log_writer *writer = w->writer;
    LOCK_SCOPE(&writer->lock);
    while (writer->spares.len > 0) {
        const spare_path *spare = &writer->spares.items[--writer->spares.len];
        w->path = spare->path;
        if (llabs(now_ms(w) - spare->registered_ms) < SPARE_LIFE_MS)
            return true;
    }
    return false;
}

static status upload(window *w, error *err) {
    const shared_log_options *uses = &w->writer->store->uses;
    if (!take_spare(w))
        TRY(log_object_register(uses->meta, uses->backing, &w->path, err));
    return backing_put(uses->backing, w->path.text, buffer_view(&w->object), err);
}

// Before any chunk is placed, while the rows say only what is committed.
static void learn_rows(const window *w) {
    const log_row *log = w->logs.items;
    VEC_EACH (pending, &w->chunks) {
        log += log->id != pending->chunk.log_id;
        shared_log_learn(pending->log, log->extent);
    }
}

// Puts each chunk at the end of its log, unless it is behind the fence.
static void place_chunks(window *w, log_chunks *placed) {
    int64_t arrival_ms = now_ms(w);
    log_row *log = w->logs.items;
    VEC_EACH (pending, &w->chunks) {
        log_chunk *chunk = &pending->chunk;
        log += log->id != chunk->log_id;
        pending->is_fenced = pending->revision < log->extent.fence;
        if (pending->is_fenced)
            continue;
        chunk->object = w->path;
        chunk->arrival_ms = arrival_ms;
        chunk->previous_end = log->extent.end.position;
        chunk->first_position = MAX(chunk->previous_end, log_position_at(arrival_ms));
        chunk->end = chunk->first_position + chunk->count;
        log->extent.end.position = chunk->end;
        log->small_chunks += chunk->size_bytes < CHUNK_SMALL_BYTES;
        VEC_PUSH(placed, *chunk);
    }
}

// The logs' rows stay locked from the choice of positions to the commit, so no later position is
// ever visible before an earlier one. They are locked last, to be held briefly.
static status commit(window *w, error *err) {
    shared_store *store = w->writer->store;
    spare_path spare = {log_object_new_path(), now_ms(w)};
    SCOPED(vec_release) log_chunks placed = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(store->uses.meta, &txn, err));
    TRY(backing_keep(store->uses.backing, txn, w->path.text, err));
    TRY(backing_register(store->uses.backing, txn, spare.path.text, err));
    TRY(log_index_lock_logs(txn, &w->logs, err));
    learn_rows(w);
    place_chunks(w, &placed);
    if (placed.len == 0)
        return OK; // Rolled back, so the object is swept.
    TRY(log_index_add_chunks(txn, &placed, err));
    TRY(log_index_store_ends(txn, &w->logs, err));
    TRY(shared_logs_announce(store, txn, &w->logs, err));
    TRY(meta_commit(txn, err));
    LOCK_SCOPE(&w->writer->lock);
    VEC_PUSH(&w->writer->spares, spare);
    return OK;
}

// The cache is for the logs that this node reads.
static void publish(const window *w) {
    VEC_EACH (pending, &w->chunks) {
        const log_chunk *chunk = &pending->chunk;
        if (pending->is_fenced)
            continue;
        int64_t last_read_ms = pending->log->last_read_ms;
        if (last_read_ms != 0 && monotonic_ms() - last_read_ms < TAIL_READER_LIFE_MS)
            chunk_cache_offer(w->writer->store->cache, chunk,
                              slice_of(w->object.ptr + chunk->offset, chunk->size_bytes));
        shared_log_learn(pending->log, (log_extent){.end = {.position = chunk->end}});
    }
}

static void await_turn(const window *w) {
    LOCK_SCOPE(&w->writer->lock);
    while (w->writer->concluded != w->number)
        condition_wait(&w->writer->committed, &w->writer->lock);
}

static void end_turn(const window *w) {
    LOCK_SCOPE(&w->writer->lock);
    w->writer->concluded++;
    condition_broadcast(&w->writer->committed);
}

static void answer(const window *w, status result, const error *err) {
    error fenced;
    error_set(&fenced, "Fenced", "The stream changed while its records were being stored.");
    VEC_EACH (entry, &w->entries) {
        log_append *append = entry->append;
        const window_chunk *pending = &w->chunks.items[entry->chunk];
        append->first_position += pending->chunk.first_position;
        if (pending->is_fenced)
            append->done(append->context, (status){ST_CONFLICT}, &fenced);
        else
            append->done(append->context, result, err);
    }
}

static void send_window(void *argument) {
    SCOPED(window_release) window w = {.writer = argument};
    lay_out(&w, gather(&w));
    error err = {0};
    status result = upload(&w, &err);
    await_turn(&w);
    if (succeeded(result))
        result = commit(&w, &err);
    end_turn(&w);
    if (succeeded(result))
        publish(&w);
    else
        LOG_WARNING(&w.writer->store->uses.rt->log, "Records could not be stored: %s", err.text);
    buffer_release(&w.object);
    reservation_release(&w.memory);
    answer(&w, result, &err);
}

log_writer *log_writer_open(shared_store *store) {
    size_t memory_bytes = store->uses.memory_bytes;
    log_writer *writer = NEW(log_writer);
    writer->store = store;
    writer->full_bytes = MIN(memory_bytes / FEWEST_UPLOADS, WINDOW_MAX_BYTES);
    writer->uploaders = pool_open("log", MIN(memory_bytes / writer->full_bytes, MOST_UPLOADS));
    writer->send = (task){.run = send_window, .argument = writer};
    return writer;
}

void log_writer_close(log_writer **writer) {
    pool_close(&(*writer)->uploaders);
    vec_release(&(*writer)->spares);
    memory_release(writer);
}
