/* shared_log.h: what the files of the shared backend share.
 *
 * Locks are taken in this order: the store's, a watcher's own, a log's.
 */
#pragma once
#include "base/map.h"
#include "base/pool.h"
#include "store/log/chunk_cache.h"
#include "store/log/log_index.h"
#include "store/log/shared.h"

#include <stdatomic.h>

typedef struct log_writer log_writer;

typedef struct {
    log_store base;
    shared_log_options uses;
    log_writer *writer;
    chunk_cache *cache;
    peer_listener listener;
    ticker *poller;
    _Atomic size_t polls;
    ticker *upkeep;
    int64_t last_upkeep_ms; // The ticker's.
    _Atomic bool is_closing;

    mutex lock;
    map logs; // The open ones, by id.
} shared_store;

typedef struct {
    record_log base;
    shared_store *store;
    int64_t id;
    _Atomic int64_t last_read_ms; // By monotonic_ms, or 0.

    // Under the store's lock.
    log_watcher watcher;
    log_extent announced; // What the watcher was last woken for.

    // The answer to the last query for chunks, which the readers of its other shards want too.
    mutex listing_lock;
    log_chunks listed;
    int64_t listed_ms; // By monotonic_ms.

    mutex lock;
    log_extent known;
    uint64_t first_end; // No chunk ends before it.
} shared_log;

// shared.c
void shared_log_learn(shared_log *log, log_extent extent);
shared_log *shared_log_unlisted(shared_store *store, int64_t id); // Hears nothing. Close it.
MUST_USE status shared_logs_announce(shared_store *store, meta_txn *txn, const log_rows *logs,
                                     error *err);

// shared_write.c
log_writer *log_writer_open(shared_store *store);
void log_writer_close(log_writer **writer);
void shared_log_append(record_log *base, log_append *append);

// shared_read.c
MUST_USE status shared_log_read(record_log *base, log_cursor *at, const log_query *query,
                                log_run *out, error *err);

// shared_upkeep.c
MUST_USE status shared_log_trim(record_log *base, uint64_t before, error *err);
// Removes an erased log's first chunks. There may be very many, so upkeep does the rest.
MUST_USE status shared_log_start_clearing(shared_store *store, int64_t id, error *err);
int64_t shared_logs_upkeep(void *argument); // A tick; its argument is the store.
