/* chunk.h: consecutive batches of one shared log, as they lie in an object.
 *
 * The bytes are written before their positions are known, so they count positions and times from
 * those in the chunk's row.
 */
#pragma once
#include "base/clock.h"
#include "base/memory.h"
#include "store/log/reading.h"
#include "store/log/record_log.h"
#include "store/log/segment.h"

#define CHUNK_FULL_BYTES (2 * MIB) // Only one large batch makes a chunk longer.
// Retention drops whole chunks, so a slow stream's must not span too many positions.
#define CHUNK_MAX_SPAN log_position_at(HOUR_MS)

typedef struct {
    char text[48];
} log_object_path;

log_object_path log_object_new_path(void);

// A chunk's row.
typedef struct {
    int64_t log_id;
    uint64_t previous_end; // The log's end before it.
    uint64_t first_position;
    uint64_t end;
    int64_t arrival_ms; // Of its first batch.
    uint64_t shard_mask;
    uint32_t count;
    uint64_t salt; // Random: it ties the row to the bytes, and names them in the cache.
    log_object_path object;
    uint64_t offset;
    size_t size_bytes;
} log_chunk;

typedef VEC(log_chunk) log_chunks;

// Starts a chunk at the end of an object's bytes, at position and time 0.
log_chunk chunk_begin(int64_t log_id, buffer *object);

// Adds a batch to the object's last chunk. Its position and arrival count like the chunk's own.
void chunk_add(log_chunk *chunk, const log_batch *batch, uint64_t position, int64_t arrival_ms,
               buffer *object);

// Adds a chunk to the object with a log's records from *at on, until `end` or until it is full.
// There must be some. They keep their positions.
MUST_USE status chunk_copy(record_log *from, int64_t log_id, log_cursor *at, uint64_t end,
                           buffer *object, log_chunk *out, error *err);

// Shows a reading the batches in a chunk's bytes, until it is full or has passed them all. Bytes
// that are not what was written are ST_CORRUPT, naming the object and the chunk's offset in it.
MUST_USE status chunk_read(const log_chunk *chunk, slice bytes, log_reading *r, error *err);
