// The rows, and the sweeper. A blob's state only ever moves to the right:
//
//     uploading ─► kept ──────► discarded ─► no row
//          └─────► abandoned ───┘
//
// An abandoned upload may still land after its deletion, so it is deleted again a day later.
#include "store/object/backing_private.h"

enum { SWEEP_BATCH_ROWS = 500 };

#define SWEEP_INTERVAL_MS (5 * SECOND_MS)
#define SWEEP_RETRY_MS (5 * MINUTE_MS) // Until then, other nodes leave a sweeper's batch alone.
#define SECOND_DELETION_MS DAY_MS

static int64_t time_in(const backing_store *b, int64_t delay_ms) {
    return clock_now_ms(&b->rt->clock) + delay_ms;
}

status backing_register(backing_store *b, meta_txn *txn, const char *path, error *err) {
    return meta_run(txn,
                    SQL("INSERT INTO blobs (path, state, due_ms) VALUES ($1, 'uploading', $2)",
                        path, time_in(b, BACKING_GRACE_MS)),
                    err);
}

status backing_keep(backing_store *b, meta_txn *txn, const char *path, error *err) {
    int64_t changed;
    TRY(meta_change(txn,
                    SQL("UPDATE blobs SET state = 'kept', due_ms = NULL"
                        " WHERE path = $1 AND state = 'uploading'",
                        path),
                    &changed, err));
    if (changed == 0)
        return fail_as(err, ST_UNAVAILABLE, "Swept",
                       "the upload to %s took so long that it was given up; try again",
                       b->location);
    return OK;
}

status backing_discard(backing_store *b, meta_txn *txn, const char *path, error *err) {
    return meta_run(txn,
                    SQL("UPDATE blobs SET state = 'discarded', due_ms = $2"
                        " WHERE path = $1 AND state = 'kept'",
                        path, time_in(b, BACKING_GRACE_MS)),
                    err);
}

static status change_row(backing_store *b, meta_statement statement, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(b->meta, &txn, err));
    TRY(meta_run(txn, statement, err));
    return meta_commit(txn, err);
}

// The row is missing if the writer was frozen for longer than both deletions took. A discarded one
// is left alone: it is due anyway, and may have readers.
void backing_abandon(backing_store *b, const char *path) {
    error err;
    if (failed(change_row(b,
                          SQL("INSERT INTO blobs (path, state, due_ms) VALUES ($1, 'abandoned', $2)"
                              " ON CONFLICT (path) DO UPDATE SET state = 'abandoned', due_ms = $2"
                              " WHERE blobs.state IN ('uploading', 'abandoned')",
                              path, time_in(b, 0)),
                          &err)))
        LOG_DEBUG(&b->rt->log, "an abandoned upload stays until it is due: %s", err.text);
}

void backing_renew(backing_store *b, const char *path, int64_t *renewed_ms) {
    int64_t now_ms = time_in(b, 0);
    error err;
    if (now_ms - *renewed_ms > BACKING_GRACE_MS / 4 &&
        succeeded(change_row(b,
                             SQL("UPDATE blobs SET due_ms = $2"
                                 " WHERE path = $1 AND state IN ('uploading', 'discarded')",
                                 path, now_ms + BACKING_GRACE_MS),
                             &err)))
        *renewed_ms = now_ms;
}

status backing_forget_all(backing_store *b, error *err) {
    return meta_write(b->meta, SQL("TRUNCATE blobs"), NULL, err);
}

static status abandon_strays_in(backing_store *b, const char *folder, error *err) {
    for (SCOPED(buffer_release) buffer after = {0};;) {
        SCOPED(arena_release) arena mem = {0};
        object_page page;
        TRY(backing_list(b, folder, after.len ? buffer_text(&after) : NULL, &mem, &page, err));
        VEC_EACH (blob, &page.objects) {
            meta_rows rows;
            TRY(meta_read(b->meta, SQL("SELECT 1 FROM blobs WHERE path = $1", blob->key), &mem,
                          &rows, err));
            if (rows.len == 0)
                backing_abandon(b, blob->key);
        }
        if (!page.next)
            return OK;
        after.len = 0;
        buffer_append_text(&after, page.next);
    }
}

status backing_abandon_strays(backing_store *b, error *err) {
    static const char *const folders[] = BLOB_FOLDERS;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        TRY(abandon_strays_in(b, folders[i], err));
    return OK;
}

// Sweeping

typedef struct {
    meta_rows rows; // Path and state.
    int64_t due_ms; // What the rows hold for as long as nobody else has changed them.
} sweep_batch;

// The outer test of due_ms is the one that is repeated once a row is locked. A kept row has none.
static status take_due(backing_store *b, arena *mem, sweep_batch *out, error *err) {
    int64_t now_ms = time_in(b, 0);
    out->due_ms = now_ms + SWEEP_RETRY_MS;
    TRY(meta_read(b->meta, SQL("SELECT 1 FROM blobs WHERE due_ms <= $1 LIMIT 1", now_ms), mem,
                  &out->rows, err));
    if (out->rows.len == 0)
        return OK;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(b->meta, &txn, err));
    TRY(meta_query(txn,
                   SQL("UPDATE blobs SET due_ms = $2,"
                       " state = CASE state WHEN 'uploading' THEN 'abandoned' ELSE state END"
                       " WHERE due_ms <= $1 AND path IN"
                       " (SELECT path FROM blobs WHERE due_ms <= $1 ORDER BY due_ms LIMIT $3)"
                       " RETURNING path, state",
                       now_ms, out->due_ms, SWEEP_BATCH_ROWS),
                   mem, &out->rows, err));
    return meta_commit(txn, err);
}

static status delete_bytes(backing_store *b, const sweep_batch *batch, arena *mem, error *err) {
    text_vec paths = {0};
    VEC_EACH (row, &batch->rows)
        VEC_PUSH_IN(mem, &paths, row_text(row, 0));
    TRY(backing_delete(b, &paths, err));
    VEC_EACH (row, &batch->rows) {
        if (text_equal(row_text(row, 1), "abandoned") &&
            failed(backing_abort_uploads(b, row_text(row, 0), err))) {
            LOG_WARNING(&b->rt->log, "parts of abandoned uploads may stay: %s", err->text);
            break;
        }
    }
    return OK;
}

static status note_deleted(backing_store *b, const sweep_batch *batch, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(b->meta, &txn, err));
    VEC_EACH (row, &batch->rows) {
        const char *path = row_text(row, 0);
        if (text_equal(row_text(row, 1), "abandoned"))
            TRY(meta_run(txn,
                         SQL("UPDATE blobs SET state = 'discarded', due_ms = $3"
                             " WHERE path = $1 AND due_ms = $2",
                             path, batch->due_ms, time_in(b, SECOND_DELETION_MS)),
                         err));
        else
            TRY(meta_run(
                txn, SQL("DELETE FROM blobs WHERE path = $1 AND due_ms = $2", path, batch->due_ms),
                err));
    }
    return meta_commit(txn, err);
}

static status sweep_once(backing_store *b, bool *has_more, error *err) {
    SCOPED(arena_release) arena mem = {0};
    sweep_batch batch;
    TRY(take_due(b, &mem, &batch, err));
    if (batch.rows.len == 0)
        return OK;
    TRY(delete_bytes(b, &batch, &mem, err));
    TRY(note_deleted(b, &batch, err));
    *has_more = batch.rows.len == SWEEP_BATCH_ROWS;
    return OK;
}

static int64_t sweep(void *store) {
    backing_store *b = store;
    bool has_more = false;
    error err;
    if (failed(sweep_once(b, &has_more, &err)))
        LOG_WARNING(&b->rt->log, "unwanted blobs take up space for now: %s", err.text);
    return has_more ? 0 : SWEEP_INTERVAL_MS;
}

void backing_start_sweeping(backing_store *b) {
    b->sweeper = ticker_open("store-sweep", sweep, b);
}
