/* widen.h: turns columns of longs into columns of doubles, which Iceberg cannot do by promotion.
 * One commit swaps in new columns of the same names, and rewrites every data file.
 *
 * Promise   No value changes. Rows that others append meanwhile are rewritten too.
 * Failure   ST_INVALID, of kind "CannotWiden", says why not; otherwise as table_commit.
 * Threads   Any.
 * Memory    A table writer's, a file scan's, and an entry for each file.
 */
#pragma once
#include "table/commit.h"

#define WIDEN_UNASKED_MAX_BYTES (INT64_C(1) << 30)

typedef struct {
    const runtime *rt;
    catalog_client *catalog;
    table_name name;
    text_vec paths;
    bool is_unasked; // Then only a small table that Calve alone has written is rewritten.
    bool removes_unused_files;
    size_t memory_bytes; // For the table writer. 0 for its default.
} widening;

// What can be told without reading the rows: the column is a long that nothing else depends on.
MUST_USE status widen_check_column(const table_metadata *m, const char *path, error *err);

// *out lives in `mem`.
MUST_USE status table_widen(const widening *job, const loaded_table *base, arena *mem,
                            loaded_table *out, error *err);
