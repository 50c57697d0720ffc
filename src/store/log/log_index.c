#include "store/log/log_index.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const migrations[] = {
    "CREATE TABLE record_logs ("
    "  id BIGINT PRIMARY KEY,"
    "  start_position BIGINT NOT NULL,"
    "  end_position BIGINT NOT NULL,"
    "  fence BIGINT NOT NULL DEFAULT 0,"
    "  merged_position BIGINT NOT NULL DEFAULT 0,"
    "  small_chunks BIGINT NOT NULL DEFAULT 0);"
    "CREATE TABLE record_chunks ("
    "  log_id BIGINT NOT NULL,"
    "  previous_end BIGINT NOT NULL,"
    "  first_position BIGINT NOT NULL,"
    "  end_position BIGINT NOT NULL,"
    "  arrival_ms BIGINT NOT NULL,"
    "  shard_mask BIGINT NOT NULL,"
    "  record_count BIGINT NOT NULL,"
    "  salt BIGINT NOT NULL,"
    "  object TEXT NOT NULL,"
    "  object_offset BIGINT NOT NULL,"
    "  size_bytes BIGINT NOT NULL,"
    "  PRIMARY KEY (log_id, end_position));"
    "CREATE INDEX record_chunks_by_object ON record_chunks (object);",
    NULL,
};

// Lists travel as one parameter, so that a window takes the same statements however many logs it
// has.
#define LOGS_BY_ID                                                                                 \
    "SELECT id, start_position, end_position, fence, small_chunks FROM record_logs"                \
    " WHERE id = ANY (string_to_array($1, ' ')::BIGINT[]) ORDER BY id"

status log_index_migrate(meta_store *meta, error *err) {
    return meta_migrate(meta, "record_logs", migrations, err);
}

status log_index_forget_all(meta_store *meta, error *err) {
    return meta_write(meta, SQL("TRUNCATE record_logs, record_chunks"), NULL, err);
}

status log_object_register(meta_store *meta, backing_store *backing, log_object_path *out,
                           error *err) {
    *out = log_object_new_path();
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(meta, &txn, err));
    TRY(backing_register(backing, txn, out->text, err));
    status result = meta_commit(txn, err);
    return result.code == ST_UNKNOWN_OUTCOME ? (status){ST_UNAVAILABLE} : result;
}

status log_index_add_log(meta_txn *txn, int64_t id, uint64_t start, uint64_t end, error *err) {
    return meta_run(txn, SQL("INSERT INTO record_logs VALUES ($1, $2, $3)", id, start, end), err);
}

static const char *list_ids(const log_rows *logs, arena *mem) {
    SCOPED(buffer_release) buffer text = {0};
    VEC_EACH (log, logs)
        buffer_format(&text, "%s%" PRId64, text.len ? " " : "", log->id);
    return arena_text(mem, buffer_view(&text));
}

static void fill_logs(const meta_rows *rows, log_rows *logs) {
    size_t next = 0;
    VEC_EACH (log, logs) {
        if (next == rows->len || row_int(&rows->items[next], 0) != log->id) {
            log->extent = (log_extent){.fence = LOG_ERASED};
            continue;
        }
        const meta_row *row = &rows->items[next++];
        log->extent = (log_extent){
            .start = (uint64_t)row_int(row, 1),
            .end = {.position = (uint64_t)row_int(row, 2)},
            .fence = row_int(row, 3),
        };
        log->small_chunks = row_int(row, 4);
    }
}

status log_index_read_logs(meta_store *meta, log_rows *logs, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(meta, SQL(LOGS_BY_ID, list_ids(logs, &mem)), &mem, &rows, err));
    fill_logs(&rows, logs);
    return OK;
}

status log_index_lock_logs(meta_txn *txn, log_rows *logs, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_query(txn, SQL(LOGS_BY_ID " FOR UPDATE", list_ids(logs, &mem)), &mem, &rows, err));
    fill_logs(&rows, logs);
    return OK;
}

status log_index_store_ends(meta_txn *txn, const log_rows *logs, error *err) {
    SCOPED(buffer_release) buffer list = {0};
    VEC_EACH (log, logs)
        buffer_format(&list, "%s(%" PRId64 ",0,%" PRIu64 ",0,0,%" PRId64 ")", list.len ? " " : "",
                      log->id, log->extent.end.position, log->small_chunks);
    return meta_run(txn,
                    SQL("UPDATE record_logs SET end_position = given.end_position,"
                        " small_chunks = given.small_chunks"
                        " FROM unnest(string_to_array($1, ' ')::record_logs[]) AS given"
                        " WHERE record_logs.id = given.id",
                        buffer_text(&list)),
                    err);
}

status log_index_add_chunks(meta_txn *txn, const log_chunks *chunks, error *err) {
    SCOPED(buffer_release) buffer list = {0};
    VEC_EACH (c, chunks) {
        buffer_format(&list, "%s(%" PRId64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRId64,
                      list.len ? " " : "", c->log_id, c->previous_end, c->first_position, c->end,
                      c->arrival_ms);
        buffer_format(&list, ",%" PRId64 ",%" PRIu32 ",%" PRId64 ",%s,%" PRIu64 ",%zu)",
                      (int64_t)c->shard_mask, c->count, (int64_t)c->salt, c->object.text, c->offset,
                      c->size_bytes);
    }
    return meta_run(txn,
                    SQL("INSERT INTO record_chunks"
                        " SELECT * FROM unnest(string_to_array($1, ' ')::record_chunks[])",
                        buffer_text(&list)),
                    err);
}

static log_chunk chunk_of_row(int64_t log_id, const meta_row *row) {
    log_chunk chunk = {
        .log_id = log_id,
        .previous_end = (uint64_t)row_int(row, 0),
        .first_position = (uint64_t)row_int(row, 1),
        .end = (uint64_t)row_int(row, 2),
        .arrival_ms = row_int(row, 3),
        .shard_mask = (uint64_t)row_int(row, 4),
        .count = (uint32_t)row_int(row, 5),
        .salt = (uint64_t)row_int(row, 6),
        .offset = (uint64_t)row_int(row, 8),
        .size_bytes = (size_t)row_int(row, 9),
    };
    snprintf(chunk.object.text, sizeof chunk.object.text, "%s", row_text(row, 7));
    return chunk;
}

status log_index_read_chunks(meta_store *meta, int64_t log_id, uint64_t after, size_t limit,
                             log_chunks *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(meta,
                  SQL("SELECT previous_end, first_position, end_position, arrival_ms, shard_mask,"
                      " record_count, salt, object, object_offset, size_bytes FROM record_chunks"
                      " WHERE log_id = $1 AND end_position > $2 ORDER BY end_position LIMIT $3",
                      log_id, after, limit),
                  &mem, &rows, err));
    out->len = 0;
    VEC_EACH (row, &rows)
        VEC_PUSH(out, chunk_of_row(log_id, row));
    return OK;
}

status log_index_divide(meta_store *meta, int64_t log_id, uint64_t from, size_t step_bytes,
                        size_t max_count, log_positions *out, error *err) {
    enum { MAX_CHUNKS = 8192 };
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(
        meta,
        SQL("WITH next AS (SELECT end_position, size_bytes FROM record_chunks"
            "  WHERE log_id = $1 AND end_position > $2 ORDER BY end_position LIMIT $3),"
            " summed AS (SELECT end_position,"
            "  (sum(size_bytes) OVER (ORDER BY end_position))::BIGINT / $4 AS steps FROM next)"
            " SELECT min(end_position) FROM summed WHERE steps BETWEEN 1 AND $5"
            " GROUP BY steps ORDER BY steps",
            log_id, from, MAX_CHUNKS, step_bytes, max_count),
        &mem, &rows, err));
    VEC_EACH (row, &rows)
        VEC_PUSH(out, (uint64_t)row_int(row, 0));
    return OK;
}

static status discard_unused(meta_txn *txn, backing_store *backing, const char *objects,
                             error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows unused;
    TRY(meta_query(txn,
                   SQL("SELECT DISTINCT path FROM unnest(string_to_array($1, ' ')) AS path"
                       " WHERE NOT EXISTS (SELECT 1 FROM record_chunks WHERE object = path)",
                       objects),
                   &mem, &unused, err));
    VEC_EACH (row, &unused)
        TRY(backing_discard(backing, txn, row_text(row, 0), err));
    return OK;
}

status log_index_remove_chunks(meta_txn *txn, backing_store *backing, int64_t log_id,
                               log_span *span, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("WITH removed AS (DELETE FROM record_chunks WHERE log_id = $1"
                       " AND end_position > $2 AND end_position <= $3 RETURNING *)"
                       " SELECT min(previous_end), max(end_position), string_agg(object, ' ')"
                       " FROM removed",
                       log_id, span->after, span->end),
                   &mem, &rows, err));
    *span = (log_span){(uint64_t)row_int(rows.items, 0), (uint64_t)row_int(rows.items, 1)};
    return discard_unused(txn, backing, row_text(rows.items, 2), err);
}
