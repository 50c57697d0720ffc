/* rewrite.h: replaces data files with new ones that hold their live rows. Compaction and record
 * expiry choose the files; this reads, filters, sorts, writes and commits them.
 *
 * Failure   ST_CONFLICT if the inputs or their deletes changed meanwhile. Nothing is lost: the
 *           output is deleted, and the next run plans afresh.
 * Memory    It reserves three quarters of the runtime's maintenance_memory, and waits for that.
 * Threads   One at a time.
 */
#pragma once
#include "maintenance/job.h"
#include "table/commit.h"

typedef enum { LAYOUT_AS_IS, LAYOUT_SORTED, LAYOUT_Z_CURVE } row_layout;

// Start with {.job = ...}, and set the next three members if they are wanted.
typedef struct {
    job *job;
    row_layout layout;
    const field *time_column; // Rows in which it is less than `least_time` are dropped.
    int64_t least_time;

    reservation memory;
    const schema *schema; // With lineage, in V3.

    // What waits to be committed.
    arena pending_mem;
    commit_request pending;
    int64_t pending_bytes;
    int64_t pending_expired_rows;
} rewriter;

// Pins the job's current snapshot, which must exist. Release it whether or not this succeeds.
MUST_USE status rewriter_start(rewriter *r, error *err);

// Whether a file's rows are laid out as this rewriter would have them.
bool rewriter_accepts_layout(const rewriter *r, const data_file *f);

// The tasks are of one partition, and of a plan that stays open until they are committed. Their
// files stay as they are if rewriting them turns out to gain nothing.
MUST_USE status rewriter_replace(rewriter *r, const scan_task *tasks, size_t count, error *err);
MUST_USE status rewriter_drop(rewriter *r, const scan_task *task,
                              error *err); // Without reading it.

MUST_USE status rewriter_commit(rewriter *r, error *err); // What is pending, if anything is.
MUST_USE status rewriter_merge_manifests(rewriter *r, error *err); // A commit that changes no file.
void rewriter_release(rewriter *r);

// A copy in `mem` without the metrics, which are most of an entry and which a rewrite does not
// need.
scan_task task_copy_slim(const scan_task *task, const partition_type *type, arena *mem);
