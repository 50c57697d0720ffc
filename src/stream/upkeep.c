// What streams do by themselves, once a minute: retention, and splitting hot shards. A stream with
// nothing to do costs no call to the metadata.
#include "stream/internal.h"
#include "stream/receipts.h"

#include <stdlib.h>

enum { STREAMS_PER_PAGE = 256 };

#define UPKEEP_PERIOD_MS MINUTE_MS
#define RETENTION_LEASE "retention"

// A new channel chooses its start a moment before its hold exists, and perhaps by another clock.
#define TRIM_DELAY_MS MINUTE_MS

typedef struct {
    int64_t horizon_ms;
    uint64_t held_from;
} expiry;

static bool has_expired_shards(stream *s, const expiry *limit) {
    LOCK_SCOPE(&s->lock);
    VEC_EACH (live, &s->shards) {
        const shard *candidate = &live->shard;
        if (candidate->is_closed && candidate->closed_ms < limit->horizon_ms &&
            candidate->end <= limit->held_from)
            return true;
    }
    return false;
}

static status forget_expired_shards(stream *s, meta_txn *txn, void *request, error *err) {
    const expiry *limit = request;
    return meta_run(txn,
                    SQL("DELETE FROM stream_shards"
                        " WHERE stream_id = $1 AND closed_ms < $2 AND end_position <= $3",
                        s->identity.id, limit->horizon_ms,
                        MIN(limit->held_from, (uint64_t)INT64_MAX)),
                    err);
}

static expiry expiry_if_unheld(stream *s) {
    LOCK_SCOPE(&s->lock);
    return (expiry){stream_horizon_ms(s), LOG_NO_END};
}

static uint64_t trim_position(const expiry *limit) {
    return MIN(log_position_at(limit->horizon_ms - TRIM_DELAY_MS), limit->held_from);
}

// The horizon comes first: a channel that attaches after the holds are read starts beyond it.
static status trim(stream *s, record_log *log, expiry *limit, error *err) {
    LOCK_SCOPE(&s->control);
    TRY(stream_check_alive(s, err));
    *limit = expiry_if_unheld(s);
    TRY(stream_held_from(s, &limit->held_from, err));
    if (!record_log_may_trim(log, trim_position(limit)))
        return OK;
    return record_log_trim(log, trim_position(limit), err);
}

static status retain(stream_service *service, const char *stream_arn, error *err) {
    SCOPED(stream_release) stream *s = NULL;
    record_log *log;
    TRY(streams_find_recent(service, stream_arn, &s, err));
    TRY(stream_log(s, &log, err));
    TRY(stream_widen(s, err));
    expiry limit = expiry_if_unheld(s);
    if (!record_log_may_trim(log, trim_position(&limit)) && !has_expired_shards(s, &limit))
        return OK;
    TRY(stream_refresh(s, err));
    TRY(trim(s, log, &limit, err));
    return has_expired_shards(s, &limit) ? stream_change(s, forget_expired_shards, &limit, err)
                                         : OK;
}

// A fault in one stream is logged, and the others go on.
static void note_fault(const stream_service *service, const char *stream_arn, status result,
                       const error *err) {
    if (failed(result) && result.code != ST_NOT_FOUND)
        LOG_ERROR(&service->uses.rt->log, "%s: %s", stream_arn, err->text);
}

static status retain_all(stream_service *service, error *err) {
    bool is_held;
    TRY(lease_claim(service->uses.peers, RETENTION_LEASE, &is_held, err));
    if (!is_held)
        return OK;
    for (int64_t after = 0; !service->is_closing;) {
        SCOPED(arena_release) arena mem = {0};
        meta_rows rows;
        TRY(meta_read(service->uses.meta,
                      SQL("SELECT id, arn FROM streams WHERE id > $1 ORDER BY id LIMIT $2", after,
                          STREAMS_PER_PAGE),
                      &mem, &rows, err));
        if (rows.len == 0)
            break;
        VEC_EACH (row, &rows) {
            after = row_int(row, 0);
            note_fault(service, row_text(row, 1), retain(service, row_text(row, 1), err), err);
        }
    }
    TRY(streams_erase_deleted(service, err));
    return receipts_expire(service->uses.meta, clock_now_ms(&service->uses.rt->clock), err);
}

// Catching up also lets go of the streams that other nodes have deleted.
static void split_all_hot_shards(stream_service *service, int64_t elapsed_ms) {
    SCOPED(vec_release) VEC(stream *) used = {0};
    mutex_lock(&service->lock);
    MAP_EACH (entry, &service->streams)
        VEC_PUSH(&used, stream_retain(entry->value));
    mutex_unlock(&service->lock);
    VEC_EACH (s, &used) {
        error err;
        status result = stream_catch_up(*s, &err);
        if (succeeded(result))
            result = stream_split_hot_shards(*s, elapsed_ms, &err);
        note_fault(service, (*s)->identity.arn, result, &err);
        stream_release(s);
    }
}

status streams_erase_deleted(stream_service *service, error *err) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(service->uses.meta, SQL("SELECT id FROM stream_remains"), &mem, &rows, err));
    VEC_EACH (row, &rows) {
        int64_t id = row_int(row, 0);
        TRY(record_log_erase(service->uses.logs, id, err));
        TRY(meta_write(service->uses.meta, SQL("DELETE FROM stream_remains WHERE id = $1", id),
                       NULL, err));
    }
    return OK;
}

// It looks at the clock every second, so that it follows a clock that jumps.
int64_t streams_upkeep(void *argument) {
    stream_service *service = argument;
    int64_t now_ms = clock_now_ms(&service->uses.rt->clock);
    int64_t elapsed_ms = llabs(now_ms - service->last_upkeep_ms);
    if (elapsed_ms >= UPKEEP_PERIOD_MS) {
        service->last_upkeep_ms = now_ms;
        split_all_hot_shards(service, elapsed_ms);
        error err;
        if (failed(retain_all(service, &err)))
            LOG_ERROR(&service->uses.rt->log, "Stream upkeep: %s", err.text);
    }
    return SECOND_MS;
}
