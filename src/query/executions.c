#include "query/executions.h"

#include <inttypes.h>

#define SELECT_EXECUTION                                                                           \
    "SELECT id, region, work_group, owner, token, request, verb, result_location, state,"          \
    " submitted_ms, started_ms, finished_ms, scanned_bytes, update_count, result_columns,"         \
    " failure, failure_type, node, pass FROM query_executions"
#define IS_UNFINISHED "state IN ('QUEUED', 'RUNNING')"

enum { MAX_UNFINISHED_PER_NODE = 100 };

static const char *const state_names[] = {"QUEUED", "RUNNING",   "SUCCEEDED",
                                          "FAILED", "CANCELLED", NULL};

const char *query_state_name(query_state state) {
    return state_names[state];
}

status executions_migrate(meta_store *meta, error *err) {
    static const char *const steps[] = {
        "CREATE TABLE query_executions (id TEXT PRIMARY KEY, number BIGINT NOT NULL,"
        "  region TEXT NOT NULL, work_group TEXT NOT NULL, owner TEXT NOT NULL, token TEXT,"
        "  request TEXT NOT NULL, verb TEXT NOT NULL, result_location TEXT NOT NULL,"
        "  state TEXT NOT NULL, submitted_ms BIGINT NOT NULL, started_ms BIGINT,"
        "  finished_ms BIGINT, scanned_bytes BIGINT, update_count BIGINT, result_columns TEXT,"
        "  failure TEXT, failure_type BIGINT, UNIQUE (region, owner, token));"
        "CREATE INDEX query_executions_by_group ON query_executions (region, work_group, number);"
        "CREATE INDEX query_executions_by_age ON query_executions (submitted_ms);",
        "ALTER TABLE query_executions ADD COLUMN node TEXT;"
        "ALTER TABLE query_executions ADD COLUMN pass TEXT;"
        "ALTER TABLE query_executions ADD COLUMN is_cancelled BIGINT NOT NULL DEFAULT 0;"
        "UPDATE query_executions SET state = 'RUNNING', node = '' WHERE state = 'QUEUED';"
        "CREATE INDEX unfinished_queries ON query_executions (number) WHERE " IS_UNFINISHED,
        NULL};
    return meta_migrate(meta, "query_executions", steps, err);
}

static const char *pass_encode(const query_pass *pass, arena *mem) {
    json_t *object = doc_keep(mem, json_object());
    doc_set_text(object, "access_key_id", pass->keys.access_key_id);
    doc_set_text(object, "secret_access_key", pass->keys.secret_access_key);
    doc_set_text(object, "session_token", pass->keys.session_token);
    doc_set_int(object, "expires_ms", pass->keys.expires_ms);
    doc_set_text(object, "source_ip", pass->source_ip);
    doc_set_bool(object, "is_secure", pass->is_secure);
    doc_set_int(object, "scan_limit_bytes", pass->scan_limit_bytes);
    return doc_dump(mem, object);
}

static status pass_decode(const char *text, arena *mem, query_pass *out, error *err) {
    json_t *object;
    TRY(doc_parse(slice_text(text ?: "{}"), mem, &object, err));
    *out = (query_pass){
        .keys = {doc_text(object, "access_key_id"), doc_text(object, "secret_access_key"),
                 doc_text(object, "session_token"), doc_int(object, "expires_ms", 0)},
        .source_ip = doc_text(object, "source_ip"),
        .is_secure = doc_bool(object, "is_secure", false),
        .scan_limit_bytes = doc_int(object, "scan_limit_bytes", 0),
    };
    return OK;
}

status execution_insert(meta_store *meta, const query_execution *e, peers *nodes, error *err) {
    int64_t limit = MAX_UNFINISHED_PER_NODE * (int64_t)peers_count(nodes);
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(meta, &txn, err));
    int64_t number;
    TRY(meta_next_id(txn, "query_executions", &number, err));
    TRY(meta_run(txn,
                 SQL("INSERT INTO query_executions (id, number, region, work_group, owner, token,"
                     " request, verb, result_location, state, submitted_ms, started_ms, node, pass)"
                     " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
                     e->id, number, e->region, e->work_group, e->owner, e->token,
                     doc_dump(&mem, e->request), e->verb, e->result_location,
                     query_state_name(e->state), e->submitted_ms, e->started_ms, e->node,
                     e->node ? NULL : pass_encode(&e->pass, &mem)),
                 err));
    int64_t unfinished;
    TRY(meta_query_int(txn, SQL("SELECT count(*) FROM query_executions WHERE " IS_UNFINISHED),
                       &unfinished, err));
    if (unfinished > limit)
        return fail(err, ST_THROTTLED,
                    "%" PRId64 " queries are queued or running, which is the limit.", limit);
    return meta_commit(txn, err);
}

status execution_cancel(meta_store *meta, const char *id, int64_t now_ms, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(meta, &txn, err));
    TRY(meta_run(txn,
                 SQL("UPDATE query_executions SET state = 'CANCELLED', finished_ms = $2,"
                     " failure = $3, update_count = -1, pass = NULL"
                     " WHERE id = $1 AND state = 'QUEUED'",
                     id, now_ms, CANCELLED_BY_USER),
                 err));
    TRY(meta_run(
        txn,
        SQL("UPDATE query_executions SET is_cancelled = 1 WHERE id = $1 AND state = 'RUNNING'", id),
        err));
    return meta_commit(txn, err);
}

status execution_note_progress(meta_store *meta, const char *id, int64_t scanned_bytes,
                               error *err) {
    return meta_write(
        meta,
        SQL("UPDATE query_executions SET scanned_bytes = $2 WHERE id = $1 AND state = 'RUNNING'",
            id, scanned_bytes),
        NULL, err);
}

status execution_finish(meta_store *meta, const query_execution *e, error *err) {
    SCOPED(arena_release) arena mem = {0};
    return meta_write(meta,
                      SQL("UPDATE query_executions SET state = $2, finished_ms = $3,"
                          " scanned_bytes = $4, update_count = $5, result_columns = $6,"
                          " failure = $7, failure_type = $8 WHERE id = $1 AND state = 'RUNNING'",
                          e->id, query_state_name(e->state), e->finished_ms, e->scanned_bytes,
                          e->update_count, doc_dump(&mem, e->columns), e->failure, e->failure_type),
                      NULL, err);
}

status execution_abandon(meta_store *meta, const char *id, int64_t now_ms, error *err) {
    return meta_write(meta,
                      SQL("UPDATE query_executions SET state = 'FAILED', finished_ms = $2,"
                          " update_count = -1, failure_type = 100, failure = 'The server stopped"
                          " before the query had finished, or could not store how it ended. A"
                          " change to a table may or may not have been made.'"
                          " WHERE id = $1 AND state = 'RUNNING'",
                          id, now_ms),
                      NULL, err);
}

status executions_list_unfinished(meta_store *meta, arena *mem, unfinished_queries *out,
                                  error *err) {
    meta_rows rows;
    TRY(meta_read(meta,
                  SQL("SELECT id, node, (SELECT count(*) FROM nodes WHERE nodes.id = node),"
                      " is_cancelled, scanned_bytes FROM query_executions"
                      " WHERE " IS_UNFINISHED " ORDER BY number"),
                  mem, &rows, err));
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out,
                    (unfinished_query){row_text(row, 0), row_text(row, 1), row_int(row, 2),
                                       row_int(row, 3), row_int(row, 4)});
    return OK;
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
        .node = row_text(row, 17),
    };
    TRY(pass_decode(row_text(row, 18), mem, &out->pass, err));
    return doc_parse(slice_text(row_text(row, 14) ?: "[]"), mem, &out->columns, err);
}

status execution_get(meta_store *meta, const char *region, const char *id, arena *mem,
                     query_execution *out, error *err) {
    return read_one(meta, SQL(SELECT_EXECUTION " WHERE id = $1 AND region = $2", id, region), id,
                    mem, out, err);
}

status execution_claim(meta_store *meta, const char *id, const char *node, int64_t now_ms,
                       arena *mem, query_execution *out, error *err) {
    TRY(read_one(meta, SQL(SELECT_EXECUTION " WHERE id = $1", id), id, mem, out, err));
    int64_t claimed;
    TRY(meta_write(meta,
                   SQL("UPDATE query_executions SET state = 'RUNNING', node = $2, started_ms = $3,"
                       " pass = NULL WHERE id = $1 AND state = 'QUEUED'",
                       id, node, now_ms),
                   &claimed, err));
    if (!claimed)
        return fail(err, ST_NOT_FOUND, "the query %s is no longer queued", id);
    out->started_ms = now_ms;
    return OK;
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

status executions_sum_scanned(meta_store *meta, int64_t since_ms, size_t least_bytes, int64_t *out,
                              error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(meta,
                  SQL("SELECT CAST(COALESCE(SUM(CASE WHEN scanned_bytes > $1 THEN scanned_bytes"
                      " ELSE $1 END), 0) AS BIGINT) FROM query_executions"
                      " WHERE submitted_ms >= $2 AND scanned_bytes > 0 AND state <> 'FAILED'",
                      least_bytes, since_ms),
                  &mem, &rows, err));
    *out = row_int(rows.items, 0);
    return OK;
}
