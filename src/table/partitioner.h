/* partitioner.h: finds the partition of every row. Partitions are numbered from 0 as they appear.
 *
 * Threads   One at a time.
 */
#pragma once
#include "base/map.h"
#include "format/column/batch.h"
#include "format/iceberg/partition.h"

// Consecutive rows of one partition.
typedef struct {
    uint32_t partition;
    uint32_t row_count;
} row_run;

typedef VEC(row_run) row_run_vec;

typedef struct {
    VEC(const datum *) tuples; // By partition.

    partition_type type;
    const field **sources; // By field of the spec; null for a void one.
    column_cursor *cursors;
    datum *tuple; // Of the row in hand.
    map numbers;  // By key.
    buffer key;
    arena *mem;
} partitioner;

// The tuples, and much else, go into `mem`. Release the partitioner whether or not this succeeds.
MUST_USE status partitioner_init(partitioner *p, const table_metadata *m, const schema *s,
                                 const partition_spec *spec, arena *mem, error *err);

// Replaces the contents of `runs`, a vec on the heap, with those of a batch that has rows.
void partitioner_split(partitioner *p, const batch *rows, row_run_vec *runs);
void partitioner_release(partitioner *p); // Accepts a zeroed one.
