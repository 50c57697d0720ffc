/* batch.h: records packed for one append, in the form in which every backend stores them.
 *
 * A record is: data length (u32), shard (u32), key length (u16), the data, the key. A producer
 * decodes straight into `bytes`, between log_batch_begin and log_batch_end.
 */
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

enum {
    LOG_BATCH_HEADROOM = 64, // Bytes before the first record, for a backend's own header.
    LOG_RECORD_HEADER_BYTES = 10,
    LOG_BATCH_MAX_BYTES = 32 << 20,
};

// A zeroed batch is empty and ready.
typedef struct {
    buffer bytes;
    uint32_t count;
    uint64_t shard_mask; // The log_shard_bit of each record.
} log_batch;

typedef struct {
    slice data;
    slice key;
    int64_t arrival_ms;
    uint64_t position;
    uint32_t shard;
} log_record;

// Lets a reader of one shard pass over most batches that hold nothing for it.
static inline uint64_t log_shard_bit(uint32_t shard) {
    return UINT64_C(1) << (shard % 64);
}

// Starts a record and returns its offset. The caller then appends its data to batch->bytes.
static inline size_t log_batch_begin(log_batch *batch) {
    if (batch->bytes.len == 0)
        buffer_extend(&batch->bytes, LOG_BATCH_HEADROOM);
    size_t offset = batch->bytes.len;
    buffer_extend(&batch->bytes, LOG_RECORD_HEADER_BYTES);
    return offset;
}

// Completes the record at `offset`, and returns the length of its data.
static inline size_t log_batch_end(log_batch *batch, size_t offset, slice key) {
    size_t data_bytes = batch->bytes.len - offset - LOG_RECORD_HEADER_BYTES;
    store_le32(batch->bytes.ptr + offset, (uint32_t)data_bytes);
    store_le16(batch->bytes.ptr + offset + 8, (uint16_t)key.len);
    buffer_append(&batch->bytes, key);
    batch->count++;
    return data_bytes;
}

// Every record needs this before the batch is appended.
static inline void log_batch_set_shard(log_batch *batch, size_t offset, uint32_t shard) {
    store_le32(batch->bytes.ptr + offset + 4, shard);
    batch->shard_mask |= log_shard_bit(shard);
}

static inline slice log_batch_body(const log_batch *batch) {
    return slice_drop(buffer_view(&batch->bytes), LOG_BATCH_HEADROOM);
}

// Reads one record's data, key and shard.
static inline log_record log_record_read(cursor *body) {
    log_record record = {0};
    uint32_t data_bytes = cursor_le32(body);
    record.shard = cursor_le32(body);
    uint16_t key_bytes = cursor_le16(body);
    record.data = cursor_bytes(body, data_bytes);
    record.key = cursor_bytes(body, key_bytes);
    return record;
}
