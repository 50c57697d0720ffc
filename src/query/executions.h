/* executions.h: the stored record of each query. docs/formats/queries.md gives the layout.
 *
 * Memory    A record that is read lives in `mem`.
 * Threads   Any.
 */
#pragma once
#include "base/document.h"
#include "base/vec.h"
#include "store/meta/meta.h"

// Results that have no output location go here. No bucket of a user's can have this name.
#define MANAGED_RESULTS_BUCKET "_query-results"

typedef enum {
    QUERY_QUEUED,
    QUERY_RUNNING,
    QUERY_SUCCEEDED,
    QUERY_FAILED,
    QUERY_CANCELLED
} query_state;

const char *query_state_name(query_state state); // Athena's.

typedef struct {
    const char *id;
    const char *region;
    const char *work_group;
    const char *owner; // The caller's aws:userid, which a later user of the name does not have.
    const char *token; // The caller's own name for the request; may be null.
    // In Athena's terms: Query, QueryExecutionContext, ExecutionParameters, and the folder for
    // the result, OutputLocation.
    const json_t *request;
    const char *verb;            // Athena's SubstatementType.
    const char *result_location; // The file.

    query_state state;
    int64_t submitted_ms;
    int64_t started_ms;
    int64_t finished_ms;
    int64_t scanned_bytes;
    int64_t update_count; // -1 unless the statement changes rows.
    json_t *columns;      // Once it has succeeded: see sql_column_describe.
    const char *failure;  // Why it failed or was cancelled.
    int64_t failure_type; // Athena's ErrorType.
} query_execution;

// Also fails the queries that the server was running when it last stopped.
MUST_USE status executions_open(meta_store *meta, int64_t now_ms, error *err);

// ST_EXISTS if the owner has used its token before.
MUST_USE status execution_insert(meta_store *meta, const query_execution *e, error *err);
MUST_USE status execution_finish(meta_store *meta, const query_execution *e, error *err);

// These two fail with ST_NOT_FOUND.
MUST_USE status execution_get(meta_store *meta, const char *region, const char *id, arena *mem,
                              query_execution *out, error *err);
MUST_USE status execution_get_by_token(meta_store *meta, const query_execution *like, arena *mem,
                                       query_execution *out, error *err);

// Newest first. *position starts at 0, and is 0 again after the last page.
MUST_USE status executions_list(meta_store *meta, const char *region, const char *work_group,
                                int64_t *position, int64_t limit, arena *mem, text_vec *ids,
                                error *err);
MUST_USE status executions_forget_group(meta_store *meta, const char *region,
                                        const char *work_group, error *err);
MUST_USE status executions_forget_before(meta_store *meta, int64_t submitted_ms, error *err);
