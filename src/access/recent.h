/* recent.h: what has lately been read about keys and policies, so that a put needs no query.
 *
 * Changes still hold at once. On one machine, any commit to the metadata ends the reuse. In a
 * cluster it lasts ACCESS_REUSE_MS, and whoever makes a change waits that out before saying so.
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
    uint64_t era; // All that is kept was read in it, and expires with it.
    map answers;  // A meta_rows by statement.
    arena mem;
} recent_reads;

// As meta_read. The statement's SQL must be a literal, and its parameters text or null.
MUST_USE status recent_read(recent_reads *recent, meta_statement statement, arena *mem,
                            meta_rows *out, error *err);

void recent_reads_clear(recent_reads *recent);
