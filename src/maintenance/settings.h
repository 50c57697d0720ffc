/* settings.h: the jobs, and what a table's owner has asked of each.
 *
 * A job's configuration is a document in S3 Tables' form, {"status": ..., "settings": {...}}, with
 * the settings directly inside. Only what an owner has chosen is stored; defaults fill in the rest.
 *
 * Threads   Any.
 */
#pragma once
#include "base/document.h"

// In the order in which they run.
typedef enum {
    JOB_RECORD_EXPIRY,
    JOB_COMPACTION,
    JOB_SNAPSHOT_EXPIRY,
    JOB_FILE_REMOVAL, // Configured on the table bucket.
    JOB_COUNT,
} job_kind;

typedef enum { STRATEGY_AUTO, STRATEGY_BINPACK, STRATEGY_SORT, STRATEGY_Z_ORDER } strategy;

// Each list is in its enum's order, spelt as in the API, and ends with null.
extern const char *const job_names[];
extern const char *const strategy_names[];

enum { MIN_TARGET_MEGABYTES = 64, MAX_TARGET_MEGABYTES = 512 };

typedef struct {
    bool is_enabled[JOB_COUNT];
    int64_t record_age_ms; // 0 if not set.
    int64_t target_bytes;
    strategy strategy;
    int64_t min_snapshots;
    int64_t snapshot_age_ms;
    int64_t unreferenced_ms;
    int64_t noncurrent_ms;
    bool owner_chose_retention;
} maintenance_settings;

// `chosen`, which may be null, over the job's defaults. Held by `mem`.
json_t *configuration_complete(job_kind kind, const json_t *chosen, arena *mem);

// `chosen` has a document, or null, for each job.
maintenance_settings settings_from(const json_t *const chosen[JOB_COUNT]);
