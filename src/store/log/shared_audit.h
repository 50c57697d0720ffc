/* shared_audit.h: checking a cluster's record logs from outside its nodes, which may be running. */
#pragma once
#include "base/findings.h"
#include "store/log/record_log.h"
#include "store/object/backing.h"

typedef struct {
    uint64_t count;
    uint32_t checksum;
} log_summary;

// Reads all of a log, of either kind. The checksum covers positions, times, shards, keys and data.
MUST_USE status record_log_summarise(record_log *log, log_summary *out, error *err);

// Reads every record, which verifies every chunk.
MUST_USE status shared_logs_check(runtime *rt, meta_store *meta, backing_store *backing,
                                  findings *found, uint64_t *record_count, error *err);
