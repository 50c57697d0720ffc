/* record_log.h: the Record log interface: one ordered, append-only log for each stream.
 *
 * Promise   When an append completes with OK, its records survive power loss and are readable.
 *           Readers never see a record that a crash could still take back.
 * Positions Each record has a position, higher than all before it, whatever its shard. Positions
 *           follow the clock: a record's is at least log_position_at(its arrival). So they double
 *           as a time index, and a log restored from a backup does not reuse any.
 * Sharing   Other processes may write to the same log. Each knows an extent that may be old, but is
 *           never wrong: no record appears later before an end that anyone has seen.
 * Fences    An append names the revision of its owner's state from which it was made. A fence
 *           refuses older ones, so that state can change at one position while others write.
 * Failure   An append that fails with ST_NO_SPACE stored nothing; after another failure its records
 *           may still appear. Later appends work once the fault has passed. Damage to synced bytes
 *           is ST_CORRUPT, with the place, and is never skipped.
 * Threads   Any. Close a log only when its appends have completed, which includes from `done`.
 */
#pragma once
#include "base/vec.h"
#include "store/log/batch.h"
#include "store/meta/meta.h"

typedef struct log_store log_store;
typedef struct record_log record_log;

#define LOG_ALL_SHARDS UINT32_MAX
#define LOG_NO_END UINT64_MAX
#define LOG_ERASED INT64_MAX

enum { LOG_POSITION_TIME_SHIFT = 16 };

static inline uint64_t log_position_at(int64_t time_ms) {
    int64_t latest_ms = INT64_MAX >> LOG_POSITION_TIME_SHIFT;
    return (uint64_t)MIN(MAX(time_ms, 0), latest_ms) << LOG_POSITION_TIME_SHIFT;
}

// The place before the first record whose position is at least `position`.
typedef struct {
    uint64_t position;
    uint64_t
        hint; // Lets the backend go there without a search. A wrong one, or 0, only costs time.
} log_cursor;

// The caller's memory, until `done` is entered.
typedef struct log_append log_append;
struct log_append {
    log_batch batch; // Not empty.
    // If it is behind the fence, nothing is stored: ST_CONFLICT, of kind "Fenced".
    int64_t revision;
    // Runs once, on a thread of the log's, and may be entered before record_log_append returns.
    void (*done)(void *context, status result, const error *err);
    void *context;
    uint64_t first_position; // For `done`. The batch's records are numbered from it.
    uint32_t checksum;       // The backend's.
    record_log *log;         // The backend's.
    log_append *next;        // The backend's.
};

typedef struct {
    uint32_t shard;        // Or LOG_ALL_SHARDS.
    uint64_t end;          // Stop here: a past end of the log, or LOG_NO_END.
    int64_t not_before_ms; // Pass over the records at the start that arrived earlier.
    size_t max_records;
    size_t max_bytes; // Exceeded only by a run of one batch.
    // The cursor must be one that this log gave out, or else the read fails with ST_CONFLICT, of
    // kind "PositionBeyondLog". Otherwise any position will do.
    bool is_exact;
} log_query;

// What a read returns. A zeroed run is ready, and may be read into again and again.
typedef struct {
    buffer bytes;
    VEC(log_record) records; // Their slices are padded, and point into `bytes`.
} log_run;

static inline void log_run_release(log_run *run) {
    buffer_release(&run->bytes);
    vec_release(&run->records);
}

typedef struct {
    uint64_t start; // Records before it have been trimmed.
    log_cursor end; // After the last durable record.
    int64_t fence;  // The latest that another process may have set. LOG_ERASED once it is gone.
} log_extent;

typedef VEC(uint64_t) log_positions;

// For what other processes do to a log. It runs under a lock: it must be quick, and may call
// nothing here but record_log_extent.
typedef struct {
    void (*wake)(void *context);
    void *context;
} log_watcher;

typedef struct {
    status (*open)(log_store *store, int64_t id, record_log **out, error *err);
    status (*erase)(log_store *store, int64_t id, error *err);
    void (*close_store)(log_store *store);

    void (*append)(record_log *log, log_append *append);
    status (*read)(record_log *log, log_cursor *at, const log_query *query, log_run *out,
                   error *err);
    log_extent (*extent)(record_log *log);
    status (*trim)(record_log *log, uint64_t before, error *err);
    bool (*may_trim)(record_log *log, uint64_t before);
    void (*close)(record_log *log);

    // Null where no other process can write.
    status (*create)(log_store *store, meta_txn *txn, int64_t id, error *err);
    status (*fence)(log_store *store, meta_txn *txn, int64_t id, int64_t revision, error *err);
    status (*refresh)(record_log *log, meta_txn *txn, error *err);
    void (*watch)(record_log *log, log_watcher watcher);
    status (*divide)(record_log *log, uint64_t from, size_t step_bytes, size_t max_count,
                     log_positions *out, error *err);
} log_methods;

// A backend's own structs begin with these.
struct log_store {
    const log_methods *methods;
};

struct record_log {
    const log_methods *methods;
};

static inline bool log_store_is_shared(const log_store *store) {
    return store->methods->refresh != NULL;
}

// Joins the write transaction that makes the log's owner.
MUST_USE static inline status record_log_create(log_store *store, meta_txn *txn, int64_t id,
                                                error *err) {
    return store->methods->create ? store->methods->create(store, txn, id, err) : OK;
}

// Holds other processes' appends back until the write transaction ends and, if it commits, refuses
// those of earlier revisions. The caller must have none of its own in flight.
MUST_USE static inline status record_log_fence(log_store *store, meta_txn *txn, int64_t id,
                                               int64_t revision, error *err) {
    return store->methods->fence ? store->methods->fence(store, txn, id, revision, err) : OK;
}

// Recovers the log, which is empty if it has never been written. Open each id once at a time.
MUST_USE static inline status record_log_open(log_store *store, int64_t id, record_log **out,
                                              error *err) {
    return store->methods->open(store, id, out, err);
}

// Removes a log for good. If it is still open, it may only be read, which may fail, and closed.
MUST_USE static inline status record_log_erase(log_store *store, int64_t id, error *err) {
    return store->methods->erase(store, id, err);
}

static inline void log_store_close(log_store **store) {
    if (*store)
        (*store)->methods->close_store(*store);
    *store = NULL;
}

// Returns at once. Appends are stored in the order of these calls; those that wait share one sync.
static inline void record_log_append(record_log *log, log_append *append) {
    log->methods->append(log, append);
}

// Replaces the contents of `out` and, on success, moves `at` past them. A read of one shard gives
// up after a bounded search, so it may move `at` and find nothing. A position that has been trimmed
// is ST_CONFLICT, of kind "PositionTrimmed".
MUST_USE static inline status record_log_read(record_log *log, log_cursor *at,
                                              const log_query *query, log_run *out, error *err) {
    return log->methods->read(log, at, query, out, err);
}

// As far as this process knows, which includes its own appends. No I/O.
static inline log_extent record_log_extent(record_log *log) {
    return log->methods->extent(log);
}

// Brings the extent up to every append that has completed anywhere. `txn` is null, or one that has
// set a fence: the end is then where that fence stands.
MUST_USE static inline status record_log_refresh(record_log *log, meta_txn *txn, error *err) {
    return log->methods->refresh ? log->methods->refresh(log, txn, err) : OK;
}

// Keeps the extent fresh from now on, and says when it has moved. It replaces any before it.
static inline void record_log_watch(record_log *log, log_watcher watcher) {
    if (log->methods->watch)
        log->methods->watch(log, watcher);
}

// Appends past ends of the log that lie about one step after `from`, two steps, and so on, so that
// several processes can share the reading. None where there are no others.
MUST_USE static inline status record_log_divide(record_log *log, uint64_t from, size_t step_bytes,
                                                size_t max_count, log_positions *out, error *err) {
    if (!log->methods->divide)
        return OK;
    return log->methods->divide(log, from, step_bytes, max_count, out, err);
}

// False if a trim would surely drop nothing. No I/O.
static inline bool record_log_may_trim(record_log *log, uint64_t before) {
    return log->methods->may_trim(log, before);
}

// Frees space by dropping records before a position, as many as is convenient.
MUST_USE static inline status record_log_trim(record_log *log, uint64_t before, error *err) {
    return log->methods->trim(log, before, err);
}

static inline void record_log_close(record_log **log) {
    if (*log)
        (*log)->methods->close(*log);
    *log = NULL;
}
