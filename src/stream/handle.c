// Finding streams, and the life of their state in memory.
#include "base/arn.h"
#include "base/memory.h"
#include "stream/internal.h"
#include "stream/metrics.h"

stream *stream_retain(stream *s) {
    atomic_fetch_add(&s->handles, 1);
    return s;
}

void stream_release(stream **s) {
    stream *released = *s;
    *s = NULL;
    if (!released || atomic_fetch_sub(&released->handles, 1) > 1)
        return;
    record_log *log = released->log;
    record_log_close(&log);
    stream_close_metrics(released);
    MAP_EACH (entry, &released->released)
        memory_free(entry->value);
    map_release(&released->released);
    map_release(&released->claimed_keys);
    vec_release(&released->shards);
    vec_release(&released->routes);
    vec_release(&released->watchers);
    vec_release(&released->subscriptions);
    arena_release(&released->mem);
    memory_free(released);
}

status stream_not_found(const stream_service *service, const char *name, error *err) {
    return fail(err, ST_NOT_FOUND, "Stream %s under account %s not found.", name,
                service->uses.profile->account);
}

status stream_check_alive(stream *s, error *err) {
    LOCK_SCOPE(&s->lock);
    return s->is_deleted ? stream_not_found(s->service, s->identity.name, err) : OK;
}

static status load_stream(stream_service *service, const char *stream_arn, const char *name,
                          stream **out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    meta_rows rows;
    TRY(meta_begin_read(service->uses.meta, &txn, err));
    TRY(meta_query(txn,
                   SQL("SELECT id, region, created_ms, is_on_demand, places_records,"
                       " retention_hours, max_record_kib, warm_mibps, shard_metrics"
                       " FROM streams WHERE arn = $1",
                       stream_arn),
                   &mem, &rows, err));
    if (rows.len == 0)
        return stream_not_found(service, name, err);

    const meta_row *row = rows.items;
    SCOPED(stream_release) stream *s = stream_retain(NEW(stream));
    s->service = service;
    s->identity = (stream_identity){
        .id = row_int(row, 0),
        .region = arena_copy_text(&s->mem, row_text(row, 1)),
        .name = arena_copy_text(&s->mem, name),
        .arn = arena_copy_text(&s->mem, stream_arn),
        .created_ms = row_int(row, 2),
    };
    s->settings = (stream_settings){
        .is_on_demand = row_int(row, 3),
        .places_records = row_int(row, 4),
        .retention_hours = row_int(row, 5),
        .max_record_kib = row_int(row, 6),
        .warm_mibps = row_int(row, 7),
        .shard_metrics = (uint32_t)row_int(row, 8),
    };
    TRY(shards_load(txn, s, err));
    *out = stream_retain(s);
    return OK;
}

static status find_stream(stream_service *service, const char *stream_arn, const char *name,
                          stream **out, error *err) {
    LOCK_SCOPE(&service->lock);
    stream *s = map_get(&service->streams, slice_text(stream_arn));
    if (!s) {
        TRY(load_stream(service, stream_arn, name, &s, err));
        map_put(&service->streams, slice_text(stream_arn), s);
    }
    *out = stream_retain(s);
    return OK;
}

status streams_find(stream_service *service, const char *region, const char *name, stream **out,
                    error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *account = service->uses.profile->account;
    const char *stream_arn = arn_format(&mem, "kinesis", region, account, "stream/%s", name);
    return find_stream(service, stream_arn, name, out, err);
}

status streams_find_arn(stream_service *service, const char *stream_arn, stream **out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    arn parts;
    if (!arn_parse(stream_arn, &mem, &parts) || !text_equal(parts.service, "kinesis") ||
        !text_starts_with(parts.resource, "stream/"))
        return fail(err, ST_INVALID, "%s is not the ARN of a Kinesis stream.", stream_arn);
    const char *name = parts.resource + strlen("stream/");
    if (!text_equal(parts.account, service->uses.profile->account))
        return fail(err, ST_NOT_FOUND, "Stream %s under account %s not found.", name,
                    parts.account);
    return find_stream(service, stream_arn, name, out, err);
}

void stream_forget(stream *s) {
    mutex_lock(&s->lock);
    s->is_deleted = true;
    mutex_unlock(&s->lock);

    mutex_lock(&s->service->lock);
    stream *listed = map_remove(&s->service->streams, slice_text(s->identity.arn));
    mutex_unlock(&s->service->lock);
    stream_release(&listed);
    stream_wake_watchers(s);
}

const stream_identity *stream_identify(const stream *s) {
    return &s->identity;
}

stream_settings stream_get_settings(stream *s) {
    LOCK_SCOPE(&s->lock);
    return s->settings;
}

// Recovery waits for the first use, so neither the size of the logs nor damage to one of them
// holds up the server's start.
status stream_log(stream *s, record_log **out, error *err) {
    *out = s->log;
    if (LIKELY(*out))
        return OK;
    LOCK_SCOPE(&s->control);
    TRY(stream_check_alive(s, err));
    *out = s->log;
    if (!*out)
        TRY(record_log_open(s->service->uses.logs, s->identity.id, out, err));
    s->log = *out;
    return OK;
}

void stream_pause_puts(stream *s) {
    LOCK_SCOPE(&s->lock);
    s->is_paused = true;
    while (s->puts_in_flight > 0)
        condition_wait(&s->puts_changed, &s->lock);
}

void stream_resume_puts(stream *s) {
    LOCK_SCOPE(&s->lock);
    s->is_paused = false;
    condition_broadcast(&s->puts_changed);
}

void stream_add_watcher(stream *s, stream_watcher *watcher) {
    LOCK_SCOPE(&s->watch_lock);
    VEC_PUSH(&s->watchers, watcher);
}

void stream_remove_watcher(stream *s, const stream_watcher *watcher) {
    LOCK_SCOPE(&s->watch_lock);
    VEC_EACH (listed, &s->watchers) {
        if (*listed == watcher)
            *listed = s->watchers.items[--s->watchers.len];
    }
}

void stream_wake_watchers(stream *s) {
    LOCK_SCOPE(&s->watch_lock);
    VEC_EACH (watcher, &s->watchers)
        (*watcher)->wake((*watcher)->context);
}
