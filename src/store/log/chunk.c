#include "store/log/chunk.h"

#include "base/digest.h"
#include "base/random.h"

#include <inttypes.h>
#include <stdio.h>

#define CHUNK_MAGIC SLICE("CALVECHK")

enum { FORMAT_VERSION = 1, COPY_STEP_BYTES = 256 * KIB };

log_object_path log_object_new_path(void) {
    log_object_path path;
    snprintf(path.text, sizeof path.text, "log/%s", uuid_random().text);
    return path;
}

log_chunk chunk_begin(int64_t log_id, buffer *object) {
    log_chunk chunk = {.log_id = log_id, .salt = random_u64(), .offset = object->len};
    buffer_append(object, CHUNK_MAGIC);
    buffer_append_le32(object, FORMAT_VERSION);
    chunk.size_bytes = object->len - chunk.offset;
    return chunk;
}

void chunk_add(log_chunk *chunk, const log_batch *batch, uint64_t position, int64_t arrival_ms,
               buffer *object) {
    slice body = log_batch_body(batch);
    batch_header header = {
        .body_checksum = crc32c_add(0, body),
        .body_bytes = (uint32_t)body.len,
        .count = batch->count,
        .first_position = position - chunk->first_position,
        .previous_end = chunk->end - chunk->first_position,
        .arrival_ms = arrival_ms - chunk->arrival_ms,
        .shard_mask = batch->shard_mask,
    };
    batch_header_encode(&header, chunk->salt, chunk->size_bytes,
                        buffer_extend(object, BATCH_HEADER_BYTES));
    buffer_append(object, body);
    chunk->end = position + batch->count;
    chunk->count += batch->count;
    chunk->shard_mask |= batch->shard_mask;
    chunk->size_bytes += batch_bytes(&header);
}

// Records make one batch as long as they follow each other and arrived together.
static void add_run(log_chunk *chunk, const log_run *run, buffer *object) {
    log_batch batch = {0};
    VEC_EACH (record, &run->records) {
        size_t offset = log_batch_begin(&batch);
        buffer_append(&batch.bytes, record->data);
        log_batch_end(&batch, offset, record->key);
        log_batch_set_shard(&batch, offset, record->shard);

        const log_record *next = record + 1;
        if (next < run->records.items + run->records.len &&
            next->position == record->position + 1 && next->arrival_ms == record->arrival_ms)
            continue;
        chunk_add(chunk, &batch, record->position + 1 - batch.count, record->arrival_ms, object);
        batch.bytes.len = 0;
        batch = (log_batch){.bytes = batch.bytes};
    }
    buffer_release(&batch.bytes);
}

status chunk_copy(record_log *from, int64_t log_id, log_cursor *at, uint64_t end, buffer *object,
                  log_chunk *out, error *err) {
    *out = chunk_begin(log_id, object);
    out->previous_end = at->position;
    SCOPED(log_run_release) log_run run = {0};
    while (at->position < end && out->size_bytes < CHUNK_FULL_BYTES) {
        log_query query = {
            .shard = LOG_ALL_SHARDS,
            .end = end,
            .not_before_ms = INT64_MIN,
            .max_records = SIZE_MAX,
            .max_bytes = COPY_STEP_BYTES,
        };
        TRY(record_log_read(from, at, &query, &run, err));
        if (run.records.len == 0)
            return fail(err, ST_CORRUPT, "Record log %" PRId64 " ends too early.", log_id);
        if (out->count == 0) {
            out->first_position = out->end = run.records.items->position;
            out->arrival_ms = run.records.items->arrival_ms;
        }
        add_run(out, &run, object);
    }
    return OK;
}

typedef struct {
    const log_chunk *chunk;
    cursor rest;
    batch_header header; // The current batch's, with its true positions and time.
    slice body;
} chunk_walk;

static status chunk_damage(const log_chunk *chunk, const char *what, error *err) {
    return fail(err, ST_CORRUPT,
                "The record log is damaged in the store's object %s at offset %" PRIu64 ": %s.",
                chunk->object.text, chunk->offset, what);
}

static status walk_start(const log_chunk *chunk, slice bytes, chunk_walk *out, error *err) {
    *out = (chunk_walk){
        .chunk = chunk,
        .rest = cursor_over(bytes),
        .header = {.first_position = chunk->previous_end},
    };
    slice magic = cursor_bytes(&out->rest, CHUNK_MAGIC.len);
    uint32_t version = cursor_le32(&out->rest);
    if (out->rest.failed || !slice_equal(magic, CHUNK_MAGIC))
        return chunk_damage(chunk, "no chunk starts there", err);
    if (version != FORMAT_VERSION)
        return fail(err, ST_UNSUPPORTED, "%s has log format %u, which this Calve cannot read.",
                    chunk->object.text, version);
    return OK;
}

static status walk_next(chunk_walk *walk, error *err) {
    const log_chunk *chunk = walk->chunk;
    batch_header *header = &walk->header;
    uint64_t previous_end = batch_end(header);
    uint64_t offset = chunk->size_bytes - walk->rest.rest.len;
    if (!batch_header_decode(cursor_bytes(&walk->rest, BATCH_HEADER_BYTES), chunk->salt, offset,
                             header))
        return chunk_damage(chunk, "a batch's header fails its checksum", err);
    walk->body = cursor_bytes(&walk->rest, header->body_bytes);
    header->previous_end = previous_end;
    header->first_position += chunk->first_position;
    header->arrival_ms = (int64_t)((uint64_t)header->arrival_ms + (uint64_t)chunk->arrival_ms);
    if (walk->rest.failed || header->count == 0 || header->first_position < previous_end ||
        batch_end(header) > chunk->end)
        return chunk_damage(chunk, "a batch does not fit its chunk", err);
    return OK;
}

static status walk_take_body(const chunk_walk *walk, buffer *out, error *err) {
    if (crc32c_add(0, walk->body) != walk->header.body_checksum)
        return chunk_damage(walk->chunk, "a batch's records fail their checksum", err);
    buffer_append(out, walk->body);
    return OK;
}

status chunk_read(const log_chunk *chunk, slice bytes, log_reading *r, error *err) {
    chunk_walk walk;
    TRY(walk_start(chunk, bytes, &walk, err));
    while (r->at.position < chunk->end && !r->is_full) {
        TRY(walk_next(&walk, err));
        bool is_wanted = false;
        if (r->at.position < batch_end(&walk.header))
            TRY(reading_consider(r, &walk.header, &is_wanted, err));
        if (!is_wanted)
            continue;
        TRY(walk_take_body(&walk, &r->run->bytes, err));
        if (!reading_select(r, &walk.header))
            return chunk_damage(chunk, "a batch's records overrun it", err);
    }
    return OK;
}
