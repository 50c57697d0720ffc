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
                   SQL("SELECT id, region, created_ms FROM streams WHERE arn = $1", stream_arn),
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
    SCOPED(stream_state_release) stream_state state = {0};
    TRY(stream_state_load(txn, &s->identity, &state, err));
    stream_adopt(s, &state);
    *out = stream_retain(s);
    return OK;
}

static stream *find_listed(stream_service *service, const char *stream_arn) {
    LOCK_SCOPE(&service->lock);
    stream *s = map_get(&service->streams, slice_text(stream_arn));
    return s ? stream_retain(s) : NULL;
}

static status find_or_load(stream_service *service, const char *stream_arn, const char *name,
                           stream **out, error *err) {
    *out = find_listed(service, stream_arn);
    if (LIKELY(*out))
        return OK;
    LOCK_SCOPE(&service->loading);
    *out = find_listed(service, stream_arn);
    if (*out)
        return OK;
    TRY(load_stream(service, stream_arn, name, out, err));
    LOCK_SCOPE(&service->lock);
    map_put(&service->streams, slice_text(stream_arn), stream_retain(*out));
    return OK;
}

typedef status (*freshener)(stream *s, error *err);

// A stream that turns out to be deleted may have been made again.
static status find_stream(stream_service *service, const char *stream_arn, const char *name,
                          freshener freshen, stream **out, error *err) {
    for (;;) {
        TRY(find_or_load(service, stream_arn, name, out, err));
        status result = freshen(*out, err);
        if (succeeded(result))
            return OK;
        bool is_deleted = failed(stream_check_alive(*out, err));
        stream_release(out);
        if (!is_deleted)
            return result;
    }
}

status streams_find(stream_service *service, const char *region, const char *name, stream **out,
                    error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *account = service->uses.profile->account;
    const char *stream_arn = arn_format(&mem, "kinesis", region, account, "stream/%s", name);
    return find_stream(service, stream_arn, name, stream_refresh, out, err);
}

static status find_by_arn(stream_service *service, const char *stream_arn, freshener freshen,
                          stream **out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    arn parts;
    if (!arn_parse(stream_arn, &mem, &parts) || !text_equal(parts.service, "kinesis") ||
        !text_starts_with(parts.resource, "stream/"))
        return fail(err, ST_INVALID, "%s is not the ARN of a Kinesis stream.", stream_arn);
    const char *name = parts.resource + strlen("stream/");
    if (!text_equal(parts.account, service->uses.profile->account))
        return fail(err, ST_NOT_FOUND, "Stream %s under account %s not found.", name,
                    parts.account);
    return find_stream(service, stream_arn, name, freshen, out, err);
}

status streams_find_arn(stream_service *service, const char *stream_arn, stream **out, error *err) {
    return find_by_arn(service, stream_arn, stream_refresh, out, err);
}

status streams_find_recent(stream_service *service, const char *stream_arn, stream **out,
                           error *err) {
    return find_by_arn(service, stream_arn, stream_catch_up, out, err);
}

void stream_forget(stream *s) {
    mutex_lock(&s->lock);
    bool was_listed = !s->is_deleted;
    s->is_deleted = true;
    mutex_unlock(&s->lock);
    if (!was_listed)
        return;

    mutex_lock(&s->service->lock);
    stream *listed = map_remove(&s->service->streams, slice_text(s->identity.arn));
    mutex_unlock(&s->service->lock);
    stream_release(&listed);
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

static void on_log_moved(void *s) {
    stream_wake_watchers(s);
}

// A shared log is open by now, since finding the stream has asked it for its fence.
void stream_add_watcher(stream *s, log_watcher *watcher) {
    record_log *log = s->log;
    if (log)
        record_log_watch(log, (log_watcher){on_log_moved, s});
    LOCK_SCOPE(&s->watch_lock);
    VEC_PUSH(&s->watchers, watcher);
}

void stream_remove_watcher(stream *s, const log_watcher *watcher) {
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
