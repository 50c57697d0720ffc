/* recent.h: what a node of a cluster has lately read about keys and policies.
 *
 * Otherwise PostgreSQL's load would grow with every put. Changes still hold at once: whoever makes
 * one waits out ACCESS_REUSE_MS before saying so. Where the metadata is not shared, nothing is
 * kept.
 *
 * Threads   Any.
 */
#pragma once
#include "base/map.h"
#include "base/sync.h"
#include "store/meta/meta.h"

// Zeroed, but for `meta`, it is ready.
typedef struct {
    meta_store *meta;

    mutex lock;
    int64_t since_ms; // By monotonic_ms. All that is kept was read after it, and expires together.
    map answers;      // A meta_rows by statement.
    arena mem;
} recent_reads;

// As meta_read. The statement's SQL must be a literal, and its parameters text or null.
MUST_USE status recent_read(recent_reads *recent, meta_statement statement, arena *mem,
                            meta_rows *out, error *err);

void recent_reads_clear(recent_reads *recent);
