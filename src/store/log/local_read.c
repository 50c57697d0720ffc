#include "store/log/local_log.h"

#include "base/memory.h"
#include "store/log/reading.h"

// How much a read of one shard may look through before it returns what it has.
#define SEARCH_LIMIT_BYTES (64 * MIB)

// The durable part of one segment.
typedef struct {
    uint64_t base;
    uint64_t end;
    uint64_t max_bytes;
} segment_span;

// The span is empty if nothing follows the position.
static status find_span(local_log *log, uint64_t position, bool is_exact, segment_span *out,
                        error *err) {
    LOCK_SCOPE(&log->lock);
    *out = (segment_span){0};
    if (position < log->start)
        return log_trimmed(err);
    if (position > log->tail.end && is_exact)
        return log_beyond(err);
    if (position >= log->tail.end)
        return OK;

    size_t low = 0;
    size_t high = log->bases.len;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (log->bases.items[middle] <= position)
            low = middle;
        else
            high = middle;
    }
    bool is_last = high == log->bases.len;
    out->base = log->bases.items[low];
    out->end = is_last ? log->tail.end : log->bases.items[high];
    out->max_bytes = is_last ? log->tail.size_bytes : UINT64_MAX;
    return OK;
}

// Takes what it can from the batch at the cursor's hint, which ends after the cursor.
static status take_batch(log_reading *r, segment *s, const batch_header *header, error *err) {
    bool is_wanted;
    TRY(reading_consider(r, header, &is_wanted, err));
    if (!is_wanted)
        return OK;
    TRY(segment_read_body(s, r->at.hint, header, &r->run->bytes, err));
    if (!reading_select(r, header))
        return segment_damage(s, r->at.hint, "a batch's records overrun it", err);
    return OK;
}

// Points the hint at a batch at or before the cursor, and returns the end of the one before that.
static uint64_t check_hint(segment *s, const segment_span *span, log_cursor *at) {
    batch_header header;
    error ignored;
    if (at->hint > SEGMENT_HEADER_BYTES &&
        succeeded(segment_read_header(s, at->hint, &header, &ignored)) && header.count > 0 &&
        header.previous_end <= at->position)
        return header.previous_end;
    at->hint = SEGMENT_HEADER_BYTES;
    return span->base;
}

static status read_span(local_log *log, log_reading *r, const segment_span *span, error *err) {
    SCOPED(segment_close) segment s = {0};
    TRY(segment_open(log->store->rt->fs, local_segment_path(log, span->base).text, FILE_READ,
                     span->base, span->max_bytes, &s, err));
    uint64_t previous_end = check_hint(&s, span, &r->at);
    while (r->at.position < span->end && !r->is_full) {
        batch_header header;
        TRY(segment_read_header(&s, r->at.hint, &header, err));
        if (header.previous_end != previous_end || header.count == 0)
            return segment_damage(&s, r->at.hint, "the records that follow are missing", err);
        previous_end = batch_end(&header);
        if (r->at.position < previous_end)
            TRY(take_batch(r, &s, &header, err));
        if (r->at.position >= previous_end)
            r->at.hint += batch_bytes(&header);
        if (r->query->shard != LOG_ALL_SHARDS && r->searched_bytes >= SEARCH_LIMIT_BYTES)
            r->is_full = true;
    }
    return OK;
}

static status read_spans(local_log *log, log_reading *r, error *err) {
    while (!r->is_full && r->at.position < r->query->end) {
        segment_span span;
        TRY(find_span(log, r->at.position, r->query->is_exact, &span, err));
        if (span.end == 0)
            break;
        status result = read_span(log, r, &span, err);
        if (result.code != ST_NOT_FOUND) {
            TRY(result);
            continue;
        }
        if (r->at.position < record_log_extent(&log->base).start)
            return log_trimmed(err);
        return fail(err, ST_CORRUPT, "The record log is damaged: %s", err->text);
    }
    return OK;
}

status local_log_read(record_log *base, log_cursor *at, const log_query *query, log_run *out,
                      error *err) {
    log_reading r = reading_start(*at, query, out);
    return reading_finish(&r, read_spans((local_log *)base, &r, err), at);
}
