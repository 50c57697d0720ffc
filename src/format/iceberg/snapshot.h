/* snapshot.h: one state of a table, and the names that point at such states.
 *
 * A table may have thousands of snapshots and rewrites them all at every commit, so each keeps its
 * JSON as text, which is copied as it is. Only the summary has to be parsed on demand.
 *
 * Threads   Any.
 */
#pragma once
#include "base/document.h"

#define NO_SNAPSHOT INT64_C(-1)
#define MAIN_BRANCH "main"

typedef struct {
    int64_t id;
    int64_t parent_id;       // Or NO_SNAPSHOT.
    int64_t sequence_number; // 0 in V1.
    int64_t timestamp_ms;
    const char *manifest_list; // Null only for V1 snapshots that list their manifests inline.
    const char *operation;     // "append", "replace", "overwrite" or "delete"; null if not given.
    int32_t schema_id;         // -1 if not given.
    int64_t first_row_id;      // V3; -1 if not given.
    int64_t added_rows;        // V3; -1 if not given.
    slice json;                // The whole snapshot. Set by snapshot_from_json.
} snapshot;

// A branch or a tag. Its retention settings are 0 if not given.
typedef struct {
    const char *name;
    int64_t snapshot_id;
    bool is_tag;
    int64_t min_snapshots_to_keep;
    int64_t max_snapshot_age_ms;
    int64_t max_ref_age_ms;
} snapshot_ref;

// These copy into `mem`, and fail with ST_INVALID.
MUST_USE status snapshot_from_json(const json_t *from, arena *mem, snapshot *out, error *err);
// For a caller that has the text already: leaves out->json empty.
MUST_USE status snapshot_read_members(const json_t *from, arena *mem, snapshot *out, error *err);
MUST_USE status snapshot_ref_from_json(const char *name, const json_t *from, arena *mem,
                                       snapshot_ref *out, error *err);

// Each returns a new reference. `summary` is an object of strings, or null; it is copied, and the
// snapshot's operation is added to it.
json_t *snapshot_to_json(const snapshot *s, const json_t *summary);
json_t *snapshot_ref_to_json(const snapshot_ref *ref); // Without its name.

json_t *snapshot_summary(const snapshot *s, arena *mem); // An object, held by `mem`. Never null.
