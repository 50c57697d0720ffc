/* removals.h: which of the current snapshot's files a commit takes out of the table.
 *
 * Threads   One at a time.
 */
#pragma once
#include "base/map.h"
#include "table/commit.h"

// Zeroed removals take nothing out.
typedef struct {
    bool everything;
    map files;
    map manifests; // The paths of those that list the files.
} removals;

// For a rewrite, also checks that it still stands: ST_CONFLICT, of kind "InputsChanged", if not.
// Release the removals whether or not this succeeds.
MUST_USE status removals_find(removals *r, const loaded_table *table, const commit_request *request,
                              error *err);

bool removals_touch(const removals *r, const manifest_file *manifest);
bool removals_include(const removals *r, const data_file *f);
void removals_release(removals *r);
