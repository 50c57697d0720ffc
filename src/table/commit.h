/* commit.h: adds one snapshot to a table's main branch, with the properties and the schema that go
 * with it, all or nothing.
 *
 * Promise   Every attempt asserts the table's UUID, its schema and main. One that loses a race or
 *           gets no answer is tried again on freshly loaded metadata, and at most one takes effect.
 * Failure   After ST_UNKNOWN_OUTCOME the commit may have happened, or may yet: keep its files.
 *           After any other failure nothing has changed. ST_CONFLICT is of one of these kinds:
 *             "TableReplaced"  The name now belongs to another table.
 *             "SchemaChanged"  It is no longer the base's. A rewrite does not mind.
 *             "InputsChanged"  A rewrite's input is gone, or its deletes are not those planned.
 *             "Contended"      Other commits won every attempt.
 *           Nothing is ever deleted: the manifests of lost attempts are left to maintenance.
 * Threads   Any. It sleeps briefly between attempts.
 */
#pragma once
#include "base/runtime.h"
#include "table/plan.h"

typedef enum {
    COMMIT_APPEND,  // With no files, an empty snapshot.
    COMMIT_REPLACE, // The added files take the place of all that the table then holds.
    COMMIT_REWRITE, // The added files hold the live rows of `inputs`, and take their place.
} commit_kind;

typedef struct {
    commit_kind kind;
    data_file_vec added;

    // For a rewrite: tasks of a plan that is still open, and that snapshot's sequence number, which
    // the added files keep. Delete files that no longer apply to anything are removed too.
    scan_task_vec inputs;
    int64_t planned_sequence_number;
    bool drops_rows; // The rewrite leaves live rows out, and its snapshot says so.

    // Null, or the base's schema evolved, with new ids from `last_column_id` + 1. The table's name
    // mapping, if it has one, is extended to match.
    const schema *new_schema;
    const json_t *properties; // Null, or an object: a string sets a property and a null removes it.
    const json_t *summary;    // Null, or an object of strings to add to the snapshot's summary.

    // May be null. Sees the metadata that each attempt builds on; its failure ends the commit.
    status (*precondition)(void *context, const table_metadata *current, error *err);
    void *context;

    // May be null. The table as loaded since the base was, which saves a lost attempt.
    const loaded_table *latest;

    // 0 for a new one. To call again after ST_UNKNOWN_OUTCOME with no precondition that would tell,
    // give both calls the same base and the same snapshot_id_new().
    int64_t snapshot_id;
    int max_attempts; // 0 means 20.
} commit_request;

int64_t snapshot_id_new(void);

// `base` is the table that the files were written for; it may be stale. *out, which may be `base`
// itself, is the table with the commit in it, lives in `mem`, and can be the next commit's base.
MUST_USE status table_commit(const runtime *rt, catalog_client *catalog, table_name name,
                             const loaded_table *base, const commit_request *request, arena *mem,
                             loaded_table *out, error *err);
