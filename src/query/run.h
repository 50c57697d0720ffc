/* run.h: carrying one statement out, as a client of the server with the caller's keys.
 *
 * Everything here goes through the gateway, so the server's own checks decide what is allowed.
 *
 * Failure   A missing table or database is ST_NOT_FOUND, and a taken name ST_EXISTS.
 * Threads   One at a time per run.
 */
#pragma once
#include "net/http/client.h"
#include "query/engine.h"
#include "query/sql/statement.h"

typedef struct {
    arena *mem;
    const profile *profile;
    const sql_statement *statement;
    const char *region;
    const char *endpoint; // The gateway's.
    http_client *http;
    credentials *keys;
    engine *engine; // Null unless the statement has `sql`.

    byte_sink result;     // Takes Athena's CSV for a SELECT, and otherwise lines with tabs.
    json_t *columns;      // An array, to be filled as by sql_column_describe.
    int64_t update_count; // To be set by statements that change rows.
} query_run;

MUST_USE status run_query(query_run *run, error *err);      // Statements that have `sql`.
MUST_USE status run_definition(query_run *run, error *err); // CREATE, DROP and ALTER.
MUST_USE status run_listing(query_run *run, error *err);    // SHOW and DESCRIBE.

void run_add_column(query_run *run, const char *name, const sql_type *type);

// Tells DuckDB of the catalogs and the views that the statement reads.
MUST_USE status run_prepare_sources(query_run *run, error *err);

// ST_UNSUPPORTED if DuckDB would write deletes for the table that other engines pass over.
MUST_USE status run_check_deletable(query_run *run, const sql_name *table, error *err);

MUST_USE status run_create_table(query_run *run, const sql_column_vec *columns, error *err);
MUST_USE status run_drop_table(query_run *run, const sql_name *name, error *err);
MUST_USE status run_list_names(query_run *run, const sql_name *parent, text_vec *out,
                               error *err); // A database's tables; or with none, the databases.

// Calls to the server. They take over `input`, which may be null, as may `output`.
MUST_USE status call_glue(query_run *run, const char *operation, json_t *input, json_t **output,
                          error *err);
// The path leads as far down as `name` does, and then `suffix` follows.
MUST_USE status call_catalog(query_run *run, const char *method, sql_name name, const char *suffix,
                             json_t *input, json_t **output, error *err);

const char *run_bucket_arn(const query_run *run, const char *bucket);
// Glue's Table, or the metadata of an Iceberg table.
MUST_USE status run_load_table(query_run *run, const sql_name *name, bool with_history,
                               json_t **out, error *err);
const json_t *metadata_current_schema(const json_t *metadata);
