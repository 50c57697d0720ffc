/* reach.h: the set of files that a table refers to.
 *
 * Promise   It may hold a file that nothing refers to, but never lacks one that was added, under
 *           any spelling: s3a://, doubled slashes, "." and "..", percent escapes.
 * Failure   A manifest or list that cannot be read fails the walk, and the set is then useless.
 * Memory    Up to 32 bytes for each file, and the path of each manifest.
 * Threads   One at a time.
 */
#pragma once
#include "base/map.h"
#include "maintenance/job.h"

// Start with {.job = ..., .bucket = ...}.
typedef struct {
    const job *job;
    const char *bucket; // The table's warehouse.
    // May be null. Gets the key of each file in the warehouse as it is first reached.
    status (*on_new)(void *context, const char *key, error *err);
    void *context;

    char *outsider; // The first location that was not in the warehouse, or null.
    map opened;     // Locations of manifests and lists.
    uint64_t *hashes;
    size_t hash_count;
    size_t slot_count;
} reach;

// Both skip the manifests and lists that an earlier call has read.
MUST_USE status reach_add_snapshot(reach *r, const loaded_table *table, const snapshot *s,
                                   error *err);
// Every snapshot, the metadata files and the statistics files.
MUST_USE status reach_add_table(reach *r, const loaded_table *table, error *err);

bool reach_has(const reach *r, const char *key);
void reach_release(reach *r);
