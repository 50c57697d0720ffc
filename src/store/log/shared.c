// The shared logs that a node has open, and how it learns where they end.
#include "store/log/shared_log.h"

#include <inttypes.h>

#define LOG_TOPIC "log"
#define POLL_PERIOD_MS (5 * SECOND_MS)

enum { NOTICE_FULL_BYTES = 4000, POLLS_PER_FULL_POLL = 12 };

static slice key_of(const int64_t *id) {
    return slice_of(id, sizeof *id);
}

// Answers arrive in any order, and everything in them only rises.
void shared_log_learn(shared_log *log, log_extent extent) {
    LOCK_SCOPE(&log->lock);
    log->known.start = MAX(log->known.start, extent.start);
    log->known.end.position = MAX(log->known.end.position, extent.end.position);
    log->known.fence = MAX(log->known.fence, extent.fence);
}

static log_extent get_extent(record_log *base) {
    shared_log *log = (shared_log *)base;
    LOCK_SCOPE(&log->lock);
    return log->known;
}

static bool may_trim(record_log *base, uint64_t before) {
    shared_log *log = (shared_log *)base;
    LOCK_SCOPE(&log->lock);
    return log->known.start < MIN(log->known.end.position, before) && log->first_end <= before;
}

static status refresh(record_log *base, meta_txn *txn, error *err) {
    shared_log *log = (shared_log *)base;
    log_row row = {.id = log->id};
    log_rows one = {&row, 1};
    TRY(txn ? log_index_lock_logs(txn, &one, err)
            : log_index_read_logs(log->store->uses.meta, &one, err));
    if (txn)
        row.extent.fence = 0; // It may yet be rolled back.
    shared_log_learn(log, row.extent);
    return OK;
}

static void take_news(shared_store *store, const log_row *news) {
    LOCK_SCOPE(&store->lock);
    shared_log *log = map_get(&store->logs, key_of(&news->id));
    if (!log)
        return;
    shared_log_learn(log, news->extent);
    log_extent known = get_extent(&log->base);
    if (known.end.position == log->announced.end.position && known.fence == log->announced.fence)
        return;
    log->announced = known;
    if (log->watcher.wake)
        log->watcher.wake(log->watcher.context);
}

// A notice is a list of "ID END FENCE;".
status shared_logs_announce(shared_store *store, meta_txn *txn, const log_rows *logs, error *err) {
    SCOPED(buffer_release) buffer notice = {0};
    for (size_t i = 0; i < logs->len; i++) {
        const log_row *log = &logs->items[i];
        buffer_format(&notice, "%" PRId64 " %" PRIu64 " %" PRId64 ";", log->id,
                      log->extent.end.position, log->extent.fence);
        if (notice.len < NOTICE_FULL_BYTES && i + 1 < logs->len)
            continue;
        TRY(peers_tell_on_commit(store->uses.peers, txn, LOG_TOPIC, buffer_text(&notice), err));
        notice.len = 0;
    }
    return OK;
}

static void hear(void *context, const char *subject) {
    shared_store *store = context;
    if (!subject) {
        store->polls = 0;
        ticker_wake(store->poller);
    }
    for (slice rest = slice_text(subject); rest.len > 0;) {
        slice fields = slice_cut(&rest, ';');
        log_row news = {0};
        if (slice_to_i64(slice_cut(&fields, ' '), &news.id) &&
            slice_to_u64(slice_cut(&fields, ' '), &news.extent.end.position) &&
            slice_to_i64(fields, &news.extent.fence))
            take_news(store, &news);
    }
}

static int compare_ids(const void *a, const void *b) {
    int64_t left = ((const log_row *)a)->id;
    int64_t right = ((const log_row *)b)->id;
    return (left > right) - (left < right);
}

// One query makes up for any notice that was lost: for the watched logs, and now and then for all.
static int64_t poll_watched(void *argument) {
    shared_store *store = argument;
    SCOPED(vec_release) log_rows watched = {0};
    bool is_full = atomic_fetch_add(&store->polls, 1) % POLLS_PER_FULL_POLL == 0;
    mutex_lock(&store->lock);
    MAP_EACH (entry, &store->logs) {
        const shared_log *log = entry->value;
        if (is_full || log->watcher.wake)
            VEC_PUSH(&watched, (log_row){.id = log->id});
    }
    mutex_unlock(&store->lock);
    VEC_SORT(&watched, compare_ids);

    error ignored;
    if (watched.len > 0 && failed(log_index_read_logs(store->uses.meta, &watched, &ignored)))
        return SECOND_MS;
    VEC_EACH (news, &watched)
        take_news(store, news);
    return POLL_PERIOD_MS;
}

static void watch(record_log *base, log_watcher watcher) {
    shared_log *log = (shared_log *)base;
    LOCK_SCOPE(&log->store->lock);
    log->watcher = watcher;
}

static status create_log(log_store *base, meta_txn *txn, int64_t id, error *err) {
    (void)base;
    return log_index_add_log(txn, id, 0, 0, err);
}

static status fence_log(log_store *base, meta_txn *txn, int64_t id, int64_t revision, error *err) {
    TRY(meta_run(
        txn, SQL("UPDATE record_logs SET fence = GREATEST(fence, $2) WHERE id = $1", id, revision),
        err));
    log_row news = {.id = id, .extent = {.fence = revision}};
    return shared_logs_announce((shared_store *)base, txn, &(log_rows){&news, 1}, err);
}

static status erase_log(log_store *base, int64_t id, error *err) {
    shared_store *store = (shared_store *)base;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(store->uses.meta, &txn, err));
    TRY(fence_log(base, txn, id, LOG_ERASED, err));
    TRY(meta_commit(txn, err));
    meta_end(&txn);
    return shared_log_start_clearing(store, id, err);
}

shared_log *shared_log_unlisted(shared_store *store, int64_t id) {
    shared_log *log = NEW(shared_log);
    log->base.methods = store->base.methods;
    log->store = store;
    log->id = id;
    return log;
}

static void close_log(record_log *base) {
    shared_log *log = (shared_log *)base;
    shared_store *store = log->store;
    LOCK_SCOPE(&store->lock);
    if (map_get(&store->logs, key_of(&log->id)) == log)
        map_remove(&store->logs, key_of(&log->id));
    vec_release(&log->listed);
    memory_free(log);
}

// It listens before it looks, so that it misses nothing in between.
static status open_log(log_store *base, int64_t id, record_log **out, error *err) {
    shared_store *store = (shared_store *)base;
    shared_log *log = shared_log_unlisted(store, id);
    mutex_lock(&store->lock);
    map_put(&store->logs, key_of(&id), log);
    mutex_unlock(&store->lock);
    *out = &log->base;
    status result = refresh(*out, NULL, err);
    if (failed(result))
        record_log_close(out);
    return result;
}

static void close_store(log_store *base) {
    shared_store *store = (shared_store *)base;
    store->is_closing = true;
    if (store->uses.peers)
        peers_stop_listening(store->uses.peers, &store->listener);
    ticker_close(&store->upkeep);
    ticker_close(&store->poller);
    log_writer_close(&store->writer);
    chunk_cache_close(&store->cache);
    map_release(&store->logs);
    memory_free(store);
}

static status divide(record_log *base, uint64_t from, size_t step_bytes, size_t max_count,
                     log_positions *out, error *err) {
    const shared_log *log = (shared_log *)base;
    return log_index_divide(log->store->uses.meta, log->id, from, step_bytes, max_count, out, err);
}

static const log_methods shared_methods = {
    .open = open_log,
    .erase = erase_log,
    .close_store = close_store,
    .append = shared_log_append,
    .read = shared_log_read,
    .divide = divide,
    .extent = get_extent,
    .trim = shared_log_trim,
    .may_trim = may_trim,
    .close = close_log,
    .create = create_log,
    .fence = fence_log,
    .refresh = refresh,
    .watch = watch,
};

status shared_logs_open(const shared_log_options *options, log_store **out, error *err) {
    TRY(log_index_migrate(options->meta, err));
    shared_store *store = NEW(shared_store);
    store->base.methods = &shared_methods;
    store->uses = *options;
    store->cache = chunk_cache_open(options->backing, options->memory_bytes);
    store->writer = log_writer_open(store);
    if (options->peers) {
        store->poller = ticker_open("log-poll", poll_watched, store);
        store->upkeep = ticker_open("log-upkeep", shared_logs_upkeep, store);
        store->listener = (peer_listener){LOG_TOPIC, hear, store};
        peers_listen(options->peers, &store->listener);
    }
    *out = &store->base;
    return OK;
}
