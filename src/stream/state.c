// A stream's settings and shards: how they change, and how each node's copy follows.
//
// Every change raises the stream's revision and fences its log with it, in one transaction. So the
// log alone tells a node that its copy is old, and refuses the puts that were routed by it.
#include "stream/internal.h"

void stream_state_release(stream_state *state) {
    vec_release(&state->shards);
}

status stream_state_load(meta_txn *txn, const stream_identity *of, stream_state *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT revision, is_on_demand, places_records, retention_hours,"
                       " max_record_kib, warm_mibps, shard_metrics FROM streams WHERE id = $1",
                       of->id),
                   &mem, &rows, err));
    out->exists = rows.len > 0;
    if (!out->exists)
        return OK;
    const meta_row *row = rows.items;
    out->revision = row_int(row, 0);
    out->settings = (stream_settings){
        .is_on_demand = row_int(row, 1),
        .places_records = row_int(row, 2),
        .retention_hours = row_int(row, 3),
        .max_record_kib = row_int(row, 4),
        .warm_mibps = row_int(row, 5),
        .shard_metrics = (uint32_t)row_int(row, 6),
    };
    return shards_load(txn, of, &out->shards, err);
}

void stream_adopt(stream *s, stream_state *state) {
    if (!state->exists) {
        stream_forget(s);
        return;
    }
    LOCK_SCOPE(&s->lock);
    s->revision = state->revision;
    s->settings = state->settings;
    stream_adopt_shards(s, &state->shards);
}

static status reload(stream *s, meta_txn *txn, error *err) {
    SCOPED(stream_state_release) stream_state stored = {0};
    TRY(stream_state_load(txn, &s->identity, &stored, err));
    stream_adopt(s, &stored);
    return stream_check_alive(s, err);
}

static status store_change(stream *s, stream_editor edit, void *request, error *err) {
    const stream_dependencies *uses = &s->service->uses;
    int64_t id = s->identity.id;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(uses->meta, &txn, err));
    TRY(reload(s, txn, err));
    TRY(meta_run(txn, SQL("UPDATE streams SET revision = revision + 1 WHERE id = $1", id), err));
    TRY(record_log_fence(uses->logs, txn, id, s->revision + 1, err));
    if (edit)
        TRY(edit(s, txn, request, err));

    SCOPED(stream_state_release) stream_state changed = {0};
    TRY(stream_state_load(txn, &s->identity, &changed, err));
    status committed = meta_commit(txn, err);
    if (committed.code == ST_UNKNOWN_OUTCOME)
        s->is_in_doubt = true;
    TRY(committed);
    stream_adopt(s, &changed);
    s->is_in_doubt = false;
    return OK;
}

static void pause_puts(stream *s) {
    LOCK_SCOPE(&s->lock);
    s->is_paused = true;
    while (s->puts_in_flight > 0)
        condition_wait(&s->puts_changed, &s->lock);
}

static void resume_puts(stream *s) {
    LOCK_SCOPE(&s->lock);
    s->is_paused = false;
    condition_broadcast(&s->puts_changed);
}

status stream_change(stream *s, stream_editor edit, void *request, error *err) {
    LOCK_SCOPE(&s->control);
    TRY(stream_check_alive(s, err));
    pause_puts(s);
    status result = store_change(s, edit, request, err);
    resume_puts(s);
    stream_wake_watchers(s);
    return result;
}

static status read_newer(stream *s, int64_t fence, error *err) {
    LOCK_SCOPE(&s->control);
    if (s->revision >= fence)
        return OK;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(s->service->uses.meta, &txn, err));
    TRY(reload(s, txn, err));
    if (s->revision < fence)
        return fail(err, ST_CORRUPT, "The metadata has lost the record log of stream %s.",
                    s->identity.name);
    return OK;
}

// What the metadata shows after a commit with no answer might not survive a crash. An empty change
// makes it final.
status stream_catch_up(stream *s, error *err) {
    if (UNLIKELY(s->is_in_doubt))
        TRY(stream_change(s, NULL, NULL, err));
    if (!log_store_is_shared(s->service->uses.logs))
        return OK;
    record_log *log;
    TRY(stream_log(s, &log, err));
    int64_t fence = record_log_extent(log).fence;
    return s->revision < fence ? read_newer(s, fence, err) : OK;
}

// A log that is not open yet is fresh when it is.
status stream_refresh(stream *s, error *err) {
    record_log *log = s->log;
    if (log)
        TRY(record_log_refresh(log, NULL, err));
    return stream_catch_up(s, err);
}
