/* read.h: reading one shard, as GetRecords and subscriptions do.
 *
 * Promise   Records come in order. Those past the retention period are passed over.
 * Failure   ST_THROTTLED past AWS's rates, if the profile is strict. ST_CORRUPT names the damage.
 * Threads   Any.
 */
#pragma once
#include "store/log/record_log.h"
#include "stream/shards.h"

// A page holds at most so many bytes of records, or else those of one put.
enum { PAGE_MAX_BYTES = 4 << 20, PAGE_MAX_RECORDS = 10000 };

typedef enum {
    START_AT_SEQUENCE,
    START_AFTER_SEQUENCE,
    START_OLDEST,
    START_LATEST,
    START_AT_TIME,
} start_kind;

typedef struct {
    start_kind kind;
    const char *sequence_number;
    int64_t time_ms;
} shard_start;

// Plain numbers that hold across restarts, so a client may keep them.
typedef struct {
    uint32_t shard;
    log_cursor at;
    int64_t not_before_ms;
} shard_cursor;

// A zeroed page is ready, and may be read into again and again.
typedef struct {
    log_run run;
    int64_t behind_ms; // 0 only when the cursor has caught up.
    bool has_ended;    // The shard is closed, and the cursor is past its last record.
} shard_page;

MUST_USE status stream_seek(stream *s, const char *shard_id_text, const shard_start *start,
                            shard_cursor *out, error *err);

// Moves the cursor. `consumer_name` is null but for subscriptions, which have rates of their own.
MUST_USE status stream_read(stream *s, shard_cursor *from, size_t max_records,
                            const char *consumer_name, shard_page *out, error *err);

static inline void shard_page_release(shard_page *page) {
    log_run_release(&page->run);
}
