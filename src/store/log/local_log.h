/* local_log.h: what the writing and the reading half of the local backend share. */
#pragma once
#include "base/pool.h"
#include "store/log/local.h"
#include "store/log/segment.h"

#include <limits.h>

typedef struct {
    log_store base;
    const runtime *rt;
    local_log_options options;
    pool *writers;
    arena mem;
} local_store;

typedef VEC(uint64_t) base_vec;

typedef struct {
    record_log base;
    local_store *store;
    int64_t id;

    mutex lock;
    base_vec bases;      // Of the segments, in order. Each ends where the next begins.
    uint64_t start;      // Moves on before a segment is removed.
    segment_tail tail;   // The durable part of the last.
    log_append *waiting; // Newest first.
    bool is_committing;  // `commit` is queued or running.
    task commit;

    // One writer at a time changes the files. It may read `bases` and `tail` without the lock.
    bool has_writer;
    condition writer_left;
    bool must_roll; // The last segment is not to be trusted with more.
} local_log;

typedef struct {
    char text[PATH_MAX];
} log_path;

log_path local_segment_in(const char *directory, uint64_t base);
log_path local_segment_path(const local_log *log, uint64_t base);

// Appends the bases of the segments in one log's directory, in order.
MUST_USE status local_list_segments(const filesystem *fs, const char *directory, base_vec *bases,
                                    error *err);

MUST_USE status local_log_read(record_log *base, log_cursor *at, const log_query *query,
                               log_run *out, error *err);
