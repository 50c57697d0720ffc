#include "store/log/reading.h"

#include "base/memory.h"

status log_trimmed(error *err) {
    return fail_as(err, ST_CONFLICT, "PositionTrimmed",
                   "The records at this position have passed the stream's retention period.");
}

status log_beyond(error *err) {
    return fail_as(err, ST_CONFLICT, "PositionBeyondLog",
                   "The position is beyond what the stream's log holds. The server's data may "
                   "have been restored from a backup that is older than the position.");
}

log_reading reading_start(log_cursor at, const log_query *query, log_run *into) {
    into->bytes.len = 0;
    into->records.len = 0;
    return (log_reading){.query = query, .run = into, .at = at};
}

bool reading_wants_shards(const log_reading *r, uint64_t shard_mask) {
    return r->query->shard == LOG_ALL_SHARDS || (shard_mask & log_shard_bit(r->query->shard));
}

static bool may_be_wanted(const log_reading *r, const batch_header *header) {
    return reading_wants_shards(r, header->shard_mask) &&
           (r->run->records.len > 0 || header->arrival_ms >= r->query->not_before_ms);
}

status reading_consider(log_reading *r, const batch_header *header, bool *is_wanted, error *err) {
    const log_query *query = r->query;
    uint64_t position = r->at.position;
    *is_wanted = false;
    if (query->is_exact && position > header->previous_end && position < header->first_position)
        return log_beyond(err);
    if (header->previous_end >= query->end) {
        r->is_full = true;
    } else if (!may_be_wanted(r, header)) {
        r->searched_bytes += MIN(batch_bytes(header), 8 * KIB);
        r->at.position = batch_end(header);
    } else {
        r->is_full =
            r->run->records.len > 0 && r->run->bytes.len + header->body_bytes > query->max_bytes;
        *is_wanted = !r->is_full;
    }
    return OK;
}

// The run's slices are set only when it is complete, since its bytes may yet move.
bool reading_select(log_reading *r, const batch_header *header) {
    const log_query *query = r->query;
    buffer *bytes = &r->run->bytes;
    size_t body_start = bytes->len - header->body_bytes;
    r->searched_bytes += batch_bytes(header);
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
        r->is_full = r->at.position == query->end; // Merging may have made one batch of two.
        if (query->shard != LOG_ALL_SHARDS && query->shard != record.shard)
            continue;
        size_t packed_bytes = (size_t)(body.rest.ptr - packed);
        if (packed != bytes->ptr + bytes->len)
            memmove(bytes->ptr + bytes->len, packed, packed_bytes);
        bytes->len += packed_bytes;
        VEC_PUSH(&r->run->records, record);
        r->is_full = r->is_full || r->run->records.len >= query->max_records;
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

status reading_finish(log_reading *r, status result, log_cursor *at) {
    if (r->run->records.len == 0)
        TRY(result);
    point_into_bytes(r->run);
    *at = r->at;
    return OK;
}
