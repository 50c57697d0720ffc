/* shared.h: the record logs of a cluster: bytes in the object store, their order in PostgreSQL.
 *
 * A node gathers the appends of a short window, whatever their logs, into one object. One
 * transaction then gives them their positions. docs/formats/shared-log.md has the layout.
 *
 * Failure   ST_UNAVAILABLE from an append stored nothing.
 * Memory    Windows on their way take up to about `memory_bytes`, counted as request memory. The
 *           cache takes as much again, outside any budget.
 */
#pragma once
#include "store/log/record_log.h"
#include "store/meta/peers.h"
#include "store/object/backing.h"

enum { SHARED_LOG_WINDOW_MS = 50 };

// All that it points to outlives the store.
typedef struct {
    runtime *rt;
    meta_store *meta;
    backing_store *backing;
    peers *peers;      // Null opens the logs only for reading, outside any node.
    int64_t window_ms; // A node starts an object no more often, unless one is full.
    size_t memory_bytes;
} shared_log_options;

MUST_USE status shared_logs_open(const shared_log_options *options, log_store **out, error *err);
