// Removing a shared log's chunks: by retention, after its erasure, and by merging small ones, which
// keeps the rows few and lets a slow stream's backlog be read with few requests.
#include "store/log/shared_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CHUNKS_PER_TRIM = 128, // Other writers of the metadata wait for each such transaction.
    CHUNKS_PER_MERGE = 1024,
    MERGE_AFTER_CHUNKS = 32,
    LEASES = 16, // The logs are shared out by their ids.
};

#define UPKEEP_PERIOD_MS (10 * SECOND_MS)

static status remove_until(shared_log *log, uint64_t end, error *err) {
    const shared_log_options *uses = &log->store->uses;
    log_span span = {.end = end};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(uses->meta, &txn, err));
    TRY(log_index_remove_chunks(txn, uses->backing, log->id, &span, err));
    TRY(meta_run(
        txn,
        SQL("UPDATE record_logs SET start_position = GREATEST(start_position, $2) WHERE id = $1",
            log->id, span.end),
        err));
    return meta_commit(txn, err);
}

static status trim_page(shared_log *log, uint64_t before, bool *has_more, error *err) {
    SCOPED(vec_release) log_chunks first = {0};
    TRY(log_index_read_chunks(log->store->uses.meta, log->id, 0, CHUNKS_PER_TRIM, &first, err));
    size_t count = 0;
    while (count < first.len && first.items[count].end <= before)
        count++;
    if (count > 0)
        TRY(remove_until(log, first.items[count - 1].end, err));
    *has_more = count == CHUNKS_PER_TRIM;
    LOCK_SCOPE(&log->lock);
    if (count < first.len)
        log->first_end = first.items[count].end;
    return OK;
}

status shared_log_trim(record_log *base, uint64_t before, error *err) {
    shared_log *log = (shared_log *)base;
    for (bool has_more = true; has_more && !log->store->is_closing;)
        TRY(trim_page(log, before, &has_more, err));
    return record_log_refresh(base, NULL, err);
}

status shared_log_start_clearing(shared_store *store, int64_t id, error *err) {
    shared_log *log = shared_log_unlisted(store, id);
    SCOPED(record_log_close) record_log *opened = &log->base;
    bool has_more;
    return trim_page(log, LOG_NO_END, &has_more, err);
}

static status clear_erased(shared_log *log, error *err) {
    TRY(shared_log_trim(&log->base, LOG_NO_END, err));
    return meta_write(log->store->uses.meta,
                      SQL("DELETE FROM record_logs WHERE id = $1"
                          " AND NOT EXISTS (SELECT 1 FROM record_chunks WHERE log_id = $1)",
                          log->id),
                      NULL, err);
}

// Does nothing if retention, or another node's merge, has changed the chunks meanwhile.
static status swap_in(const shared_log_options *uses, log_chunk *merged, error *err) {
    log_span span = {merged->previous_end, merged->end};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(uses->meta, &txn, err));
    TRY(log_index_remove_chunks(txn, uses->backing, merged->log_id, &span, err));
    if (span.after != merged->previous_end || span.end != merged->end)
        return OK;
    TRY(log_index_add_chunks(txn, &(log_chunks){merged, 1}, err));
    TRY(backing_keep(uses->backing, txn, merged->object.text, err));
    return meta_commit(txn, err);
}

static status merge_span(shared_log *log, log_span span, error *err) {
    const shared_log_options *uses = &log->store->uses;
    SCOPED(buffer_release) buffer object = {0};
    log_chunk merged;
    TRY(chunk_copy(&log->base, log->id, &(log_cursor){span.after}, span.end, &object, &merged,
                   err));
    TRY(log_object_register(uses->meta, uses->backing, &merged.object, err));
    TRY(backing_put(uses->backing, merged.object.text, buffer_view(&object), err));
    return swap_in(uses, &merged, err);
}

// How many of the chunks should become one; at least 1.
static size_t count_group(const log_chunk *chunks, size_t available, size_t *bytes) {
    *bytes = chunks[0].size_bytes;
    size_t count = 1;
    for (; count < available && chunks[0].size_bytes < CHUNK_SMALL_BYTES; count++) {
        const log_chunk *next = &chunks[count];
        if (next->size_bytes >= CHUNK_SMALL_BYTES || *bytes + next->size_bytes > CHUNK_FULL_BYTES ||
            next->end - chunks[0].first_position > CHUNK_MAX_SPAN)
            break;
        *bytes += next->size_bytes;
    }
    return count;
}

// Moves *position past the chunks, but for a last one that is still small: that may grow again.
static status merge_groups(shared_log *log, const log_chunks *chunks, uint64_t *position,
                           error *err) {
    for (size_t done = 0; done < chunks->len && !log->store->is_closing;) {
        const log_chunk *group = &chunks->items[done];
        size_t bytes;
        size_t count = count_group(group, chunks->len - done, &bytes);
        log_span span = {group->previous_end, group[count - 1].end};
        if (count > 1)
            TRY(merge_span(log, span, err));
        *position = bytes < CHUNK_SMALL_BYTES ? span.after : span.end;
        done += count;
    }
    return OK;
}

// One page in each round, so that a busy log does not keep the others waiting.
static status merge_page(shared_log *log, uint64_t position, int64_t small_chunks, bool *has_more,
                         error *err) {
    meta_store *meta = log->store->uses.meta;
    SCOPED(vec_release) log_chunks chunks = {0};
    TRY(log_index_read_chunks(meta, log->id, position, CHUNKS_PER_MERGE, &chunks, err));
    TRY(merge_groups(log, &chunks, &position, err));
    bool is_behind = chunks.len == CHUNKS_PER_MERGE || log->store->is_closing;
    *has_more = *has_more || is_behind;
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(meta, &txn, err));
    TRY(meta_run(txn,
                 SQL("UPDATE record_logs SET merged_position = $2,"
                     " small_chunks = GREATEST(small_chunks - $3, 0) WHERE id = $1",
                     log->id, position, is_behind ? 0 : small_chunks),
                 err));
    return meta_commit(txn, err);
}

static status keep_up(shared_store *store, const meta_row *row, bool *has_more, error *err) {
    int64_t id = row_int(row, 0);
    char lease[32];
    snprintf(lease, sizeof lease, "logs/%" PRId64, id % LEASES);
    bool is_held;
    TRY(lease_claim(store->uses.peers, lease, &is_held, err));
    if (!is_held)
        return OK;
    shared_log *log = shared_log_unlisted(store, id);
    SCOPED(record_log_close) record_log *opened = &log->base;
    if (row_int(row, 1) == LOG_ERASED)
        return clear_erased(log, err);
    return merge_page(log, (uint64_t)row_int(row, 2), row_int(row, 3), has_more, err);
}

// Returns whether there is more to do at once.
static bool keep_up_all(shared_store *store) {
    SCOPED(arena_release) arena mem = {0};
    meta_rows due;
    error err;
    if (failed(meta_read(store->uses.meta,
                         SQL("SELECT id, fence, merged_position, small_chunks FROM record_logs"
                             " WHERE small_chunks >= $1 OR fence = $2",
                             MERGE_AFTER_CHUNKS, LOG_ERASED),
                         &mem, &due, &err)))
        return false; // Those who wait for the metadata report its outage.
    bool has_more = false;
    for (size_t i = 0; i < due.len && !store->is_closing; i++) {
        status result = keep_up(store, &due.items[i], &has_more, &err);
        if (failed(result) && result.code != ST_CONFLICT && result.code != ST_NOT_FOUND)
            LOG_WARNING(&store->uses.rt->log, "Upkeep of record log %" PRId64 ": %s",
                        row_int(&due.items[i], 0), err.text);
    }
    return has_more;
}

// It looks at the clock every second, so that it follows a clock that jumps.
int64_t shared_logs_upkeep(void *argument) {
    shared_store *store = argument;
    int64_t now_ms = clock_now_ms(&store->uses.rt->clock);
    if (llabs(now_ms - store->last_upkeep_ms) < UPKEEP_PERIOD_MS)
        return SECOND_MS;
    if (keep_up_all(store))
        return 0;
    store->last_upkeep_ms = now_ms;
    return SECOND_MS;
}
