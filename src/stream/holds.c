#include "stream/holds.h"

#include "base/memory.h"
#include "stream/internal.h"

// Reads the mode in the transaction, so that it cannot race with a switch or a deletion.
status stream_attach(stream *s, meta_txn *txn, const char *channel_arn, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_query(txn, SQL("SELECT is_on_demand FROM streams WHERE id = $1", s->identity.id), &mem,
                   &rows, err));
    if (rows.len == 0)
        return stream_not_found(s->service, s->identity.name, err);
    if (!row_int(rows.items, 0))
        return fail_as(err, ST_INVALID, "Validation",
                       "Request is invalid. Stream %s under account %s is in Provisioned mode. "
                       "Please enable On-demand mode to use this feature.",
                       s->identity.name, stream_account(s));
    return meta_run(txn,
                    SQL("INSERT INTO stream_holds (channel_arn, stream_id) VALUES ($1, $2)",
                        channel_arn, s->identity.id),
                    err);
}

status stream_detach(meta_txn *txn, const char *channel_arn, error *err) {
    return meta_run(txn, SQL("DELETE FROM stream_holds WHERE channel_arn = $1", channel_arn), err);
}

status holds_count(meta_txn *txn, int64_t stream_id, int64_t *out, error *err) {
    return meta_query_int(
        txn, SQL("SELECT count(*) FROM stream_holds WHERE stream_id = $1", stream_id), out, err);
}

status stream_count_holds(stream *s, int64_t *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(s->service->uses.meta, &txn, err));
    return holds_count(txn, s->identity.id, out, err);
}

static status store_released(stream *s, const char *channel_arn, uint64_t position, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(s->service->uses.meta, &txn, err));
    TRY(meta_run(txn,
                 SQL("UPDATE stream_holds SET released_position = $2 WHERE channel_arn = $1",
                     channel_arn, position),
                 err));
    return meta_commit(txn, err);
}

// Where retention can only run in this process, its memory will do.
status stream_note_released(stream *s, const char *channel_arn, uint64_t position, error *err) {
    if (peers_are_possible(s->service->uses.peers))
        return store_released(s, channel_arn, position, err);
    uint64_t *noted = NEW(uint64_t);
    *noted = position;
    LOCK_SCOPE(&s->lock);
    memory_free(map_put(&s->released, slice_text(channel_arn), noted));
    return OK;
}

status stream_held_from(stream *s, uint64_t *position, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows holds;
    TRY(meta_read(
        s->service->uses.meta,
        SQL("SELECT channel_arn, released_position FROM stream_holds WHERE stream_id = $1",
            s->identity.id),
        &mem, &holds, err));
    *position = LOG_NO_END;
    LOCK_SCOPE(&s->lock);
    VEC_EACH (hold, &holds) {
        const uint64_t *released = map_get(&s->released, slice_text(row_text(hold, 0)));
        *position = MIN(*position, released ? *released : (uint64_t)row_int(hold, 1));
    }
    return OK;
}
