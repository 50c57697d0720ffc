// A stream as a channel's source. All its shards share one log, whose order already puts parents
// before children, so one cursor serves them all and a place gives each open shard that position.
#include "base/memory.h"
#include "stream/holds.h"
#include "stream/internal.h"

#include <stdio.h>

typedef struct {
    channel_source base;
    stream *stream;
    char *channel_arn;
    log_watcher watcher;

    // Where reads have lately started and stopped, since a place is stored without its hint.
    mutex lock;
    log_cursor last_start;
    log_cursor last_stop;
    uint64_t released; // Or LOG_NO_END.
} stream_source;

typedef struct {
    source_reader base;
    stream_source *source;
    log_cursor at;
    uint64_t end; // Or LOG_NO_END.
    log_run run;
    VEC(source_record) records;
} stream_reader;

static json_t *place_of(stream *s, uint64_t position, arena *mem) {
    json_t *place = doc_keep(mem, json_object());
    LOCK_SCOPE(&s->lock);
    VEC_EACH (live, &s->shards) {
        const shard *candidate = &live->shard;
        if (candidate->start > position || (candidate->is_closed && candidate->end <= position))
            continue;
        doc_set_text(place, shard_id_of(candidate->number).text,
                     sequence_of_place(&s->identity, candidate->number, position).text);
    }
    return place;
}

static status position_of(const stream *s, const json_t *place, uint64_t *out, error *err) {
    size_t count = 0;
    const char *id;
    json_t *value;
    json_object_foreach ((json_t *)place, id, value) {
        sequence_place parsed;
        if (!sequence_parse(&s->identity, json_string_value(value), &parsed) ||
            !text_equal(id, shard_id_of(parsed.shard).text) || (count > 0 && parsed.after != *out))
            break;
        *out = parsed.after;
        count++;
    }
    if (count == 0 || count < json_object_size(place))
        return fail(err, ST_INVALID, "The stored positions did not come from stream %s.",
                    s->identity.name);
    return OK;
}

static status cursor_of(stream_source *source, const json_t *place, log_cursor *out, error *err) {
    *out = (log_cursor){0};
    TRY(position_of(source->stream, place, &out->position, err));
    LOCK_SCOPE(&source->lock);
    if (source->last_stop.position <= out->position)
        out->hint = source->last_stop.hint;
    else
        out->hint = source->last_start.hint;
    source->last_start = *out;
    return OK;
}

static status list_shards(channel_source *base, arena *mem, source_shards *out, error *err) {
    stream *s = ((stream_source *)base)->stream;
    TRY(stream_catch_up(s, err));
    TRY(stream_check_alive(s, err));
    LOCK_SCOPE(&s->lock);
    VEC_EACH (live, &s->shards) {
        source_shard listed = {
            .id = arena_copy_text(mem, shard_id_of(live->shard.number).text),
            .has_ended = live->shard.is_closed,
        };
        for (size_t i = 0; i < COUNT_OF(listed.parents); i++) {
            if (live->shard.parents[i] != NO_SHARD)
                listed.parents[i] = arena_copy_text(mem, shard_id_of(live->shard.parents[i]).text);
        }
        VEC_PUSH_IN(mem, out, listed);
    }
    return OK;
}

static status place_at(channel_source *base, int64_t time_ms, arena *mem, json_t **out,
                       error *err) {
    stream *s = ((stream_source *)base)->stream;
    record_log *log;
    TRY(stream_refresh(s, err));
    TRY(stream_log(s, &log, err));
    mutex_lock(&s->lock);
    int64_t from_ms = MAX(time_ms, stream_horizon_ms(s));
    mutex_unlock(&s->lock);

    log_extent extent = record_log_extent(log);
    log_cursor at = {.position = MAX(extent.start, log_position_at(from_ms))};
    log_query first = {
        .shard = LOG_ALL_SHARDS,
        .end = extent.end.position,
        .not_before_ms = time_ms,
        .max_records = 1,
    };
    SCOPED(log_run_release) log_run run = {0};
    TRY(record_log_read(log, &at, &first, &run, err));
    *out = place_of(s, run.records.len ? run.records.items->position : extent.end.position, mem);
    return OK;
}

static status has_reached(channel_source *base, const json_t *place, const json_t *goal, bool *out,
                          error *err) {
    const stream *s = ((stream_source *)base)->stream;
    uint64_t position = 0;
    uint64_t goal_position = 0;
    TRY(position_of(s, place, &position, err));
    TRY(position_of(s, goal, &goal_position, err));
    *out = position >= goal_position;
    return OK;
}

static status read_all_shards(stream *s, log_cursor *at, uint64_t end, size_t max_records,
                              size_t max_bytes, log_run *out, error *err) {
    record_log *log;
    TRY(stream_log(s, &log, err));
    log_query query = {
        .shard = LOG_ALL_SHARDS,
        .end = end,
        .not_before_ms = INT64_MIN,
        .max_records = max_records,
        .max_bytes = max_bytes,
        .is_exact = true,
    };
    return record_log_read(log, at, &query, out, err);
}

static status oldest_unread(channel_source *base, const json_t *place, int64_t *arrival_ms,
                            error *err) {
    stream_source *source = (stream_source *)base;
    log_cursor at;
    TRY(cursor_of(source, place, &at, err));
    SCOPED(log_run_release) log_run run = {0};
    TRY(read_all_shards(source->stream, &at, LOG_NO_END, 1, 0, &run, err));
    *arrival_ms = run.records.len ? run.records.items->arrival_ms : SOURCE_LATEST;
    return OK;
}

static status divide(channel_source *base, const json_t *place, size_t step_bytes, size_t max_count,
                     arena *mem, source_places *out, error *err) {
    stream *s = ((stream_source *)base)->stream;
    uint64_t from = 0;
    record_log *log;
    TRY(position_of(s, place, &from, err));
    TRY(stream_log(s, &log, err));
    SCOPED(vec_release) log_positions ends = {0};
    TRY(record_log_divide(log, from, step_bytes, max_count, &ends, err));
    if (ends.len)
        TRY(stream_refresh(s, err)); // A place names the shards that are open there.
    VEC_EACH (end, &ends)
        VEC_PUSH_IN(mem, out, place_of(s, *end, mem));
    return OK;
}

// The shards share one log, so they are all trimmed to the same place.
static status pass_gaps(channel_source *base, const json_t *place, arena *mem, json_t **out,
                        error *err) {
    (void)place;
    return place_at(base, SOURCE_OLDEST, mem, out, err);
}

// A place that this log never gave out must not let retention drop what the log does hold.
static status release(channel_source *base, const json_t *place, error *err) {
    stream_source *source = (stream_source *)base;
    uint64_t position = 0;
    record_log *log;
    TRY(position_of(source->stream, place, &position, err));
    TRY(stream_log(source->stream, &log, err));
    LOCK_SCOPE(&source->lock);
    if (position == source->released || position > record_log_extent(log).end.position)
        return OK;
    source->released = LOG_NO_END; // After a failure, either may be stored.
    TRY(stream_note_released(source->stream, source->channel_arn, position, err));
    source->released = position;
    return OK;
}

static void watch(channel_source *base, void (*wake)(void *context), void *context) {
    stream_source *source = (stream_source *)base;
    source->watcher = (log_watcher){wake, context};
    stream_add_watcher(source->stream, &source->watcher);
}

static void close_source(channel_source *base) {
    stream_source *source = (stream_source *)base;
    stream_remove_watcher(source->stream, &source->watcher);
    stream_release(&source->stream);
    memory_free(source->channel_arn);
    memory_free(source);
}

static status open_reader(channel_source *base, const json_t *place, source_reader **out,
                          error *err) {
    stream_source *source = (stream_source *)base;
    log_cursor at;
    TRY(cursor_of(source, place, &at, err));
    stream_reader *reader = NEW(stream_reader);
    *reader =
        (stream_reader){.base = {base->methods}, .source = source, .at = at, .end = LOG_NO_END};
    *out = &reader->base;
    return OK;
}

static status stop_at(source_reader *base, const json_t *place, error *err) {
    stream_reader *reader = (stream_reader *)base;
    return position_of(reader->source->stream, place, &reader->end, err);
}

static status read_run(source_reader *base, size_t max_bytes, source_run *out, error *err) {
    stream_reader *reader = (stream_reader *)base;
    // Tiny records cost more in these arrays than in bytes.
    size_t max_records = MAX(max_bytes / (sizeof(log_record) + sizeof(source_record)), 1);
    log_cursor at = reader->at;
    TRY(read_all_shards(reader->source->stream, &at, reader->end, max_records, max_bytes,
                        &reader->run, err));
    TRY(stream_catch_up(reader->source->stream, err)); // Its place names the shards open there.
    reader->at = at;
    reader->records.len = 0;
    VEC_EACH (record, &reader->run.records) {
        source_record item = {
            .data = record->data,
            .key = record->key,
            .arrival_ms = record->arrival_ms,
            .position = record->position,
            .shard = record->shard,
        };
        VEC_PUSH(&reader->records, item);
    }
    *out = (source_run){reader->records.items, reader->records.len};
    LOCK_SCOPE(&reader->source->lock);
    reader->source->last_stop = reader->at;
    return OK;
}

static json_t *tell(source_reader *base, arena *mem) {
    stream_reader *reader = (stream_reader *)base;
    return place_of(reader->source->stream, reader->at.position, mem);
}

static record_label label(source_reader *base, const source_record *record) {
    const stream_identity *identity = &((stream_reader *)base)->source->stream->identity;
    record_label out;
    snprintf(out.shard_id, sizeof out.shard_id, "%s", shard_id_of(record->shard).text);
    snprintf(out.sequence_number, sizeof out.sequence_number, "%s",
             sequence_of_record(identity, record->shard, record->position).text);
    return out;
}

static void close_reader(source_reader *base) {
    stream_reader *reader = (stream_reader *)base;
    log_run_release(&reader->run);
    vec_release(&reader->records);
    memory_free(reader);
}

static const source_methods stream_methods = {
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
    .divide = divide,
    .stop_at = stop_at,
};

channel_source *stream_open_source(stream *s, const char *channel_arn) {
    stream_source *source = NEW(stream_source);
    source->base.methods = &stream_methods;
    source->stream = stream_retain(s);
    source->released = LOG_NO_END;
    source->channel_arn = memory_copy_text(channel_arn);
    return &source->base;
}
