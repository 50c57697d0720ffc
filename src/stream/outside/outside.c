#include "stream/outside/outside.h"

#include "base/memory.h"
#include "base/pool.h"
#include "stream/outside/session.h"

#define READER_BYTES (8 * MIB) // For what has been fetched and not yet read.

enum { POLL_MS = 500, RECONNECT_MS = 1000 };

typedef struct {
    source_reader base;
    struct outside_source *source;
    source_reader *inner; // Null while it is closed.
    reservation memory;
} outside_reader;

typedef struct outside_source {
    channel_source base;
    outside_options options;
    char *name;
    void (*wake)(void *context);
    void *wake_context;
    ticker *watcher;
    atomic_bool is_closing;

    mutex turn; // Held across each call to the session, so maybe for long. Taken before `lock`.
    channel_source *session;
    session_request request;
    arena request_mem;
    bool is_session_spoilt;
    outside_reader reader;

    mutex lock;
    bool is_watched;
    json_t *released;
    status trouble; // Of the last call to the session.
    error trouble_cause;
} outside_source;

// The session

#ifndef CALVE_WITH_KAFKA
status kafka_connect(const session_request *request, channel_source **out, error *err) {
    (void)request;
    (void)out;
    return fail(err, ST_UNSUPPORTED,
                "This Calve was built without Kafka. Install librdkafka's headers (the package "
                "librdkafka-dev), and build it again.");
}
#endif

static void disconnect(outside_source *s) {
    source_close(&s->session);
    arena_release(&s->request_mem);
    s->is_session_spoilt = false;
}

static status load_settings(const outside_source *s, arena *mem, json_t **out, error *err) {
    return s->options.load_settings(s->options.context, s->name, mem, out, err);
}

static status connect_anew(outside_source *s, error *err) {
    disconnect(s);
    json_t *settings;
    TRY(load_settings(s, &s->request_mem, &settings, err));
    s->request = (session_request){&s->options, settings, &s->is_closing};
    if (failed(outside_address_parse(doc_text(settings, "source"), &s->request_mem,
                                     &s->request.address, err)))
        return fail(err, ST_NOT_FOUND, "The destination %s is not a source.", s->name);
    return (s->request.address.topic ? kafka_connect : kinesis_connect)(&s->request, &s->session,
                                                                        err);
}

static status ensure_session(outside_source *s, error *err) {
    bool must_stay = s->reader.inner != NULL;
    return s->session && (must_stay || !s->is_session_spoilt) ? OK : connect_anew(s, err);
}

static status follow_settings(outside_source *s, error *err) {
    SCOPED(arena_release) arena mem = {0};
    json_t *settings;
    TRY(load_settings(s, &mem, &settings, err));
    return json_equal(settings, s->request.settings) ? OK : connect_anew(s, err);
}

// Ends a turn with the session, and passes its result on.
static status end_turn(outside_source *s, status result, const error *err) {
    bool is_trouble = failed(result) && result.code != ST_INVALID && result.code != ST_CONFLICT &&
                      result.code != ST_THROTTLED;
    s->is_session_spoilt |= is_trouble;
    mutex_lock(&s->lock);
    s->trouble = is_trouble ? result : OK;
    if (is_trouble)
        s->trouble_cause = *err;
    mutex_unlock(&s->lock);
    if (s->is_session_spoilt && !s->reader.inner)
        disconnect(s);
    mutex_unlock(&s->turn);
    return result;
}

static status known_trouble(outside_source *s, error *err) {
    LOCK_SCOPE(&s->lock);
    if (!s->is_watched || succeeded(s->trouble))
        return OK;
    *err = s->trouble_cause;
    return s->trouble;
}

// After success, the session is the caller's until end_turn.
static status begin_turn(outside_source *s, error *err) {
    TRY(known_trouble(s, err));
    mutex_lock(&s->turn);
    status result = known_trouble(s, err); // The watcher may have met some meanwhile.
    if (succeeded(result))
        result = ensure_session(s, err);
    return succeeded(result) ? OK : end_turn(s, result, err);
}

// Watching

// Says when the oldest record arrived that the channel has not released.
static status look(outside_source *s, int64_t *arrival_ms, error *err) {
    SCOPED(arena_release) arena mem = {0};
    mutex_lock(&s->lock);
    const json_t *place = s->released ? doc_keep(&mem, json_deep_copy(s->released)) : NULL;
    bool has_trouble = failed(s->trouble);
    mutex_unlock(&s->lock);
    if (!place && !has_trouble)
        return OK;
    TRY(ensure_session(s, err));
    return place ? source_oldest_unread(s->session, place, arrival_ms, err) : OK;
}

// A failure wakes the channel too, so that it pauses and says why.
static int64_t poll_log(void *argument) {
    outside_source *s = argument;
    mutex_lock(&s->turn);
    if (s->reader.inner || atomic_load(s->options.is_stopping)) {
        mutex_unlock(&s->turn);
        return POLL_MS;
    }
    error err;
    int64_t arrival_ms = SOURCE_LATEST;
    status result = end_turn(s, look(s, &arrival_ms, &err), &err);
    if (failed(result) || arrival_ms != SOURCE_LATEST)
        s->wake(s->wake_context);
    return failed(result) ? RECONNECT_MS : POLL_MS;
}

static void watch(channel_source *base, void (*wake)(void *context), void *context) {
    outside_source *s = (outside_source *)base;
    s->wake = wake;
    s->wake_context = context;
    LOCK_SCOPE(&s->lock);
    s->is_watched = true;
    s->watcher = ticker_open("source-watch", poll_log, s);
}

static status release(channel_source *base, const json_t *place, error *err) {
    (void)err;
    outside_source *s = (outside_source *)base;
    LOCK_SCOPE(&s->lock);
    json_decref(s->released);
    s->released = json_deep_copy(place);
    return OK;
}

// Calls that are passed on

static status list_shards(channel_source *base, arena *mem, source_shards *out, error *err) {
    outside_source *s = (outside_source *)base;
    TRY(begin_turn(s, err));
    return end_turn(s, source_list_shards(s->session, mem, out, err), err);
}

static status place_at(channel_source *base, int64_t time_ms, arena *mem, json_t **out,
                       error *err) {
    outside_source *s = (outside_source *)base;
    TRY(begin_turn(s, err));
    return end_turn(s, source_place_at(s->session, time_ms, mem, out, err), err);
}

static status has_reached(channel_source *base, const json_t *place, const json_t *goal, bool *out,
                          error *err) {
    outside_source *s = (outside_source *)base;
    TRY(begin_turn(s, err));
    return end_turn(s, source_has_reached(s->session, place, goal, out, err), err);
}

static status oldest_unread(channel_source *base, const json_t *place, int64_t *arrival_ms,
                            error *err) {
    outside_source *s = (outside_source *)base;
    TRY(begin_turn(s, err));
    return end_turn(s, source_oldest_unread(s->session, place, arrival_ms, err), err);
}

static status pass_gaps(channel_source *base, const json_t *place, arena *mem, json_t **out,
                        error *err) {
    outside_source *s = (outside_source *)base;
    TRY(begin_turn(s, err));
    return end_turn(s, source_pass_gaps(s->session, place, mem, out, err), err);
}

static status start_reading(outside_source *s, const json_t *place, error *err) {
    INVARIANT(!s->reader.inner);
    TRY(follow_settings(s, err));
    TRY(source_open_reader(s->session, place, &s->reader.inner, err));
    budget_overdraw(&s->options.rt->delivery_memory, READER_BYTES, &s->reader.memory);
    return OK;
}

static status open_reader(channel_source *base, const json_t *place, source_reader **out,
                          error *err) {
    outside_source *s = (outside_source *)base;
    TRY(begin_turn(s, err));
    TRY(end_turn(s, start_reading(s, place, err), err));
    *out = &s->reader.base;
    return OK;
}

static status read_run(source_reader *base, size_t max_bytes, source_run *out, error *err) {
    outside_reader *r = (outside_reader *)base;
    mutex_lock(&r->source->turn);
    return end_turn(r->source, source_read_run(r->inner, max_bytes, out, err), err);
}

static json_t *tell(source_reader *base, arena *mem) {
    outside_reader *r = (outside_reader *)base;
    LOCK_SCOPE(&r->source->turn);
    return source_tell(r->inner, mem);
}

static record_label label(source_reader *base, const source_record *record) {
    outside_reader *r = (outside_reader *)base;
    LOCK_SCOPE(&r->source->turn);
    return source_label(r->inner, record);
}

static void close_reader(source_reader *base) {
    outside_reader *r = (outside_reader *)base;
    LOCK_SCOPE(&r->source->turn);
    source_close_reader(&r->inner);
    reservation_release(&r->memory);
}

static void close_source(channel_source *base) {
    outside_source *s = (outside_source *)base;
    atomic_store(&s->is_closing, true);
    ticker_close(&s->watcher);
    disconnect(s);
    json_decref(s->released);
    memory_free(s->name);
    memory_free(s);
}

static const source_methods outside_methods = {
    .list_shards = list_shards,
    .place_at = place_at,
    .has_reached = has_reached,
    .oldest_unread = oldest_unread,
    .pass_gaps = pass_gaps,
    .release = release,
    .watch = watch,
    .close = close_source,
    .open_reader = open_reader,
    .read = read_run,
    .tell = tell,
    .label = label,
    .close_reader = close_reader,
};

channel_source *outside_open(const outside_options *options) {
    outside_source *s = NEW(outside_source);
    s->base.methods = &outside_methods;
    s->options = *options;
    s->name = memory_copy_text(options->name);
    s->reader = (outside_reader){.base = {&outside_methods}, .source = s};
    return &s->base;
}
