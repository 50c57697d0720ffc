/* retention.h: which snapshots a table keeps.
 *
 * An ordinary table keeps the newest `min_snapshots` of main, and all that are younger than
 * `snapshot_age_ms`. A thinned one keeps the newest THINNED_SNAPSHOTS among those, and of the rest
 * only one append for each hour.
 */
#pragma once
#include "base/clock.h"
#include "catalog/catalog_client.h"

enum { THINNED_SNAPSHOTS = 200 };

// How long the files of an expired snapshot stay, so that running queries can finish.
#define RELEASE_GRACE_MS (15 * MINUTE_MS)

// A change that holds only while the table and the head of main are still those of `m`. *update is
// its one update, for the caller to complete.
table_change change_on_head(const table_metadata *m, const char *action, arena *mem,
                            json_t **update);
