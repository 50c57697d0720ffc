#include "telemetry/logs.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "telemetry/telemetry_private.h"

#define SELECT_STREAMS                                                                             \
    "SELECT name, created_ms,"                                                                     \
    " COALESCE((SELECT time_ms FROM log_events WHERE stream_id = s.id ORDER BY id LIMIT 1), 0),"   \
    " COALESCE((SELECT time_ms FROM log_events WHERE stream_id = s.id ORDER BY id DESC LIMIT 1),"  \
    " 0) FROM log_streams s WHERE group_id = $1 AND SUBSTR(name, 1, LENGTH($2)) = $2 ORDER BY "
#define PAGED " LIMIT $3 OFFSET $4"
#define SELECT_EVENTS                                                                              \
    "SELECT e.id, time_ms, s.name, message FROM log_events e JOIN log_streams s"                   \
    " ON s.id = stream_id WHERE time_ms >= $3 AND time_ms < $4 AND "

// An event's id is its batch's number, then its place in the batch.
enum { BATCH_ID_SHIFT = 16, EVENTS_PER_READ = 64 };

static const char *const migrations[] = {
    "CREATE TABLE log_groups ("
    "  id BIGINT PRIMARY KEY, region TEXT NOT NULL, name TEXT NOT NULL, created_ms BIGINT NOT NULL,"
    "  UNIQUE (region, name));"
    "CREATE TABLE log_streams ("
    "  id BIGINT PRIMARY KEY, group_id BIGINT NOT NULL REFERENCES log_groups ON DELETE CASCADE,"
    "  name TEXT NOT NULL, created_ms BIGINT NOT NULL, UNIQUE (group_id, name));"
    "CREATE TABLE log_events ("
    "  stream_id BIGINT NOT NULL REFERENCES log_streams ON DELETE CASCADE, id BIGINT NOT NULL,"
    "  group_id BIGINT NOT NULL, time_ms BIGINT NOT NULL, message TEXT NOT NULL,"
    "  PRIMARY KEY (stream_id, id));"
    "CREATE INDEX log_events_by_group ON log_events (group_id, id);",
    NULL,
};

// 0 for what does not exist.
typedef struct {
    int64_t group;
    int64_t stream;
} log_ids;

status logs_migrate(meta_store *meta, error *err) {
    return meta_migrate(meta, "logs", migrations, err);
}

static status find_ids(meta_txn *txn, log_name name, log_ids *out, error *err) {
    TRY(meta_query_int(
        txn,
        SQL("SELECT id FROM log_groups WHERE region = $1 AND name = $2", name.region, name.group),
        &out->group, err));
    return meta_query_int(txn,
                          SQL("SELECT id FROM log_streams WHERE group_id = $1 AND name = $2",
                              out->group, name.stream),
                          &out->stream, err);
}

static status need_ids(meta_txn *txn, log_name name, log_ids *out, error *err) {
    TRY(find_ids(txn, name, out, err));
    if (!out->group)
        return fail(err, ST_NOT_FOUND, "The log group %s does not exist.", name.group);
    if (name.stream && !out->stream)
        return fail(err, ST_NOT_FOUND, "The log stream %s does not exist.", name.stream);
    return OK;
}

static status add_missing(meta_txn *txn, log_name name, int64_t now_ms, log_ids *ids, error *err) {
    if (!ids->group) {
        TRY(meta_next_id(txn, "log_groups", &ids->group, err));
        TRY(meta_run(txn,
                     SQL("INSERT INTO log_groups (id, region, name, created_ms)"
                         " VALUES ($1, $2, $3, $4)",
                         ids->group, name.region, name.group, now_ms),
                     err));
    }
    if (!name.stream || ids->stream)
        return OK;
    TRY(meta_next_id(txn, "log_streams", &ids->stream, err));
    return meta_run(txn,
                    SQL("INSERT INTO log_streams (id, group_id, name, created_ms)"
                        " VALUES ($1, $2, $3, $4)",
                        ids->stream, ids->group, name.stream, now_ms),
                    err);
}

static bool is_same_stream(const log_line *a, const log_line *b) {
    return text_equal(a->region, b->region) && text_equal(a->group, b->group) &&
           text_equal(a->stream, b->stream);
}

status logs_store(meta_txn *txn, log_batch *batch, error *err) {
    if (batch->lines.len == 0)
        return OK;
    int64_t id;
    TRY(meta_next_id(txn, "log_batches", &id, err));
    id <<= BATCH_ID_SHIFT;
    log_ids ids = {0};
    VEC_EACH (line, &batch->lines) {
        if (line == batch->lines.items || !is_same_stream(line, line - 1)) {
            log_name name = {line->region, line->group, line->stream};
            TRY(find_ids(txn, name, &ids, err));
            TRY(add_missing(txn, name, line->time_ms, &ids, err));
        }
        TRY(meta_run(txn,
                     SQL("INSERT INTO log_events (stream_id, id, group_id, time_ms, message)"
                         " VALUES ($1, $2, $3, $4, $5)",
                         ids.stream, id, ids.group, line->time_ms, line->message),
                     err));
        id++;
    }
    return OK;
}

// Looks for the last event to drop without holding up other writers.
static status trim_stream(telemetry *t, int64_t stream_id, int64_t before_ms, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(t->meta,
                  SQL("SELECT (SELECT id FROM log_events WHERE stream_id = $1"
                      "  ORDER BY id DESC LIMIT 1 OFFSET $2),"
                      " (SELECT id - 1 FROM log_events WHERE stream_id = $1 AND time_ms >= $3"
                      "  ORDER BY id LIMIT 1)",
                      stream_id, LOG_EVENTS_KEPT_PER_STREAM, before_ms),
                  &mem, &rows, err));
    int64_t last_expired = row_is_null(rows.items, 1) ? INT64_MAX : row_int(rows.items, 1);
    int64_t last_surplus = row_int(rows.items, 0);
    return meta_write(t->meta,
                      SQL("DELETE FROM log_events WHERE stream_id = $1"
                          " AND id <= $2 AND (id <= $3 OR time_ms < $4)",
                          stream_id, MAX(last_expired, last_surplus), last_surplus, before_ms),
                      NULL, err);
}

status logs_trim(telemetry *t, int64_t now_ms, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows streams;
    TRY(meta_read(t->meta,
                  SQL("SELECT id FROM log_streams s"
                      " WHERE EXISTS (SELECT 1 FROM log_events WHERE stream_id = s.id)"),
                  &mem, &streams, err));
    VEC_EACH (row, &streams)
        TRY(trim_stream(t, row_int(row, 0), now_ms - (LOG_DAYS_KEPT * DAY_MS), err));
    return OK;
}

status logs_create(telemetry *t, log_name name, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(t->meta, &txn, err));
    log_ids ids;
    if (name.stream)
        TRY(need_ids(txn, (log_name){name.region, name.group}, &ids, err));
    TRY(find_ids(txn, name, &ids, err));
    if (name.stream ? ids.stream : ids.group)
        return fail(err, ST_EXISTS, "%s already exists.", name.stream ? name.stream : name.group);
    TRY(add_missing(txn, name, clock_now_ms(&t->rt->clock), &ids, err));
    return meta_commit(txn, err);
}

status logs_delete(telemetry *t, log_name name, error *err) {
    telemetry_flush(t);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(t->meta, &txn, err));
    log_ids ids;
    TRY(need_ids(txn, name, &ids, err));
    if (name.stream)
        TRY(meta_run(txn, SQL("DELETE FROM log_streams WHERE id = $1", ids.stream), err));
    else
        TRY(meta_run(txn, SQL("DELETE FROM log_groups WHERE id = $1", ids.group), err));
    return meta_commit(txn, err);
}

static status list_infos(meta_txn *txn, const char *sql, meta_value parent,
                         const log_listing *listing, arena *mem, log_info_vec *out, error *err) {
    const char *prefix = listing->prefix ? listing->prefix : "";
    meta_rows rows;
    TRY(meta_query(txn, SQL(sql, parent, prefix, listing->max_count, listing->skip_count), mem,
                   &rows, err));
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(
            mem, out,
            (log_info){row_text(row, 0), row_int(row, 1), row_int(row, 2), row_int(row, 3)});
    return OK;
}

status logs_list_groups(telemetry *t, const char *region, const log_listing *listing, arena *mem,
                        log_info_vec *out, error *err) {
    telemetry_flush(t);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(t->meta, &txn, err));
    return list_infos(txn,
                      "SELECT name, created_ms, 0, 0 FROM log_groups WHERE region = $1"
                      " AND SUBSTR(name, 1, LENGTH($2)) = $2 ORDER BY name" PAGED,
                      meta_text(region), listing, mem, out, err);
}

status logs_list_streams(telemetry *t, log_name group, const log_listing *listing, arena *mem,
                         log_info_vec *out, error *err) {
    static const char *const by_order[2][2] = {
        {SELECT_STREAMS "name" PAGED, SELECT_STREAMS "name DESC" PAGED},
        {SELECT_STREAMS "4, name" PAGED, SELECT_STREAMS "4 DESC, name" PAGED},
    };
    telemetry_flush(t);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(t->meta, &txn, err));
    log_ids ids;
    TRY(need_ids(txn, group, &ids, err));
    return list_infos(txn, by_order[listing->by_last_event][listing->is_descending],
                      meta_int(ids.group), listing, mem, out, err);
}

status logs_read(telemetry *t, const log_query *query, arena *mem, log_event_vec *out, error *err) {
    static const char *const by_scope[2][2] = {
        {SELECT_EVENTS "e.group_id = $1 AND e.id > $2 ORDER BY e.id LIMIT $5",
         SELECT_EVENTS "e.group_id = $1 AND e.id < $2 ORDER BY e.id DESC LIMIT $5"},
        {SELECT_EVENTS "stream_id = $1 AND e.id > $2 ORDER BY e.id LIMIT $5",
         SELECT_EVENTS "stream_id = $1 AND e.id < $2 ORDER BY e.id DESC LIMIT $5"},
    };
    telemetry_flush(t);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(t->meta, &txn, err));
    log_ids ids;
    TRY(need_ids(txn, query->name, &ids, err));
    const char *sql = by_scope[ids.stream != 0][query->is_backward];
    int64_t scope = ids.stream ? ids.stream : ids.group;
    int64_t beyond = query->beyond_id;
    size_t ceiling_bytes = mem->held_bytes + MIB;
    while (out->len < query->max_count && mem->held_bytes < ceiling_bytes) {
        size_t limit = MIN(query->max_count - out->len, (size_t)EVENTS_PER_READ);
        meta_rows rows;
        TRY(meta_query(txn, SQL(sql, scope, beyond, query->start_ms, query->end_ms, limit), mem,
                       &rows, err));
        VEC_EACH (row, &rows) {
            beyond = row_int(row, 0);
            VEC_PUSH_IN(mem, out,
                        (log_event){beyond, row_int(row, 1), row_text(row, 2), row_text(row, 3)});
        }
        if (rows.len < limit)
            break;
    }
    return OK;
}
