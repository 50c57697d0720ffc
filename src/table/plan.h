/* plan.h: the live data files of a snapshot, each with the deletes that apply to it.
 *
 * Failure   A damaged manifest or manifest list is ST_CORRUPT, and a missing one ST_NOT_FOUND. The
 *           error names the file. After a failure, only close the plan.
 * Threads   One at a time. Tasks may go to other threads.
 * Memory    The manifest list, one manifest, and an entry for each delete file. The table's arena
 *           outlives the plan.
 */
#pragma once
#include "catalog/catalog_client.h"
#include "format/iceberg/manifest.h"

typedef VEC(const manifest_entry *) delete_vec;

typedef struct {
    manifest_entry data;
    delete_vec deletes; // The entries are the plan's, and last until it is closed.
} scan_task;

typedef VEC(scan_task) scan_task_vec;

typedef struct scan_plan scan_plan;

// A null snapshot has no files.
MUST_USE status scan_plan_open(const loaded_table *table, const snapshot *of, scan_plan **out,
                               error *err);

// Files come roughly oldest first. *out lives in `mem`.
MUST_USE status scan_plan_next(scan_plan *plan, arena *mem, scan_task *out, bool *found,
                               error *err);

const delete_vec *scan_plan_deletes(const scan_plan *plan); // All of the snapshot's delete files.

// Makes a task for a file as if it were in the snapshot.
MUST_USE status scan_plan_task(const scan_plan *plan, const manifest_entry *data, arena *mem,
                               scan_task *out, error *err);
void scan_plan_close(scan_plan **plan); // Clears *plan and accepts a null one.
