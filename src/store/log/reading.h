/* reading.h: one read of a log, to which a backend shows its batches in order.
 *
 * Threads   One at a time.
 */
#pragma once
#include "store/log/record_log.h"
#include "store/log/segment.h"

typedef struct {
    const log_query *query;
    log_run *run;
    log_cursor at;
    uint64_t searched_bytes;
    bool is_full; // No more batches are wanted.
} log_reading;

log_reading reading_start(log_cursor at, const log_query *query, log_run *into);

bool reading_wants_shards(const log_reading *r, uint64_t shard_mask);

// For a batch that ends after the cursor. Passes over it, or finds the run full, or else wants its
// body: append that to the run's bytes, and select.
MUST_USE status reading_consider(log_reading *r, const batch_header *header, bool *is_wanted,
                                 error *err);

// Keeps the records of that body that the query wants. False if they overrun it.
MUST_USE bool reading_select(log_reading *r, const batch_header *header);

// The records before a fault are good, so `result` is returned only if there are none. The next
// read starts at the fault, and reports it.
MUST_USE status reading_finish(log_reading *r, status result, log_cursor *at);

// The two refusals of record_log_read.
MUST_USE status log_trimmed(error *err);
MUST_USE status log_beyond(error *err);
