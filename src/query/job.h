/* job.h: one query, while it runs on this node. Private to query/. */
#pragma once
#include "base/pool.h"
#include "net/http/client.h"
#include "query/queries.h"
#include "query/sql/statement.h"

// A gateway, and a DuckDB that can reach nothing else. Each serves one query.
typedef struct {
    query_gateway *gateway;
    engine *engine; // Null for statements that need none.
} query_session;

typedef struct {
    arena mem;
    task work;
    query_service *service;
    const query_options *options;
    query_execution record;
    principal caller;    // Only where it came from.
    int64_t deadline_ms; // Monotonic.
    query_session session;

    bool lacks_row; // The foreman's: this round has not found it among the unfinished queries.

    // Shared with other threads.
    _Atomic bool is_launched; // Its row has been stored.
    _Atomic int64_t scanned_bytes;
    _Atomic bool is_cancelled;
    _Atomic bool is_server_stopping;
} query_job;

query_job *job_new(const query_options *options, const query_execution *running); // Copies it.
void job_free(query_job **job);

MUST_USE status request_translate(const json_t *request, const profile *account, arena *mem,
                                  sql_statement *out, error *err);

// Why the job should end now, if it should.
MUST_USE status job_check(query_job *job, error *err);
// Runs it in its session, and stores the result.
MUST_USE status job_run(query_job *job, const sql_statement *statement, http_client *http,
                        error *err);
void job_note_ending(query_job *job, status result, const error *err); // In its record.
