/* put.h: writing records. A caller decodes them straight into a put, and submits that.
 *
 *     buffer *data = put_begin_record(&put);
 *     ... append the record's data ...
 *     put_end_record(&put, partition_key, NULL);
 *
 * Promise   When `done` gets OK, every record that was not throttled is durable and readable.
 *           They go by the stream's settings and shards at that moment, on whichever node those
 *           were changed: see streams_find_recent.
 * Threads   One at a time for a put.
 */
#pragma once
#include "base/pool.h"
#include "store/log/record_log.h"
#include "stream/numbering.h"
#include "stream/receipts.h"

enum {
    PUT_MAX_RECORDS = 500,
    PUT_MAX_BYTES = 10 << 20, // Data and keys together.
    PARTITION_KEY_MAX_CHARACTERS = 256,
};

typedef struct {
    uint128 hash_key;
    size_t offset; // In the batch.
    uint32_t data_bytes;
    uint16_t key_bytes;
    bool is_hashed; // The first entry is at once. Others may wait, to be hashed together.

    // For `done`.
    bool is_throttled;
    uint32_t shard;
    uint64_t position;
} put_entry;

// A zeroed put is empty and ready.
typedef struct {
    VEC(put_entry) entries;
    bool is_single; // PutRecord rather than PutRecords: it decides the wording and the metrics.
    bool is_indivisible;  // No record is throttled, whatever the profile.
    put_receipt *receipt; // Null, or the claim under which it is stored.

    // Runs once if put_submit succeeds: on any thread, perhaps before that returns. It may release
    // the put.
    void (*done)(void *context, status result, const error *err);
    void *context;

    log_append append;
    stream *stream; // The one that took it, which may have been made again. Held until `done` ends.
    task reroute;
    int reroutes;
    int64_t submitted_ns;
} stream_put;

// Spares growing: makes room for records of about so many bytes in all.
void put_reserve(stream_put *put, size_t bytes);

buffer *put_begin_record(stream_put *put);
// The key is at most PARTITION_KEY_MAX_CHARACTERS long, or empty. The hash may be null.
void put_end_record(stream_put *put, slice partition_key, const uint128 *explicit_hash);

// Whether the stream would take the put: ST_INVALID for a record that is too large or lacks a key.
MUST_USE status put_check(const stream_put *put, stream *s, error *err);

// Checks the put and starts it.
MUST_USE status put_submit(stream_put *put, stream *s, error *err);

void put_release(stream_put *put); // Leaves it empty and ready.

// ST_THROTTLED, in AWS's words.
MUST_USE status shard_throttled(const stream *s, uint32_t number, error *err);
