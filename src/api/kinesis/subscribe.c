// SubscribeToShard: a response that goes on for five minutes, as an AWS event stream.
#include "api/core/error_names.h"
#include "api/kinesis/reads.h"
#include "base/digest.h"
#include "base/rate_limit.h"

#define SUBSCRIPTION_LIFE_MS (5 * MINUTE_MS)

enum {
    HEARTBEAT_MS = 1000,
    STRICT_BYTES_PER_SECOND = 2 << 20,
    PRELUDE_BYTES = 12,
    CHECKSUM_BYTES = 4,
    STRING_HEADER = 7,
};

typedef struct {
    api_call *call;
    stream *stream;
    consumer who;
    subscription *subscription;
    shard_cursor from;
    int64_t ends_ms;
    int64_t heartbeat_ms; // When an event is due even without records, by monotonic_ms.
    bool has_begun;
    reservation memory; // For the event that the client is still taking.
    rate_limit rate;
    int64_t unpaid_bytes;
} feed;

static void write_header(buffer *out, const char *name, const char *value) {
    size_t length = strlen(value);
    buffer_append_byte(out, (uint8_t)strlen(name));
    buffer_append_text(out, name);
    buffer_append_byte(out, STRING_HEADER);
    buffer_append_byte(out, (uint8_t)(length >> 8));
    buffer_append_byte(out, (uint8_t)length);
    buffer_append_text(out, value);
}

// A message whose payload, one object, is being written.
typedef struct {
    wire payload;
    size_t start;
} message;

static message begin_message(const feed *f, bool is_exception, const char *type, buffer *out) {
    message m = {.payload = wire_for(f->call, out), .start = out->len};
    buffer_extend(out, PRELUDE_BYTES);
    write_header(out, ":message-type", is_exception ? "exception" : "event");
    write_header(out, is_exception ? ":exception-type" : ":event-type", type);
    write_header(out, ":content-type", kinesis_content_type(f->call));
    store_be32(out->ptr + m.start + 4, (uint32_t)(out->len - m.start - PRELUDE_BYTES));
    wire_open(&m.payload, '{');
    return m;
}

static void end_message(message *m) {
    wire_close(&m->payload, '}');
    buffer *out = m->payload.out;
    uint8_t *start = out->ptr + m->start;
    size_t length = out->len - m->start;
    store_be32(start, (uint32_t)(length + CHECKSUM_BYTES));
    store_be32(start + 8, crc32_add(0, slice_of(start, 8)));
    buffer_append_be32(out, crc32_add(0, slice_of(start, length)));
}

static void write_event(const feed *f, const shard_page *page, buffer *out) {
    message m = begin_message(f, false, "SubscribeToShardEvent", out);
    write_page(&m.payload, f->stream, f->from.shard, page);
    if (!page->has_ended) {
        number_text next =
            sequence_of_place(stream_identify(f->stream), f->from.shard, f->from.at.position);
        wire_plain(wire_key(&m.payload, "ContinuationSequenceNumber"), slice_text(next.text));
    }
    end_message(&m);
}

static bool may_read(feed *f) {
    if (f->call->services->profile->strict_aws && f->unpaid_bytes > 0 &&
        !rate_limit_take(&f->rate, f->unpaid_bytes, STRICT_BYTES_PER_SECOND))
        return false;
    f->unpaid_bytes = 0;
    return reserve_page(f->call, 0, &f->memory);
}

static status next_event(feed *f, buffer *out, http_progress *progress, error *err) {
    *progress = PRODUCED_WAIT;
    TRY(subscription_check(f->subscription, err));
    if (!may_read(f))
        return OK;
    SCOPED(shard_page_release) shard_page page = {0};
    TRY(stream_read(f->stream, &f->from, PAGE_MAX_RECORDS, f->who.name, &page, err));
    if (page.run.records.len > 0 || page.has_ended || monotonic_ms() >= f->heartbeat_ms) {
        write_event(f, &page, out);
        f->heartbeat_ms = monotonic_ms() + HEARTBEAT_MS;
        f->unpaid_bytes = (int64_t)page.run.bytes.len;
    }
    reservation_shrink(&f->memory, MIN(f->memory.bytes, page.behind_ms > 0 ? out->len : 0));
    if (page.has_ended)
        *progress = PRODUCED_END;
    else if (page.behind_ms > 0)
        *progress = PRODUCED_MORE;
    return OK;
}

static void wake(void *exchange) {
    http_wake(exchange);
}

static http_progress produce(void *context, buffer *out) {
    feed *f = context;
    reservation_release(&f->memory);
    if (!f->has_begun) {
        f->has_begun = true;
        subscription_watch(f->subscription, wake, f->call->http);
        message m = begin_message(f, false, "initial-response", out);
        end_message(&m);
        return PRODUCED_MORE;
    }
    if (clock_now_ms(&f->call->services->rt->clock) >= f->ends_ms)
        return PRODUCED_END;

    error err;
    http_progress progress;
    status result = next_event(f, out, &progress, &err);
    if (succeeded(result))
        return progress;
    message m = begin_message(f, true, api_name_error(f->call->service, result, &err)->name, out);
    wire_text(wire_key(&m.payload, "message"), slice_text(err.text));
    end_message(&m);
    return PRODUCED_END;
}

static void close_feed(void *context) {
    feed *f = context;
    subscription_close(&f->subscription);
    reservation_release(&f->memory);
}

status subscribe_to_shard(api_call *call, error *err) {
    feed *f = ARENA_NEW(call->mem, feed);
    shard_start start;
    TRY(read_start(doc_get(call->input, "StartingPosition"), "Type", "SequenceNumber", &start,
                   err));
    TRY(kinesis_stream(call, &f->stream, err));
    TRY(consumer_find(f->stream, call->resource.arn, NULL, call->mem, &f->who, err));
    TRY(stream_seek(f->stream, doc_text(call->input, "ShardId"), &start, &f->from, err));
    TRY(stop_if_dry_run(call, err));

    f->call = call;
    f->ends_ms = clock_now_ms(&call->services->rt->clock) + SUBSCRIPTION_LIFE_MS;
    TRY(subscription_open(f->stream, &f->who, f->from.shard, &f->subscription, err));
    api_detach(call);
    http_add_header(call->http, "Content-Type", "application/vnd.amazon.eventstream");
    // A little longer than the heartbeat, so that one is due by then.
    http_producer producer = {produce, close_feed, f, .idle_ms = HEARTBEAT_MS + 10};
    http_respond_stream(call->http, call->http_status, HTTP_LENGTH_UNKNOWN, producer);
    return OK;
}
