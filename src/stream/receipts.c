#include "stream/receipts.h"

#include "base/digest.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "base/random.h"
#include "stream/internal.h"

#include <stdio.h>

enum { SEARCH_RECORDS = 1000 };

static const char *const migrations[] = {
    "CREATE TABLE stream_receipts ("
    "  stream_id BIGINT NOT NULL REFERENCES streams (id) ON DELETE CASCADE,"
    "  put_key TEXT NOT NULL, digest TEXT NOT NULL, mark TEXT NOT NULL,"
    "  log_position BIGINT NOT NULL, log_hint BIGINT NOT NULL, created_ms BIGINT NOT NULL,"
    "  PRIMARY KEY (stream_id, put_key));"
    "CREATE INDEX stream_receipts_by_age ON stream_receipts (created_ms);",
    "ALTER TABLE stream_receipts ADD COLUMN token BIGINT NOT NULL DEFAULT 0;",
    NULL,
};

status receipts_migrate(meta_store *meta, error *err) {
    return meta_migrate(meta, "stream_receipts", migrations, err);
}

status receipts_expire(meta_store *meta, int64_t now_ms, error *err) {
    return meta_write(
        meta, SQL("DELETE FROM stream_receipts WHERE created_ms <= $1", now_ms - RECEIPT_LIFE_MS),
        NULL, err);
}

static status still_storing(error *err) {
    return fail(err, ST_THROTTLED,
                "A request with this Idempotency-Key is still being stored. Try again.");
}

// Leaves the cursor where the search may go on.
static status find_mark(record_log *log, log_cursor *at, const char *mark, bool *found,
                        error *err) {
    TRY(record_log_refresh(log, NULL, err));
    log_extent extent = record_log_extent(log);
    if (at->position < extent.start)
        *at = (log_cursor){.position = extent.start};
    log_query query = {
        .shard = LOG_ALL_SHARDS,
        .end = extent.end.position,
        .not_before_ms = INT64_MIN,
        .max_records = SEARCH_RECORDS,
        .max_bytes = MIB,
    };
    SCOPED(log_run_release) log_run run = {0};
    do {
        TRY(record_log_read(log, at, &query, &run, err));
        VEC_EACH (record, &run.records)
            *found = *found || slice_is(record->key, mark);
    } while (run.records.len && !*found);
    return OK;
}

static status take_over(stream *s, meta_txn *txn, void *request, error *err) {
    put_receipt *receipt = request;
    receipt->revision = s->revision + 1;
    return meta_run(
        txn,
        SQL("UPDATE stream_receipts SET token = $3 WHERE stream_id = $1 AND put_key = $2",
            s->identity.id, receipt->key, receipt->token),
        err);
}

static status read_note(const put_receipt *receipt, arena *mem, meta_row *out, error *err) {
    const stream *s = receipt->stream;
    meta_rows rows;
    TRY(meta_read(s->service->uses.meta,
                  SQL("SELECT digest, mark, log_position, log_hint, token FROM stream_receipts"
                      " WHERE stream_id = $1 AND put_key = $2",
                      s->identity.id, receipt->key),
                  mem, &rows, err));
    if (rows.len == 0)
        return still_storing(err); // It has just expired, so the next try makes a new one.
    *out = rows.items[0];
    return OK;
}

static status recall(put_receipt *receipt, record_log *log, const char *digest_text, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_row row;
    TRY(read_note(receipt, &mem, &row, err));
    if (!text_equal(row_text(&row, 0), digest_text))
        return fail(err, ST_CONFLICT,
                    "This Idempotency-Key was already used for other records. Choose a new key.");
    snprintf(receipt->mark, sizeof receipt->mark, "%s", row_text(&row, 1));
    log_cursor at = {(uint64_t)row_int(&row, 2), (uint64_t)row_int(&row, 3)};
    TRY(find_mark(log, &at, receipt->mark, &receipt->is_stored, err));
    if (receipt->is_stored)
        return OK;
    TRY(stream_change(receipt->stream, take_over, receipt, err));
    return find_mark(log, &at, receipt->mark, &receipt->is_stored, err);
}

// Unless the key has a note that has not expired.
static status note(const put_receipt *receipt, log_cursor end, const char *digest_text,
                   int64_t *noted, error *err) {
    const stream *s = receipt->stream;
    const char *mark = receipt->mark;
    int64_t now_ms = stream_now_ms(s);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(s->service->uses.meta, &txn, err));
    status result =
        meta_change(txn,
                    SQL("INSERT INTO stream_receipts VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"
                        " ON CONFLICT (stream_id, put_key) DO UPDATE SET digest = $3, mark = $4,"
                        " log_position = $5, log_hint = $6, created_ms = $7, token = $8"
                        " WHERE stream_receipts.created_ms <= $9",
                        s->identity.id, receipt->key, digest_text, mark, end.position, end.hint,
                        now_ms, receipt->token, now_ms - RECEIPT_LIFE_MS),
                    noted, err);
    if (result.code == ST_IN_USE)
        return stream_not_found(s->service, s->identity.name, err);
    TRY(result);
    return meta_commit(txn, err);
}

static bool take_claim(stream *s, const char *key) {
    LOCK_SCOPE(&s->lock);
    return set_add(&s->claimed_keys, slice_text(key));
}

status receipt_claim(stream *s, const char *key, slice contents, put_receipt *out, error *err) {
    *out = (put_receipt){0};
    random_text(out->mark, RECEIPT_MARK_LENGTH, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (!key)
        return OK;
    if (!take_claim(s, key))
        return still_storing(err);
    out->stream = s;
    out->key = key;
    out->token = (int64_t)random_u64();
    out->revision = s->revision;

    digest sum = digest_of(DIGEST_SHA256, contents);
    char digest_text[2 * SHA256_BYTES + 1];
    hex_write(digest_text, digest_view(&sum));
    record_log *log;
    TRY(stream_log(s, &log, err));
    int64_t noted = 0;
    TRY(note(out, record_log_extent(log).end, digest_text, &noted, err));
    return noted ? OK : recall(out, log, digest_text, err);
}

// A takeover after this look sets a fence beyond the revision from before it.
status receipt_confirm(put_receipt *receipt, stream *current, error *err) {
    if (current != receipt->stream)
        return stream_not_found(current->service, current->identity.name, err);
    receipt->revision = current->revision;
    SCOPED(arena_release) arena mem = {0};
    meta_row row;
    TRY(read_note(receipt, &mem, &row, err));
    return row_int(&row, 4) == receipt->token ? OK : still_storing(err);
}

void receipt_release(put_receipt *receipt) {
    if (!receipt->key)
        return;
    LOCK_SCOPE(&receipt->stream->lock);
    map_remove(&receipt->stream->claimed_keys, slice_text(receipt->key));
    receipt->key = NULL;
}
