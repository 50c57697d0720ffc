/* job.h: one run of one job on one table. The jobs declared here reach the table through the
 * catalog and object interfaces alone, so they serve a remote catalog too.
 *
 * Promise   Only record expiry changes a query's answer. These jobs delete no file but their own
 *           output, and that only once no commit can have named it.
 * Failure   A job that fails, or is killed, leaves the table as its last commit did.
 * Threads   One for each job. Other jobs and other writers may use the table meanwhile.
 */
#pragma once
#include "base/runtime.h"
#include "catalog/catalog_client.h"
#include "maintenance/settings.h"

typedef enum {
    DID_FILES_REPLACED,
    DID_BYTES_REPLACED,
    DID_FILES_WRITTEN,
    DID_BYTES_WRITTEN,
    DID_ROWS_WRITTEN,
    DID_ROWS_EXPIRED,
    DID_MANIFESTS_MERGED,
    DID_SNAPSHOTS_EXPIRED,
    DID_FILES_NONCURRENT,
    DID_FILES_RESTORED,
    DID_FILES_DELETED,
    DID_BYTES_DELETED,
    DID_COUNT,
} job_figure;

extern const char *const figure_names[DID_COUNT]; // "filesWritten"

// What a table's running rewrite needs its other jobs to leave alone. Zeroed while none runs.
typedef struct {
    int64_t snapshot_id;
    int64_t started_ms; // Files from then on may be its output.
} job_pin;

// Where a table's pin is kept. An implementation's struct begins with this.
typedef struct pin_keeper pin_keeper;
struct pin_keeper {
    status (*set)(pin_keeper *keeper, job_pin pin, error *err);
    status (*clear)(pin_keeper *keeper, error *err); // Only the pin that `set` gave it.
    status (*get)(pin_keeper *keeper, job_pin *out, error *err);
};

typedef struct job job;
struct job {
    runtime *rt;
    catalog_client *catalog;
    table_name name;
    const char *location; // May be null. Tells the table from another that has taken its name.
    maintenance_settings settings;
    bool is_thinned;           // Snapshots are kept as retention.h says, whatever the settings.
    bool is_thorough;          // Someone is waiting for the result: do all that can be done, now.
    bool is_dry_run;           // Count, and change nothing.
    bool removes_unused_files; // Its own output, where a refused commit has surely failed.
    const _Atomic bool *is_cancelled; // May be null.
    pin_keeper *pins;                 // Null where no other job runs meanwhile.

    // May be null. Told of snapshots before they expire, while their files can still be found.
    status (*before_expiry)(job *j, const bool *is_kept, error *err);
    void *context;

    arena mem;
    loaded_table table; // As of job_load, in `mem`.
    job_pin pin;        // Likewise.
    int64_t did[DID_COUNT];
    bool has_more; // It stopped early to give other tables their turns.
};

MUST_USE status job_load(job *j, error *err);
MUST_USE status job_check_cancelled(const job *j, error *err);
MUST_USE status job_check_gc_enabled(const job *j, error *err);
void job_release(job *j);

// Adds {"status", "failureMessage", and each figure that is not 0} to `into`.
void job_describe(const job *j, status result, const error *err, json_t *into);

// Each follows job_load.
MUST_USE status expire_records(job *j, error *err);
MUST_USE status compact(job *j, error *err);
MUST_USE status expire_snapshots(job *j, error *err);

// The column by which records expire. ST_INVALID says how to name one.
MUST_USE status find_time_column(const table_metadata *m, const field **out, error *err);
