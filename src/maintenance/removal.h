/* removal.h: takes the files that a table no longer refers to out of its warehouse.
 *
 * A file of an expired snapshot is "released". It stays for RELEASE_GRACE_MS; then a thinned table
 * deletes it, and any other makes it noncurrent. A file that no snapshot is known to have had may
 * belong to a write in progress, so it stays for `unreferenced_ms` before it becomes noncurrent.
 * Noncurrent files lie in a bucket that no client can name, until `noncurrent_ms` has passed.
 *
 * Promise   Every file is checked against freshly loaded metadata just before it is moved or
 *           deleted. A noncurrent file that the table has come to refer to is put back.
 * Failure   Any step may be cut short and repeated: a file is copied before it is deleted.
 * Threads   One for each job. Jobs on one table may overlap, as after a pause.
 */
#pragma once
#include "maintenance/job.h"
#include "store/meta/meta.h"

typedef struct {
    meta_store *meta;
    object_store *objects; // All of them.
    const char *table_id;
    const char *warehouse; // Null if the table lives in a bucket that it does not own.
} table_estate;

// For each of these the job's context is a table_estate.
MUST_USE status release_files(job *j, const bool *is_kept, error *err); // A job's before_expiry.
MUST_USE status remove_files(job *j, error *err);
MUST_USE status restore_files(job *j, error *err); // Needs no job_load.

const char *noncurrent_bucket(const char *table_id, arena *mem);
