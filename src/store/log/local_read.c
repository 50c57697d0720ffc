#include "store/log/local_log.h"

#include "base/memory.h"

// How much a read of one shard may look through before it returns what it has.
#define SEARCH_LIMIT_BYTES (64 * MIB)

// The durable part of one segment.
typedef struct {
    uint64_t base;
    uint64_t end;
    uint64_t max_bytes;
} segment_span;

typedef struct {
    local_log *log;
    const log_query *query;
    log_run *run;
    log_cursor at;
    uint64_t searched_bytes;
    bool is_full;
} reading;

static status trimmed(error *err) {
    return fail_as(err, ST_CONFLICT, "PositionTrimmed",
                   "The records at this position have passed the stream's retention period.");
}

static status beyond_log(error *err) {
    return fail_as(err, ST_CONFLICT, "PositionBeyondLog",
                   "The position is beyond what the stream's log holds. The server's data may "
                   "have been restored from a backup that is older than the position.");
}

// The span is empty if nothing follows the position.
static status find_span(local_log *log, uint64_t position, bool is_exact, segment_span *out,
                        error *err) {
    LOCK_SCOPE(&log->lock);
    *out = (segment_span){0};
    if (position < log->start)
        return trimmed(err);
    if (position > log->tail.end && is_exact)
        return beyond_log(err);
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

// Adds the records that the query wants from the body at the end of the run's bytes, packing them
// together. The run's slices are set only when it is complete, since its bytes may yet move.
static bool select_records(reading *r, const batch_header *header, size_t body_start) {
    const log_query *query = r->query;
    buffer *bytes = &r->run->bytes;
    cursor body = cursor_over(slice_drop(buffer_view(bytes), body_start));
    bytes->len = body_start;
    for (uint32_t i = 0; i < header->count && !r->is_full; i++) {
        const uint8_t *packed = body.rest.ptr;
        log_record record = log_record_read(&body);
        if (body.failed)
            return false;
        record.position = header->first_position + i;
        record.arrival_ms = header->arrival_ms;
        if (record.position < r->at.position)
            continue;
        r->at.position = record.position + 1;
        if (query->shard != LOG_ALL_SHARDS && query->shard != record.shard)
            continue;
        size_t packed_bytes = (size_t)(body.rest.ptr - packed);
        if (packed != bytes->ptr + bytes->len)
            memmove(bytes->ptr + bytes->len, packed, packed_bytes);
        bytes->len += packed_bytes;
        VEC_PUSH(&r->run->records, record);
        r->is_full = r->run->records.len >= query->max_records;
    }
    return true;
}

static void point_into_bytes(log_run *run) {
    const uint8_t *next = run->bytes.ptr;
    VEC_EACH (record, &run->records) {
        record->data.ptr = next + LOG_RECORD_HEADER_BYTES;
        record->key.ptr = record->data.ptr + record->data.len;
        next = record->key.ptr + record->key.len;
    }
}

static bool may_be_wanted(const reading *r, const batch_header *header) {
    const log_query *query = r->query;
    if (query->shard != LOG_ALL_SHARDS && !(header->shard_mask & log_shard_bit(query->shard)))
        return false;
    return r->run->records.len > 0 || header->arrival_ms >= query->not_before_ms;
}

// Takes what it can from the batch at the cursor's hint, which ends after the cursor.
static status take_batch(reading *r, segment *s, const batch_header *header, error *err) {
    const log_query *query = r->query;
    uint64_t position = r->at.position;
    if (query->is_exact && position > header->previous_end && position < header->first_position)
        return beyond_log(err);
    if (header->previous_end >= query->end) {
        r->is_full = true;
        return OK;
    }
    if (!may_be_wanted(r, header)) {
        r->searched_bytes += MIN(batch_bytes(header), 8 * KIB);
        r->at.position = batch_end(header);
        return OK;
    }
    size_t body_start = r->run->bytes.len;
    if (r->run->records.len > 0 && body_start + header->body_bytes > query->max_bytes) {
        r->is_full = true;
        return OK;
    }
    TRY(segment_read_body(s, r->at.hint, header, &r->run->bytes, err));
    r->searched_bytes += batch_bytes(header);
    if (!select_records(r, header, body_start))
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

static status read_span(reading *r, const segment_span *span, error *err) {
    SCOPED(segment_close) segment s = {0};
    TRY(segment_open(r->log->store->rt->fs, local_segment_path(r->log, span->base).text, FILE_READ,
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

static status read_spans(reading *r, error *err) {
    while (!r->is_full && r->at.position < r->query->end) {
        segment_span span;
        TRY(find_span(r->log, r->at.position, r->query->is_exact, &span, err));
        if (span.end == 0)
            break;
        status result = read_span(r, &span, err);
        if (result.code != ST_NOT_FOUND) {
            TRY(result);
            continue;
        }
        if (r->at.position < record_log_extent(&r->log->base).start)
            return trimmed(err);
        return fail(err, ST_CORRUPT, "The record log is damaged: %s", err->text);
    }
    return OK;
}

status local_log_read(record_log *base, log_cursor *at, const log_query *query, log_run *out,
                      error *err) {
    out->bytes.len = 0;
    out->records.len = 0;
    reading r = {.log = (local_log *)base, .query = query, .run = out, .at = *at};
    status result = read_spans(&r, err);
    // The records before a fault are good. The next read starts at the fault, and reports it.
    if (out->records.len == 0)
        TRY(result);
    point_into_bytes(out);
    *at = r.at;
    return OK;
}
