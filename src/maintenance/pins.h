/* pins.h: a running rewrite's pin, kept in the metadata so that every node's jobs respect it.
 *
 * Promise   A table has one pin. It is lost when another rewrite starts, or when its node has left
 *           the cluster. A rewrite commits only while it has its pin, so one that wakes from a
 *           pause cannot add files that have been taken for abandoned meanwhile.
 * Threads   One job for each stored_pins.
 */
#pragma once
#include "base/random.h"
#include "maintenance/job.h"
#include "store/meta/meta.h"

typedef struct {
    pin_keeper keeper;
    meta_store *meta;
    const char *node;
    const char *table_id;
    uuid_text token; // Of the pin that this job has set; else empty.
} stored_pins;

stored_pins stored_pins_of(meta_store *meta, const char *node, const char *table_id);

// A commit_guard's check, for a stored_pins. ST_CANCELLED if it has set a pin, and lost it.
MUST_USE status stored_pins_check(void *context, meta_txn *txn, error *err);
