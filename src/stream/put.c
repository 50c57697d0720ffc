#include "stream/put.h"

#include "base/md5_lanes.h"
#include "base/memory.h"
#include "stream/internal.h"
#include "stream/metrics.h"

enum { SHARD_RECORDS_PER_SECOND = 1000, SHARD_BYTES_PER_SECOND = 1 << 20, MAX_REROUTES = 20 };

// 2^128 over the golden ratio: steps of this size spread evenly over any range of hash keys.
#define PLACEMENT_STEP ((uint128)0x9e3779b97f4a7c15 << 64 | 0xf39cc0605cedc835)

void put_reserve(stream_put *put, size_t bytes) {
    buffer_reserve(&put->append.batch.bytes, LOG_BATCH_HEADROOM + bytes);
}

buffer *put_begin_record(stream_put *put) {
    VEC_PUSH(&put->entries, (put_entry){.offset = log_batch_begin(&put->append.batch)});
    return &put->append.batch.bytes;
}

void put_end_record(stream_put *put, slice partition_key, const uint128 *explicit_hash) {
    put_entry *entry = &put->entries.items[put->entries.len - 1];
    entry->data_bytes = (uint32_t)log_batch_end(&put->append.batch, entry->offset, partition_key);
    entry->key_bytes = (uint16_t)partition_key.len;
    entry->is_hashed = explicit_hash || put->entries.len == 1;
    if (entry->is_hashed)
        entry->hash_key = explicit_hash ? *explicit_hash : hash_key_of(partition_key);
}

void put_release(stream_put *put) {
    buffer_release(&put->append.batch.bytes);
    vec_release(&put->entries);
    *put = (stream_put){0};
}

static size_t entry_bytes(const put_entry *entry) {
    return (size_t)entry->data_bytes + entry->key_bytes;
}

// Starts a message in AWS's words; the caller's text is the constraint.
static status refuse_member(const stream_put *put, const put_entry *entry, const char *value,
                            const char *member, error *err) {
    SCOPED(buffer_release) buffer path = {0};
    if (!put->is_single)
        buffer_format(&path, "records.%zu.member.", (size_t)(entry - put->entries.items) + 1);
    return fail_as(err, ST_INVALID, "Validation",
                   "1 validation error detected: %s at '%s%s' failed to satisfy constraint: %s",
                   value, buffer_text(&path), member, err->text);
}

static status check_against(const stream_put *put, const stream_settings *settings, error *err) {
    size_t max_data_bytes = (size_t)settings->max_record_kib * KIB;
    size_t total_bytes = 0;
    VEC_EACH (entry, &put->entries) {
        total_bytes += entry_bytes(entry);
        if (entry->data_bytes > max_data_bytes) {
            error_set(err, NULL, "Member must have length less than or equal to %zu",
                      max_data_bytes);
            return refuse_member(put, entry, "Value", "data", err);
        }
        if (entry->key_bytes == 0 && !settings->places_records) {
            error_set(err, NULL, "Member must not be null");
            return refuse_member(put, entry, "Value null", "partitionKey", err);
        }
    }
    if (!put->is_single && total_bytes > PUT_MAX_BYTES)
        return fail(err, ST_INVALID,
                    "The records and their keys come to %zu bytes; one call can take 10 MiB.",
                    total_bytes);
    return OK;
}

status put_check(const stream_put *put, stream *s, error *err) {
    stream_settings settings = stream_get_settings(s);
    return check_against(put, &settings, err);
}

status shard_throttled(const stream *s, uint32_t number, error *err) {
    return fail(err, ST_THROTTLED, "Rate exceeded for shard %s in stream %s under account %s.",
                shard_id_of(number).text, s->identity.name, stream_account(s));
}

static void hash_keys(const log_batch *batch, put_entry *entries, size_t count) {
    slice keys[MD5_LANES];
    for (size_t i = 0; i < count; i++) {
        const put_entry *entry = &entries[i];
        size_t key_offset = entry->offset + LOG_RECORD_HEADER_BYTES + entry->data_bytes;
        keys[i] = slice_of(batch->bytes.ptr + key_offset, entry->key_bytes);
    }
    uint8_t hashes[MD5_LANES][MD5_BYTES];
    md5_of_each(keys, count, hashes);
    for (size_t i = 0; i < count; i++) {
        if (!entries[i].is_hashed)
            entries[i].hash_key = hash_key_from_md5(hashes[i]);
    }
}

static live_shard *route(const stream *s, uint128 hash_key) {
    const shard_route *first = s->routes.items;
    for (size_t count = s->routes.len; count > 1; count -= count / 2)
        first += first[count / 2 - 1].last_hash < hash_key ? count / 2 : 0;
    return first->to;
}

static bool takes_record(shard_traffic *traffic, size_t bytes) {
    return rate_limit_take(&traffic->records_in, 1, SHARD_RECORDS_PER_SECOND) &&
           rate_limit_take(&traffic->bytes_in, (int64_t)bytes, SHARD_BYTES_PER_SECOND);
}

// Gives each record its shard. The put then counts as in flight, which holds off resharding.
static status admit(stream_put *put, stream *s, error *err) {
    LOCK_SCOPE(&s->lock);
    while (s->is_paused)
        condition_wait(&s->puts_changed, &s->lock);
    if (s->is_deleted)
        return stream_not_found(s->service, s->identity.name, err);
    if (s->is_in_doubt)
        return fail(err, ST_UNAVAILABLE, "A change to stream %s could not be stored. Try again.",
                    s->identity.name);
    TRY(check_against(put, &s->settings, err));

    bool is_strict = stream_is_strict(s) && !put->is_indivisible && put->reroutes == 0;
    VEC_EACH (entry, &put->entries) {
        if (entry->is_throttled)
            continue;
        uint128 hash_key = entry->hash_key;
        if (s->settings.places_records)
            hash_key = s->last_placed_hash += PLACEMENT_STEP;
        live_shard *to = route(s, hash_key);
        entry->shard = to->shard.number;
        entry->is_throttled = is_strict && !takes_record(&to->traffic, entry_bytes(entry));
        to->traffic.half_bytes[hash_key > shard_middle(&to->shard)] += entry_bytes(entry);
    }
    put->append.revision = put->receipt ? put->receipt->revision : s->revision;
    s->puts_in_flight++;
    return OK;
}

// Writes the shards into the batch, and closes the gaps that throttled records leave.
static void pack_batch(stream_put *put) {
    log_batch *batch = &put->append.batch;
    *batch = (log_batch){.bytes = batch->bytes};
    size_t end = LOG_BATCH_HEADROOM;
    VEC_EACH (entry, &put->entries) {
        if (entry->is_throttled)
            continue;
        size_t bytes = LOG_RECORD_HEADER_BYTES + entry_bytes(entry);
        if (entry->offset != end)
            memmove(batch->bytes.ptr + end, batch->bytes.ptr + entry->offset, bytes);
        entry->offset = end;
        log_batch_set_shard(batch, end, entry->shard);
        batch->count++;
        end += bytes;
    }
    batch->bytes.len = end;
}

static void measure_shards(const stream_put *put, uint32_t enabled) {
    VEC_EACH (entry, &put->entries) {
        shard_measure(put->stream, enabled, entry->shard, METRIC_WRITE_THROTTLED,
                      entry->is_throttled);
        if (entry->is_throttled)
            continue;
        shard_measure(put->stream, enabled, entry->shard, METRIC_INCOMING_RECORDS, 1);
        shard_measure(put->stream, enabled, entry->shard, METRIC_INCOMING_BYTES,
                      (double)entry_bytes(entry));
    }
}

static double billed_bytes(const stream_put *put) {
    size_t bytes = 0;
    VEC_EACH (entry, &put->entries)
        bytes += entry->is_throttled ? 0 : billed_record_bytes(entry_bytes(entry));
    return (double)bytes;
}

static void measure_put(const stream_put *put, bool is_stored, uint32_t shard_metrics) {
    stream *s = put->stream;
    const log_batch *batch = &put->append.batch;
    size_t header_bytes = (size_t)batch->count * LOG_RECORD_HEADER_BYTES;
    double admitted = batch->count;
    double stored = is_stored ? admitted : 0;
    double bytes = is_stored ? (double)(log_batch_body(batch).len - header_bytes) : 0;
    double total = (double)put->entries.len;
    double latency_ms = (double)(monotonic_ns() - put->submitted_ns) / 1e6;

    stream_measure(s, METRIC_INCOMING_BYTES, bytes);
    stream_measure(s, METRIC_INCOMING_RECORDS, stored);
    stream_measure(s, METRIC_BILLED_BYTES, is_stored ? billed_bytes(put) : 0);
    stream_measure(s, METRIC_WRITE_THROTTLED, total - admitted);
    if (is_stored && shard_metrics)
        measure_shards(put, shard_metrics);
    if (put->is_single) {
        stream_measure(s, METRIC_PUT_RECORD_BYTES, bytes);
        stream_measure(s, METRIC_PUT_RECORD_LATENCY, latency_ms);
        stream_measure(s, METRIC_PUT_RECORD_SUCCESS, stored);
        return;
    }
    stream_measure(s, METRIC_PUT_RECORDS_BYTES, bytes);
    stream_measure(s, METRIC_PUT_RECORDS_LATENCY, latency_ms);
    stream_measure(s, METRIC_PUT_RECORDS_SUCCESS, stored > 0);
    stream_measure(s, METRIC_PUT_RECORDS_TOTAL, total);
    stream_measure(s, METRIC_PUT_RECORDS_SUCCESSFUL, stored);
    stream_measure(s, METRIC_PUT_RECORDS_FAILED, admitted - stored);
    stream_measure(s, METRIC_PUT_RECORDS_THROTTLED, total - admitted);
}

static void finish_put(stream_put *put, status result, const error *err) {
    SCOPED(stream_release) stream *s = put->stream;
    uint64_t position = put->append.first_position;
    VEC_EACH (entry, &put->entries) {
        if (!entry->is_throttled)
            entry->position = position++;
    }
    if (succeeded(result))
        stream_wake_watchers(s);
    measure_put(put, succeeded(result), stream_get_settings(s).shard_metrics);
    buffer_release(&put->append.batch.bytes);
    put->done(put->context, result, err);
}

static void on_appended(void *context, status result, const error *err) {
    stream_put *put = context;
    stream *s = put->stream;
    mutex_lock(&s->lock);
    if (--s->puts_in_flight == 0)
        condition_broadcast(&s->puts_changed);
    mutex_unlock(&s->lock);
    if (failed(result) && error_is(err, "Fenced"))
        pool_submit(s->service->rerouters, &put->reroute);
    else
        finish_put(put, result, err);
}

static status start_put(stream_put *put, error *err) {
    record_log *log;
    TRY(stream_log(put->stream, &log, err));
    TRY(admit(put, put->stream, err));
    pack_batch(put);
    if (put->append.batch.count == 0)
        on_appended(put, OK, err);
    else
        record_log_append(log, &put->append);
    return OK;
}

// Starts it in the stream that now has the name, as far as `find` knows.
static status restart_put(stream_put *put,
                          status (*find)(stream_service *, const char *, stream **, error *),
                          error *err) {
    stream *current;
    TRY(find(put->stream->service, put->stream->identity.arn, &current, err));
    stream_release(&put->stream);
    put->stream = current;
    if (put->receipt)
        TRY(receipt_confirm(put->receipt, current, err));
    return start_put(put, err);
}

// The log has learnt of the fence that refused the put, so the stream only needs to catch up.
static void reroute(void *argument) {
    stream_put *put = argument;
    error err;
    status result = fail(&err, ST_UNAVAILABLE, "Stream %s keeps changing. Try again.",
                         put->stream->identity.name);
    if (++put->reroutes <= MAX_REROUTES)
        result = restart_put(put, streams_find_recent, &err);
    if (failed(result))
        finish_put(put, result, &err);
}

status put_submit(stream_put *put, stream *s, error *err) {
    put->stream = stream_retain(s);
    put->submitted_ns = monotonic_ns();
    put->append.done = on_appended;
    put->append.context = put;
    put->reroute = (task){.run = reroute, .argument = put};
    for (size_t done = 1; done < put->entries.len; done += MD5_LANES) {
        size_t count = MIN(put->entries.len - done, MD5_LANES);
        hash_keys(&put->append.batch, put->entries.items + done, count);
    }
    // No fence checks a refusal, so it must not come from settings that are out of date.
    status result = start_put(put, err);
    if (result.code == ST_INVALID || result.code == ST_NOT_FOUND)
        result = restart_put(put, streams_find_arn, err);
    if (failed(result))
        stream_release(&put->stream);
    return result;
}
