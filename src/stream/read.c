#include "stream/read.h"

#include "stream/internal.h"
#include "stream/metrics.h"
#include "stream/put.h"

enum { SHARD_CALLS_PER_SECOND = 5, SHARD_READ_BYTES_PER_SECOND = 2 << 20 };

typedef enum { TAKE_SEEK, TAKE_READ, TAKE_BYTES } allowance;

static status take_allowance(stream *s, uint32_t number, allowance which, size_t amount,
                             error *err) {
    if (!stream_is_strict(s))
        return OK;
    LOCK_SCOPE(&s->lock);
    live_shard *live = stream_live_shard(s, number);
    if (!live)
        return OK;
    rate_limit *limits[] = {&live->traffic.seeks, &live->traffic.reads, &live->traffic.bytes_out};
    int64_t per_second = which == TAKE_BYTES ? SHARD_READ_BYTES_PER_SECOND : SHARD_CALLS_PER_SECOND;
    if (rate_limit_take(limits[which], (int64_t)amount, per_second))
        return OK;
    return shard_throttled(s, number, err);
}

static status seek_sequence(stream *s, const shard *in, const shard_start *start, log_cursor *out,
                            error *err) {
    sequence_place place;
    if (!sequence_parse(&s->identity, start->sequence_number, &place) || place.shard != in->number)
        return fail(err, ST_INVALID,
                    "StartingSequenceNumber %s used in GetShardIterator on shard %s in stream %s "
                    "under account %s is invalid because it did not come from this stream.",
                    start->sequence_number, shard_id_of(in->number).text, s->identity.name,
                    stream_account(s));
    out->position = start->kind == START_AT_SEQUENCE ? place.at : place.after;
    return OK;
}

status stream_seek(stream *s, const char *shard_id_text, const shard_start *start,
                   shard_cursor *out, error *err) {
    shard found;
    record_log *log;
    TRY(stream_find_shard(s, shard_id_text, &found, err));
    TRY(take_allowance(s, found.number, TAKE_SEEK, 1, err));
    TRY(stream_log(s, &log, err));
    *out = (shard_cursor){.shard = found.number};
    if (start->kind == START_AT_SEQUENCE || start->kind == START_AFTER_SEQUENCE)
        TRY(seek_sequence(s, &found, start, &out->at, err));
    if (start->kind == START_AT_TIME) {
        out->not_before_ms = MAX(start->time_ms, 0);
        out->at.position = log_position_at(start->time_ms);
    }
    log_cursor end = record_log_extent(log).end;
    if (start->kind == START_LATEST || out->at.position >= end.position)
        out->at = end;
    return OK;
}

// The horizon stops at the log's end, lest a clock that is set back put new records behind it.
static void pass_expired(stream *s, const log_extent *extent, const shard *in, log_cursor *at) {
    mutex_lock(&s->lock);
    uint64_t horizon = log_position_at(stream_horizon_ms(s));
    mutex_unlock(&s->lock);
    uint64_t oldest = MAX(MAX(extent->start, in->start), MIN(horizon, extent->end.position));
    at->position = MAX(at->position, oldest);
}

static int64_t lag_ms(const stream *s, const shard_cursor *from) {
    int64_t reached_ms = (int64_t)(from->at.position >> LOG_POSITION_TIME_SHIFT);
    return MAX(stream_now_ms(s) - reached_ms, 1);
}

static status read_page(stream *s, shard_cursor *from, size_t max_records, shard_page *out,
                        error *err) {
    record_log *log;
    shard in;
    status caught_up = stream_catch_up(s, err);
    if (caught_up.code != ST_NOT_FOUND) // AWS speaks of the shard, even then.
        TRY(caught_up);
    TRY(stream_find_shard(s, shard_id_of(from->shard).text, &in, err));
    TRY(stream_log(s, &log, err));
    log_query query = {
        .shard = from->shard,
        .not_before_ms = from->not_before_ms,
        .max_records = max_records,
        .max_bytes = PAGE_MAX_BYTES,
    };
    status result;
    do {
        log_extent extent = record_log_extent(log);
        query.end = in.is_closed ? in.end : extent.end.position;
        pass_expired(s, &extent, &in, &from->at);
        result = record_log_read(log, &from->at, &query, &out->run, err);
    } while (failed(result) && error_is(err, "PositionTrimmed"));
    if (failed(result))
        TRY(stream_check_alive(s, err));
    TRY(result);

    if (out->run.records.len > 0)
        from->not_before_ms = 0;
    bool has_caught_up = from->at.position >= query.end;
    out->has_ended = has_caught_up && in.is_closed;
    out->behind_ms = has_caught_up ? 0 : lag_ms(s, from);
    return OK;
}

static size_t page_bytes(const shard_page *page) {
    return page->run.bytes.len - page->run.records.len * LOG_RECORD_HEADER_BYTES;
}

static status read_within_rates(stream *s, shard_cursor *from, size_t max_records, shard_page *out,
                                error *err) {
    TRY(take_allowance(s, from->shard, TAKE_READ, 1, err));
    TRY(read_page(s, from, max_records, out, err));
    return take_allowance(s, from->shard, TAKE_BYTES, page_bytes(out), err);
}

static status poll_shard(stream *s, shard_cursor *from, size_t max_records, shard_page *out,
                         error *err) {
    int64_t started_ns = monotonic_ns();
    status result = read_within_rates(s, from, max_records, out, err);
    if (result.code == ST_NOT_FOUND)
        return result;
    uint32_t enabled = stream_get_settings(s).shard_metrics;
    stream_measure(s, METRIC_GET_RECORDS_SUCCESS, succeeded(result));
    stream_measure(s, METRIC_READ_THROTTLED, result.code == ST_THROTTLED);
    shard_measure(s, enabled, from->shard, METRIC_READ_THROTTLED, result.code == ST_THROTTLED);
    TRY(result);

    double bytes = (double)page_bytes(out);
    double records = (double)out->run.records.len;
    stream_measure(s, METRIC_GET_RECORDS_BYTES, bytes);
    stream_measure(s, METRIC_GET_RECORDS_RECORDS, records);
    stream_measure(s, METRIC_GET_RECORDS_AGE, (double)out->behind_ms);
    stream_measure(s, METRIC_GET_RECORDS_LATENCY, (double)(monotonic_ns() - started_ns) / 1e6);
    shard_measure(s, enabled, from->shard, METRIC_OUTGOING_BYTES, bytes);
    shard_measure(s, enabled, from->shard, METRIC_OUTGOING_RECORDS, records);
    shard_measure(s, enabled, from->shard, METRIC_ITERATOR_AGE, (double)out->behind_ms);
    return OK;
}

status stream_read(stream *s, shard_cursor *from, size_t max_records, const char *consumer_name,
                   shard_page *out, error *err) {
    if (!consumer_name)
        return poll_shard(s, from, max_records, out, err);
    TRY(read_page(s, from, max_records, out, err));
    consumer_measure(s, consumer_name, METRIC_EVENT_SUCCESS, 1);
    consumer_measure(s, consumer_name, METRIC_EVENT_BYTES, (double)page_bytes(out));
    consumer_measure(s, consumer_name, METRIC_EVENT_RECORDS, (double)out->run.records.len);
    consumer_measure(s, consumer_name, METRIC_EVENT_BEHIND, (double)out->behind_ms);
    return OK;
}
