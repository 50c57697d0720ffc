// What streams do by themselves, once a minute: retention, and splitting hot shards.
#include "stream/internal.h"

#include <stdlib.h>

enum { STREAMS_PER_PAGE = 256 };

#define UPKEEP_PERIOD_MS MINUTE_MS

static bool has_expired(const shard *candidate, int64_t horizon_ms, uint64_t held_from) {
    return candidate->is_closed && candidate->closed_ms < horizon_ms && candidate->end <= held_from;
}

static status forget_expired_shards(stream *s, int64_t horizon_ms, uint64_t held_from, error *err) {
    SCOPED(vec_release) live_shards kept = {0};
    mutex_lock(&s->lock);
    VEC_EACH (live, &s->shards) {
        if (!has_expired(&live->shard, horizon_ms, held_from))
            VEC_PUSH(&kept, *live);
    }
    bool is_unchanged = kept.len == s->shards.len;
    if (!is_unchanged)
        stream_adopt_shards(s, &kept);
    mutex_unlock(&s->lock);
    if (is_unchanged)
        return OK;
    return meta_write(s->service->uses.meta,
                      SQL("DELETE FROM stream_shards"
                          " WHERE stream_id = $1 AND closed_ms < $2 AND end_position <= $3",
                          s->identity.id, horizon_ms, MIN(held_from, (uint64_t)INT64_MAX)),
                      NULL, err);
}

static status keep_up(stream_service *service, const char *stream_arn, int64_t elapsed_ms,
                      error *err) {
    SCOPED(stream_release) stream *s = NULL;
    record_log *log;
    TRY(streams_find_arn(service, stream_arn, &s, err));
    TRY(stream_log(s, &log, err));
    LOCK_SCOPE(&s->control);
    TRY(stream_check_alive(s, err));

    // The horizon comes first: a channel that attaches after the holds are read starts beyond it.
    int64_t horizon_ms = stream_horizon_ms(s);
    uint64_t held_from;
    TRY(stream_held_from(s, &held_from, err));
    TRY(record_log_trim(log, MIN(log_position_at(horizon_ms), held_from), err));
    TRY(stream_settle_shards(s, err));
    TRY(stream_split_hot_shards(s, elapsed_ms, err));
    TRY(stream_widen(s, s->settings.warm_mibps, err));
    return forget_expired_shards(s, horizon_ms, held_from, err);
}

// A fault in one stream is logged, and the others go on.
static status keep_up_all(stream_service *service, int64_t elapsed_ms, error *err) {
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
            status result = keep_up(service, row_text(row, 1), elapsed_ms, err);
            if (failed(result) && result.code != ST_NOT_FOUND)
                LOG_ERROR(&service->uses.rt->log, "%s: %s", row_text(row, 1), err->text);
        }
    }
    return streams_erase_deleted(service, err);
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
        error err;
        if (failed(keep_up_all(service, elapsed_ms, &err)))
            LOG_ERROR(&service->uses.rt->log, "Stream upkeep: %s", err.text);
    }
    return SECOND_MS;
}
