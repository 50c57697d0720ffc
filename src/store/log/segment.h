/* segment.h: one file of a local log. docs/formats/log.md gives the layout and the rules.
 *
 * Threads   One at a time.
 */
#pragma once
#include "base/filesystem.h"
#include "store/log/batch.h"

enum { SEGMENT_HEADER_BYTES = 32, BATCH_HEADER_BYTES = LOG_BATCH_HEADROOM };

// A header with no records is a marker: it only tells how far the file was synced.
typedef struct {
    uint32_t body_checksum;
    uint32_t body_bytes;
    uint32_t count;
    uint64_t first_position;
    uint64_t previous_end; // The position after the record before this batch.
    uint64_t synced_bytes; // So much of the file was durable before this batch was written.
    int64_t arrival_ms;
    uint64_t shard_mask;
} batch_header;

static inline uint64_t batch_end(const batch_header *header) {
    return header->first_position + header->count;
}

static inline uint64_t batch_bytes(const batch_header *header) {
    return BATCH_HEADER_BYTES + (uint64_t)header->body_bytes;
}

// The salt and the offset go into the checksum, so that a record's data cannot pass for a header.
void batch_header_encode(const batch_header *header, uint64_t salt, uint64_t offset,
                         uint8_t into[BATCH_HEADER_BYTES]);
MUST_USE bool batch_header_decode(slice bytes, uint64_t salt, uint64_t offset, batch_header *out);

// Where a segment's good bytes end.
typedef struct {
    uint64_t salt;
    uint64_t size_bytes;
    uint64_t end; // The position after its last record.
} segment_tail;

// Makes an empty segment for the records from `base` on, atomically and durably.
MUST_USE status segment_create(const filesystem *fs, const char *path, uint64_t base,
                               segment_tail *out, error *err);

// Finds the end of a log's last segment, cuts off a torn tail and syncs the rest.
MUST_USE status segment_recover(const filesystem *fs, const char *path, uint64_t base,
                                segment_tail *out, error *err);

// Reads every record, up to the position `end` where the next segment begins or, in the last
// segment, as far as recovery would keep. Adds them to *record_count.
MUST_USE status segment_check(const filesystem *fs, const char *path, uint64_t base, uint64_t end,
                              uint64_t *record_count, error *err);

// Writes a marker at the tail, where the next batch will overwrite it. It need not succeed.
void segment_mark_synced(file *f, const segment_tail *tail);

// An open segment. Small reads share one read of the file.
typedef struct {
    file *file;
    uint64_t salt;
    uint64_t size_bytes; // Nothing past this is read.
    buffer window;
    uint64_t window_offset;
} segment;

// Looks at no more than the first `max_bytes` of the file.
MUST_USE status segment_open(const filesystem *fs, const char *path, file_mode mode, uint64_t base,
                             uint64_t max_bytes, segment *out, error *err);
void segment_close(segment *s);

// Both fail with ST_CORRUPT if the bytes are not what was written.
MUST_USE status segment_read_header(segment *s, uint64_t offset, batch_header *out, error *err);
MUST_USE status segment_read_body(segment *s, uint64_t offset, const batch_header *header,
                                  buffer *out, error *err);

// ST_CORRUPT, naming the file and the offset.
MUST_USE status segment_damage(const segment *s, uint64_t offset, const char *what, error *err);
