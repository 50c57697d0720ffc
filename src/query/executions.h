/* executions.h: the stored record of each query. docs/formats/queries.md gives the layout.
 *
 * Memory    A record that is read lives in `mem`.
 * Threads   Any.
 */
#pragma once
#include "access/access.h"
#include "base/document.h"
#include "base/vec.h"
#include "store/meta/peers.h"

// Results that have no output location go here. No bucket of a user's can have this name.
#define MANAGED_RESULTS_BUCKET "_query-results"

#define CANCELLED_BY_USER "Query cancelled by user"

typedef enum {
    QUERY_QUEUED,
    QUERY_RUNNING,
    QUERY_SUCCEEDED,
    QUERY_FAILED,
    QUERY_CANCELLED
} query_state;

const char *query_state_name(query_state state); // Athena's.

// What any node needs in order to run a query for its caller. Stored only while it is queued.
typedef struct {
    access_keys keys;
    const char *source_ip;
    bool is_secure;
    int64_t scan_limit_bytes; // 0 for none.
} query_pass;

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

    query_pass pass;

    query_state state;
    const char *node; // That runs it, or ran it.
    int64_t submitted_ms;
    int64_t started_ms;
    int64_t finished_ms;
    int64_t scanned_bytes;
    int64_t update_count; // -1 unless the statement changes rows.
    json_t *columns;      // Once it has succeeded: see sql_column_describe.
    const char *failure;  // Why it failed or was cancelled.
    int64_t failure_type; // Athena's ErrorType.
} query_execution;

typedef struct {
    const char *id;
    const char *node; // Null while it is queued.
    bool is_node_alive;
    bool is_cancelled;
    int64_t scanned_bytes;
} unfinished_query;

typedef VEC(unfinished_query) unfinished_queries;

MUST_USE status executions_migrate(meta_store *meta, error *err);

// Queued or running. ST_EXISTS if the owner has used its token before, and ST_THROTTLED if the
// nodes have too many that are unfinished.
MUST_USE status execution_insert(meta_store *meta, const query_execution *e, peers *nodes,
                                 error *err);
// Makes a queued query the node's. ST_NOT_FOUND if it is no longer queued.
MUST_USE status execution_claim(meta_store *meta, const char *id, const char *node, int64_t now_ms,
                                arena *mem, query_execution *out, error *err);
// Ends a queued query, or asks a running one to end.
MUST_USE status execution_cancel(meta_store *meta, const char *id, int64_t now_ms, error *err);

// These three leave alone a query that has ended.
MUST_USE status execution_note_progress(meta_store *meta, const char *id, int64_t scanned_bytes,
                                        error *err);
MUST_USE status execution_finish(meta_store *meta, const query_execution *e, error *err);
MUST_USE status execution_abandon(meta_store *meta, const char *id, int64_t now_ms, error *err);

// Oldest first.
MUST_USE status executions_list_unfinished(meta_store *meta, arena *mem, unfinished_queries *out,
                                           error *err);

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

// What queries have scanned since then, as Athena bills it: those that failed or read nothing are
// free, and each of the others counts for at least `least_bytes`.
MUST_USE status executions_sum_scanned(meta_store *meta, int64_t since_ms, size_t least_bytes,
                                       int64_t *out, error *err);
