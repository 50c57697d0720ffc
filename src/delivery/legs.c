#include "delivery/legs.h"

#include "store/meta/peers.h"

static const char *const migrations[] = {
    "CREATE TABLE channel_legs ("
    "  channel_id TEXT NOT NULL REFERENCES channels (id) ON DELETE CASCADE, relay TEXT NOT NULL,"
    "  number BIGINT NOT NULL, from_place TEXT NOT NULL, until_place TEXT, node TEXT, tally TEXT,"
    "  PRIMARY KEY (relay, number));",
    NULL,
};

static const struct {
    const char *name;
    size_t offset;
} counters[] = {
    {"read-bytes", offsetof(round_tally, read_bytes)},
    {"good-rows", offsetof(round_tally, good_rows)},
    {"bad-rows", offsetof(round_tally, bad_rows)},
    {"table-bytes", offsetof(round_tally, table_bytes)},
    {"published-bytes", offsetof(round_tally, published_bytes)},
    {"published-objects", offsetof(round_tally, published_objects)},
    {"published-dead-letters", offsetof(round_tally, published_dead_letters)},
};

static uint64_t *counter_in(const round_tally *tally, size_t index) {
    return (uint64_t *)((char *)tally + counters[index].offset);
}

static const char *tally_encode(const round_tally *tally, arena *mem) {
    json_t *stored = doc_keep(mem, json_object());
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        doc_set_int(stored, counters[i].name, (int64_t)*counter_in(tally, i));
    doc_set(stored, "unknown-keys", json_incref(tally->unknown_keys));
    return doc_dump(mem, stored);
}

static status tally_add(round_tally *total, const char *text, arena *mem, error *err) {
    json_t *stored;
    TRY(doc_parse(slice_text(text), mem, &stored, err));
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        *counter_in(total, i) += (uint64_t)doc_int(stored, counters[i].name, 0);
    total->other_legs++;
    json_t *keys = total->unknown_keys = total->unknown_keys ?: doc_keep(mem, json_object());
    const char *path;
    json_t *count;
    json_object_foreach (doc_get(stored, "unknown-keys"), path, count)
        doc_set_int(keys, path, doc_int(keys, path, 0) + json_integer_value(count));
    return OK;
}

status legs_migrate(meta_store *meta, error *err) {
    return meta_migrate(meta, "channel_legs", migrations, err);
}

status legs_offer(const delivery_dependencies *uses, const leg *legs, size_t count, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(uses->meta, &txn, err));
    TRY(meta_run(txn, SQL("DELETE FROM channel_legs WHERE channel_id = $1", legs->channel_id),
                 err));
    for (const leg *each = legs; each < legs + count; each++) {
        const char *until = each->until ? doc_dump(&mem, each->until) : NULL;
        const char *node = each == legs ? peers_self(uses->peers) : NULL;
        TRY(meta_run(txn,
                     SQL("INSERT INTO channel_legs VALUES ($1, $2, $3, $4, $5, $6, NULL)",
                         each->channel_id, each->relay, each->number, doc_dump(&mem, each->from),
                         until, node),
                     err));
    }
    TRY(peers_tell_on_commit(uses->peers, txn, LEGS_TOPIC, "", err));
    return meta_commit(txn, err);
}

static status parse_place(const char *text, arena *mem, const json_t **out, error *err) {
    json_t *place = NULL;
    if (text)
        TRY(doc_parse(slice_text(text), mem, &place, err));
    *out = place;
    return OK;
}

status leg_claim(const delivery_dependencies *uses, arena *mem, leg *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(uses->meta, &txn, err));
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("UPDATE channel_legs SET node = $1 WHERE (relay, number) IN ("
                       " SELECT relay, number FROM channel_legs WHERE node IS NULL AND relay NOT IN"
                       " (SELECT relay FROM channel_legs WHERE node = $1) ORDER BY number LIMIT 1)"
                       " RETURNING channel_id, relay, number, from_place, until_place",
                       peers_self(uses->peers)),
                   mem, &rows, err));
    if (!rows.len)
        return fail(err, ST_NOT_FOUND, "no leg is on offer");
    *out = (leg){row_text(rows.items, 0), row_text(rows.items, 1), row_int(rows.items, 2)};
    TRY(parse_place(row_text(rows.items, 3), mem, &out->from, err));
    TRY(parse_place(row_text(rows.items, 4), mem, &out->until, err));
    return meta_commit(txn, err);
}

status leg_count_ahead(meta_store *meta, const leg *own, int64_t *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(meta,
                  SQL("SELECT number FROM channel_legs WHERE relay = $1 AND number <= $2"
                      " AND tally IS NULL ORDER BY number DESC",
                      own->relay, own->number),
                  &mem, &rows, err));
    if (!rows.len || row_int(rows.items, 0) != own->number)
        return fail(err, ST_CANCELLED, "the leg has been withdrawn");
    *out = (int64_t)rows.len - 1;
    return OK;
}

status leg_finish(meta_store *meta, const leg *own, const round_tally *tally, error *err) {
    SCOPED(arena_release) arena mem = {0};
    return meta_write(meta,
                      SQL("UPDATE channel_legs SET tally = $3 WHERE relay = $1 AND number = $2",
                          own->relay, own->number, tally_encode(tally, &mem)),
                      NULL, err);
}

status legs_withdraw_from(meta_store *meta, const leg *own, int64_t number, error *err) {
    return meta_write(
        meta, SQL("DELETE FROM channel_legs WHERE relay = $1 AND number >= $2", own->relay, number),
        NULL, err);
}

status legs_withdraw_unclaimed(meta_store *meta, const leg *own, error *err) {
    return meta_write(meta,
                      SQL("DELETE FROM channel_legs WHERE relay = $1 AND node IS NULL", own->relay),
                      NULL, err);
}

status legs_count_running(meta_store *meta, const leg *own, int64_t *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(meta, &txn, err));
    return meta_query_int(
        txn,
        SQL("SELECT count(*) FROM channel_legs WHERE relay = $1 AND tally IS NULL", own->relay),
        out, err);
}

status legs_collect(meta_store *meta, const leg *own, arena *mem, round_tally *total, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(meta, &txn, err));
    meta_rows rows;
    TRY(meta_query(
        txn, SQL("DELETE FROM channel_legs WHERE relay = $1 RETURNING number, tally", own->relay),
        mem, &rows, err));
    VEC_EACH (row, &rows) {
        if (row_int(row, 0) != own->number && !row_is_null(row, 1))
            TRY(tally_add(total, row_text(row, 1), mem, err));
    }
    return meta_commit(txn, err);
}
