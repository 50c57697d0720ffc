/* service.h: the state of the query service, for its own files alone.
 *
 * The queue is the table of executions. A node runs a query at once if it has a free worker, and
 * otherwise leaves it for whichever node has one first. A running query is its node's for as long
 * as that node lives.
 */
#pragma once
#include "base/map.h"
#include "query/job.h"

struct query_service {
    query_options options;
    http_client *http;
    pool *workers;
    ticker *foreman;
    ticker *tidier;
    peer_listener queue_changes;
    peer_listener node_changes;

    mutex lock;
    condition job_ended;
    map jobs;          // Those that run here, by id.
    size_t busy_count; // Workers that are taken.
    bool is_stopping;
    // DuckDB takes longer to load than a small query takes to run, so one is kept loaded.
    query_session spare;
    int64_t spare_since_ms;
    bool has_warned;
};

// ---- sessions.c ----

MUST_USE status session_find(query_service *q, bool needs_engine, query_session *out, error *err);
void session_close(query_session *session);
void spare_prepare(query_service *q); // A failure is left for the next query to meet and report.
void spare_discard(query_service *q, int64_t least_age_ms);

// ---- workers.c ----

void workers_open(query_service *q);
void workers_stop(query_service *q); // Fails what runs here, and waits until it has ended.
void workers_close(query_service *q);
// Stores a new query, and sees that some node runs it. Fails as execution_insert does.
MUST_USE status workers_submit(query_service *q, query_execution *fresh, error *err);
void workers_alert(query_service *q); // The queue or a query's row has changed.
