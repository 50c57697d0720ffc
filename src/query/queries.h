/* queries.h: SQL statements, queued and run in the background. docs/sql.md is the manual.
 *
 * Promise   A query can do only what its caller may. Its result appears whole or not at all. Its
 *           crash, its cancellation or its limits touch no other query.
 * Threads   Any.
 */
#pragma once
#include "bucket/buckets.h"
#include "query/engine.h"
#include "query/executions.h"

typedef struct query_service query_service;

typedef struct {
    runtime *rt;
    const profile *profile;
    meta_store *meta;
    peers *nodes;
    object_store *objects;
    access_control *access;
    bucket_service *buckets;
    gateway_opener gateways;

    engine_options engine;
    int64_t timeout_ms; // From submission.
    size_t concurrency;
} query_options;

MUST_USE status queries_open(const query_options *options, query_service **out, error *err);
// Fails what is running here, and waits until it has ended. What is queued stays queued.
void queries_stop(query_service *queries);
void queries_close(query_service **queries);

typedef struct {
    const principal *caller;
    const char *region;
    const char *work_group;
    const char *token;        // May be null.
    const json_t *request;    // As in query_execution.
    int64_t scan_limit_bytes; // 0 for none.
} query_order;

// A repeated token gives the first query's id, or if the request differs, ST_INVALID of kind
// "TokenMismatch". Also fails as sql_translate does, or with ST_THROTTLED if the queue is full.
MUST_USE status queries_start(query_service *queries, const query_order *order, arena *mem,
                              const char **id, error *err);
MUST_USE status queries_get(query_service *queries, const char *region, const char *id, arena *mem,
                            query_execution *out, error *err);
// Harmless if it has finished.
MUST_USE status queries_cancel(query_service *queries, const char *id, error *err);

// For a query that has succeeded. The caller needs s3:GetObject on the file; or if there was no
// output location, to be the query's owner or the root.
MUST_USE status queries_open_result(query_service *queries, const principal *caller,
                                    const query_execution *execution, object_reader **out,
                                    error *err);
bool execution_has_managed_result(const query_execution *execution);
