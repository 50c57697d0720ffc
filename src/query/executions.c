#include "query/executions.h"

#define SELECT_EXECUTION                                                                           \
    "SELECT id, region, work_group, owner, token, request, verb, result_location, state,"          \
    " submitted_ms, started_ms, finished_ms, scanned_bytes, update_count, result_columns,"         \
    " failure, failure_type FROM query_executions"

static const char *const state_names[] = {"QUEUED", "RUNNING",   "SUCCEEDED",
                                          "FAILED", "CANCELLED", NULL};

const char *query_state_name(query_state state) {
    return state_names[state];
}

status executions_open(meta_store *meta, int64_t now_ms, error *err) {
    static const char *const steps[] = {
        "CREATE TABLE query_executions (id TEXT PRIMARY KEY, number BIGINT NOT NULL,"
        "  region TEXT NOT NULL, work_group TEXT NOT NULL, owner TEXT NOT NULL, token TEXT,"
        "  request TEXT NOT NULL, verb TEXT NOT NULL, result_location TEXT NOT NULL,"
        "  state TEXT NOT NULL, submitted_ms BIGINT NOT NULL, started_ms BIGINT,"
        "  finished_ms BIGINT, scanned_bytes BIGINT, update_count BIGINT, result_columns TEXT,"
        "  failure TEXT, failure_type BIGINT, UNIQUE (region, owner, token));"
        "CREATE INDEX query_executions_by_group ON query_executions (region, work_group, number);"
        "CREATE INDEX query_executions_by_age ON query_executions (submitted_ms);",
        NULL};
    TRY(meta_migrate(meta, "query_executions", steps, err));
    return meta_write(meta,
                      SQL("UPDATE query_executions SET state = 'FAILED', finished_ms = $1,"
                          " failure_type = 100, failure = 'The server stopped before the query had"
                          " finished. A change to a table may or may not have been made.'"
                          " WHERE state = 'QUEUED'",
                          now_ms),
                      NULL, err);
}

status execution_insert(meta_store *meta, const query_execution *e, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(meta, &txn, err));
    int64_t number;
    TRY(meta_next_id(txn, "query_executions", &number, err));
    TRY(meta_run(txn,
                 SQL("INSERT INTO query_executions (id, number, region, work_group, owner, token,"
                     " request, verb, result_location, state, submitted_ms)"
                     " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 'QUEUED', $10)",
                     e->id, number, e->region, e->work_group, e->owner, e->token,
                     doc_dump(&mem, e->request), e->verb, e->result_location, e->submitted_ms),
                 err));
    return meta_commit(txn, err);
}

status execution_finish(meta_store *meta, const query_execution *e, error *err) {
    SCOPED(arena_release) arena mem = {0};
    return meta_write(meta,
                      SQL("UPDATE query_executions SET state = $2, started_ms = $3,"
                          " finished_ms = $4, scanned_bytes = $5, update_count = $6,"
                          " result_columns = $7, failure = $8, failure_type = $9 WHERE id = $1",
                          e->id, query_state_name(e->state), e->started_ms, e->finished_ms,
                          e->scanned_bytes, e->update_count, doc_dump(&mem, e->columns), e->failure,
                          e->failure_type),
                      NULL, err);
}

static status read_one(meta_store *meta, meta_statement query, const char *name, arena *mem,
                       query_execution *out, error *err) {
    meta_rows rows;
    TRY(meta_read(meta, query, mem, &rows, err));
    if (rows.len == 0)
        return fail(err, ST_NOT_FOUND, "QueryExecution %s was not found", name);
    const meta_row *row = &rows.items[0];
    int state = text_index(state_names, row_text(row, 8));
    if (state < 0)
        return fail(err, ST_CORRUPT, "the query %s has an unknown state", name);
    json_t *request;
    TRY(doc_parse(slice_text(row_text(row, 5)), mem, &request, err));
    *out = (query_execution){
        .id = row_text(row, 0),
        .region = row_text(row, 1),
        .work_group = row_text(row, 2),
        .owner = row_text(row, 3),
        .token = row_text(row, 4),
        .request = request,
        .verb = row_text(row, 6),
        .result_location = row_text(row, 7),
        .state = state,
        .submitted_ms = row_int(row, 9),
        .started_ms = row_int(row, 10),
        .finished_ms = row_int(row, 11),
        .scanned_bytes = row_int(row, 12),
        .update_count = row_int(row, 13),
        .failure = row_text(row, 15),
        .failure_type = row_int(row, 16),
    };
    return doc_parse(slice_text(row_text(row, 14) ?: "[]"), mem, &out->columns, err);
}

status execution_get(meta_store *meta, const char *region, const char *id, arena *mem,
                     query_execution *out, error *err) {
    return read_one(meta, SQL(SELECT_EXECUTION " WHERE id = $1 AND region = $2", id, region), id,
                    mem, out, err);
}

status execution_get_by_token(meta_store *meta, const query_execution *like, arena *mem,
                              query_execution *out, error *err) {
    return read_one(meta,
                    SQL(SELECT_EXECUTION " WHERE region = $1 AND owner = $2 AND token = $3",
                        like->region, like->owner, like->token),
                    like->token, mem, out, err);
}

status executions_list(meta_store *meta, const char *region, const char *work_group,
                       int64_t *position, int64_t limit, arena *mem, text_vec *ids, error *err) {
    int64_t before = *position ?: INT64_MAX;
    meta_rows rows;
    TRY(meta_read(meta,
                  SQL("SELECT id, number FROM query_executions WHERE region = $1"
                      " AND work_group = $2 AND number < $3 ORDER BY number DESC LIMIT $4",
                      region, work_group, before, limit + 1),
                  mem, &rows, err));
    *position = 0;
    if (rows.len > (size_t)limit) {
        rows.len = (size_t)limit;
        *position = row_int(&rows.items[limit - 1], 1);
    }
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, ids, row_text(row, 0));
    return OK;
}

status executions_forget_group(meta_store *meta, const char *region, const char *work_group,
                               error *err) {
    return meta_write(meta,
                      SQL("DELETE FROM query_executions WHERE region = $1 AND work_group = $2",
                          region, work_group),
                      NULL, err);
}

status executions_forget_before(meta_store *meta, int64_t submitted_ms, error *err) {
    return meta_write(
        meta, SQL("DELETE FROM query_executions WHERE submitted_ms < $1", submitted_ms), NULL, err);
}
