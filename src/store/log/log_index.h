/* log_index.h: the shared logs' rows in PostgreSQL: one for each log, and one for each chunk.
 *
 * Promise   A log's chunks form a chain from its start to its end. An object is discarded in the
 *           transaction that removes its last chunk.
 * Threads   Any. Chunks are removed only in meta_begin_write transactions, one after another, so
 *           that one of them always sees that an object is unused.
 */
#pragma once
#include "store/log/chunk.h"
#include "store/object/backing.h"

#define CHUNK_SMALL_BYTES (256 * KIB) // A shorter chunk is worth merging.

typedef struct {
    int64_t id;
    log_extent extent;
    int64_t small_chunks; // Added since the last merge.
} log_row;

typedef VEC(log_row) log_rows;

MUST_USE status log_index_migrate(meta_store *meta, error *err);

// A new path for an object, registered in a transaction of its own.
MUST_USE status log_object_register(meta_store *meta, backing_store *backing, log_object_path *out,
                                    error *err);

MUST_USE status log_index_forget_all(meta_store *meta, error *err); // Their blobs stay.
MUST_USE status log_index_add_log(meta_txn *txn, int64_t id, uint64_t start, uint64_t end,
                                  error *err);

// Fills in rows that have their ids, which rise. A missing log gets the fence LOG_ERASED.
MUST_USE status log_index_read_logs(meta_store *meta, log_rows *logs, error *err);
MUST_USE status log_index_lock_logs(meta_txn *txn, log_rows *logs, error *err);
MUST_USE status log_index_store_ends(meta_txn *txn, const log_rows *logs, error *err);

MUST_USE status log_index_add_chunks(meta_txn *txn, const log_chunks *chunks, error *err);

// Replaces *out with the first chunks that end after a position.
MUST_USE status log_index_read_chunks(meta_store *meta, int64_t log_id, uint64_t after,
                                      size_t limit, log_chunks *out, error *err);

// As record_log_divide.
MUST_USE status log_index_divide(meta_store *meta, int64_t log_id, uint64_t from, size_t step_bytes,
                                 size_t max_count, log_positions *out, error *err);

// From the end before one chunk to the end of another.
typedef struct {
    uint64_t after;
    uint64_t end;
} log_span;

// Removes the chunks that end within *span, and sets it to what they covered: zeros if nothing.
MUST_USE status log_index_remove_chunks(meta_txn *txn, backing_store *backing, int64_t log_id,
                                        log_span *span, error *err);
