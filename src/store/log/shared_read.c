// Reading a shared log: one query lists the next chunks, and several are fetched at once.
#include "store/log/reading.h"
#include "store/log/shared_log.h"

#include <inttypes.h>

enum { CHUNKS_PER_QUERY = 128 };

// How much a read of one shard may look through before it returns what it has.
#define SEARCH_LIMIT_BYTES (16 * MIB)

// Far less than the time for which the bytes of a merged or trimmed chunk remain.
#define LISTING_LIFE_MS SECOND_MS

typedef struct {
    shared_log *log;
    log_reading reading;
    uint64_t end;

    log_chunks chunks;
    size_t next;                           // The index of the chunk at the cursor.
    cached_chunk *asked[CHUNKS_PER_QUERY]; // Null for a chunk that has not been asked for.
} shared_reading;

static void drop_request(shared_reading *r, size_t index) {
    if (r->asked[index])
        cached_chunk_release(r->asked[index]);
    r->asked[index] = NULL;
}

static void shared_reading_release(shared_reading *r) {
    for (size_t i = 0; i < r->chunks.len; i++)
        drop_request(r, i);
    vec_release(&r->chunks);
}

// Keeps as many chunks on their way as the run can still take, in a quarter of the cache.
static void ask_ahead(shared_reading *r) {
    const log_query *query = r->reading.query;
    size_t bytes = r->reading.run->bytes.len;
    size_t records = r->reading.run->records.len;
    size_t max_bytes = MIN(query->max_bytes, bytes + r->log->store->uses.memory_bytes / 4);
    size_t asked = 0;
    for (size_t i = r->next; i < r->chunks.len && asked < CHUNK_FETCHES; i++) {
        const log_chunk *chunk = &r->chunks.items[i];
        if (!reading_wants_shards(&r->reading, chunk->shard_mask))
            continue;
        bytes += chunk->size_bytes;
        if (asked > 0 &&
            (bytes > max_bytes || records >= query->max_records || chunk->previous_end >= r->end))
            return;
        if (!r->asked[i])
            r->asked[i] = chunk_cache_ask(r->log->store->cache, chunk);
        records += chunk->count;
        asked++;
    }
}

static status take_chunk(shared_reading *r, error *err) {
    const log_chunk *chunk = &r->chunks.items[r->next];
    if (!reading_wants_shards(&r->reading, chunk->shard_mask)) {
        r->reading.searched_bytes += 8 * KIB;
        r->reading.at.position = chunk->end;
        return OK;
    }
    ask_ahead(r);
    slice bytes;
    TRY(cached_chunk_await(r->asked[r->next], &bytes, err));
    status result = chunk_read(chunk, bytes, &r->reading, err);
    if (result.code == ST_CORRUPT)
        cached_chunk_distrust(r->asked[r->next]);
    drop_request(r, r->next);
    return result;
}

static status explain_gap(shared_log *log, uint64_t position, error *err) {
    TRY(record_log_refresh(&log->base, NULL, err));
    log_extent extent = record_log_extent(&log->base);
    if (extent.fence == LOG_ERASED)
        return fail(err, ST_NOT_FOUND, "The stream has been deleted.");
    if (position < extent.start)
        return log_trimmed(err);
    return fail(err, ST_CORRUPT,
                "Record log %" PRId64
                " is damaged: the metadata lists no chunk at position %" PRIu64 ".",
                log->id, position);
}

static bool is_listed(const shared_log *log, uint64_t position) {
    const log_chunks *listed = &log->listed;
    return listed->len > 0 && monotonic_ms() - log->listed_ms < LISTING_LIFE_MS &&
           listed->items[0].previous_end <= position &&
           position < listed->items[listed->len - 1].end;
}

static status list_chunks(shared_reading *r, error *err) {
    shared_log *log = r->log;
    uint64_t position = r->reading.at.position;
    LOCK_SCOPE(&log->listing_lock);
    if (!is_listed(log, position)) {
        log->listed_ms = monotonic_ms();
        vec_release(&log->listed);
        TRY(log_index_read_chunks(log->store->uses.meta, log->id, position,
                                  MIN(r->reading.query->max_records, CHUNKS_PER_QUERY),
                                  &log->listed, err));
    }
    r->next = r->chunks.len = 0;
    VEC_EACH (chunk, &log->listed) {
        if (chunk->end > position)
            VEC_PUSH(&r->chunks, *chunk);
    }
    return OK;
}

// A position past the known end may have come from another node.
static status find_end(shared_reading *r, error *err) {
    const log_query *query = r->reading.query;
    uint64_t position = r->reading.at.position;
    log_extent extent = record_log_extent(&r->log->base);
    if (MAX(position, query->end == LOG_NO_END ? 0 : query->end) > extent.end.position) {
        TRY(record_log_refresh(&r->log->base, NULL, err));
        extent = record_log_extent(&r->log->base);
    }
    if (position < extent.start)
        return log_trimmed(err);
    if (position > extent.end.position && query->is_exact)
        return log_beyond(err);
    r->end = MIN(query->end, extent.end.position);
    return OK;
}

static status read_chunks(shared_reading *r, error *err) {
    log_reading *reading = &r->reading;
    TRY(find_end(r, err));
    for (; !reading->is_full && reading->at.position < r->end; r->next++) {
        if (r->next == r->chunks.len)
            TRY(list_chunks(r, err));
        if (r->chunks.len == 0 || r->chunks.items[r->next].previous_end > reading->at.position)
            return explain_gap(r->log, reading->at.position, err);
        TRY(take_chunk(r, err));
        if (reading->query->shard != LOG_ALL_SHARDS &&
            reading->searched_bytes >= SEARCH_LIMIT_BYTES)
            break;
    }
    return OK;
}

status shared_log_read(record_log *base, log_cursor *at, const log_query *query, log_run *out,
                       error *err) {
    SCOPED(shared_reading_release)
    shared_reading r = {
        .log = (shared_log *)base,
        .reading = reading_start(*at, query, out),
    };
    r.log->last_read_ms = monotonic_ms();
    return reading_finish(&r.reading, read_chunks(&r, err), at);
}
