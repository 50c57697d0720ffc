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
    NULL,
};

status receipts_migrate(meta_store *meta, error *err) {
    return meta_migrate(meta, "stream_receipts", migrations, err);
}

static status find_mark(record_log *log, log_cursor at, const char *mark, bool *found, error *err) {
    log_extent extent = record_log_extent(log);
    if (at.position < extent.start)
        at = (log_cursor){.position = extent.start};
    log_query query = {
        .shard = LOG_ALL_SHARDS,
        .end = extent.end.position,
        .not_before_ms = INT64_MIN,
        .max_records = SEARCH_RECORDS,
        .max_bytes = MIB,
    };
    SCOPED(log_run_release) log_run run = {0};
    do {
        TRY(record_log_read(log, &at, &query, &run, err));
        VEC_EACH (record, &run.records)
            *found = *found || slice_is(record->key, mark);
    } while (run.records.len && !*found);
    return OK;
}

static status recall(put_receipt *receipt, record_log *log, const char *digest_text, error *err) {
    const stream *s = receipt->stream;
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(s->service->uses.meta,
                  SQL("SELECT digest, mark, log_position, log_hint FROM stream_receipts"
                      " WHERE stream_id = $1 AND put_key = $2 AND created_ms > $3",
                      s->identity.id, receipt->key, stream_now_ms(s) - RECEIPT_LIFE_MS),
                  &mem, &rows, err));
    if (!rows.len)
        return OK;
    if (!text_equal(row_text(rows.items, 0), digest_text))
        return fail(err, ST_CONFLICT,
                    "This Idempotency-Key was already used for other records. Choose a new key.");
    snprintf(receipt->mark, sizeof receipt->mark, "%s", row_text(rows.items, 1));
    log_cursor from = {(uint64_t)row_int(rows.items, 2), (uint64_t)row_int(rows.items, 3)};
    return find_mark(log, from, receipt->mark, &receipt->is_stored, err);
}

static status note(const put_receipt *receipt, log_cursor end, const char *digest_text,
                   error *err) {
    const stream *s = receipt->stream;
    const char *mark = receipt->mark;
    int64_t now_ms = stream_now_ms(s);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(s->service->uses.meta, &txn, err));
    TRY(meta_run(txn,
                 SQL("DELETE FROM stream_receipts"
                     " WHERE created_ms <= $1 OR (stream_id = $2 AND put_key = $3)",
                     now_ms - RECEIPT_LIFE_MS, s->identity.id, receipt->key),
                 err));
    TRY(meta_run(txn,
                 SQL("INSERT INTO stream_receipts VALUES ($1, $2, $3, $4, $5, $6, $7)",
                     s->identity.id, receipt->key, digest_text, mark, (int64_t)end.position,
                     (int64_t)end.hint, now_ms),
                 err));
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
        return fail(err, ST_THROTTLED,
                    "A request with this Idempotency-Key is still being stored. Try again.");
    out->stream = s;
    out->key = key;

    digest sum = digest_of(DIGEST_SHA256, contents);
    char digest_text[2 * SHA256_BYTES + 1];
    hex_write(digest_text, digest_view(&sum));
    record_log *log;
    TRY(stream_log(s, &log, err));
    TRY(recall(out, log, digest_text, err));
    return out->is_stored ? OK : note(out, record_log_extent(log).end, digest_text, err);
}

void receipt_release(put_receipt *receipt) {
    if (!receipt->key)
        return;
    LOCK_SCOPE(&receipt->stream->lock);
    map_remove(&receipt->stream->claimed_keys, slice_text(receipt->key));
    receipt->key = NULL;
}
