/* sorter.h: sorts any number of rows in bounded memory. Rows with equal keys keep their order.
 *
 * Rows are sorted in runs that fit the memory, parked in a scratch file, and merged, in several
 * passes if there are many runs.
 *
 * Failure   After a failure, only close the sorter.
 * Memory    About `memory_bytes` while rows come in, and a third of that while they go out. The
 *           runtime and all that the options point to outlive the sorter.
 * Threads   One at a time.
 */
#pragma once
#include "table/sort_key.h"
#include "table/writer.h"

typedef struct sorter sorter;

typedef struct {
    const schema *schema;
    sort_keys *keys;
    size_t memory_bytes;
    const _Atomic bool *is_cancelled; // May be null. Once set, draining fails with ST_CANCELLED.
} sorter_options;

MUST_USE status sorter_open(const runtime *rt, const sorter_options *options, sorter **out,
                            error *err);
MUST_USE status sorter_add(sorter *s, const batch *rows, error *err);
MUST_USE status sorter_drain(sorter *s, table_writer *to, error *err); // Once, after the last rows.
void sorter_close(sorter **s); // Clears *s and accepts a null one.
