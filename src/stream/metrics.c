#include "stream/metrics.h"

#include "stream/internal.h"
#include "telemetry/telemetry.h"

const char *const shard_metric_names[] = {
    "IncomingBytes",
    "IncomingRecords",
    "OutgoingBytes",
    "OutgoingRecords",
    "WriteProvisionedThroughputExceeded",
    "ReadProvisionedThroughputExceeded",
    "IteratorAgeMilliseconds",
    NULL,
};

typedef struct {
    const char *unit;
    const char *name; // Null: see shard_metric_names.
} metric_kind;

static const metric_kind kinds[] = {
    [METRIC_INCOMING_BYTES] = {"Bytes"},
    [METRIC_INCOMING_RECORDS] = {"Count"},
    [METRIC_OUTGOING_BYTES] = {"Bytes"},
    [METRIC_OUTGOING_RECORDS] = {"Count"},
    [METRIC_WRITE_THROTTLED] = {"Count"},
    [METRIC_READ_THROTTLED] = {"Count"},
    [METRIC_ITERATOR_AGE] = {"Milliseconds"},
    [METRIC_BILLED_BYTES] = {"Bytes", "IncomingBilledBytes"},
    [METRIC_PUT_RECORD_BYTES] = {"Bytes", "PutRecord.Bytes"},
    [METRIC_PUT_RECORD_LATENCY] = {"Milliseconds", "PutRecord.Latency"},
    [METRIC_PUT_RECORD_SUCCESS] = {"Count", "PutRecord.Success"},
    [METRIC_PUT_RECORDS_BYTES] = {"Bytes", "PutRecords.Bytes"},
    [METRIC_PUT_RECORDS_LATENCY] = {"Milliseconds", "PutRecords.Latency"},
    [METRIC_PUT_RECORDS_SUCCESS] = {"Count", "PutRecords.Success"},
    [METRIC_PUT_RECORDS_TOTAL] = {"Count", "PutRecords.TotalRecords"},
    [METRIC_PUT_RECORDS_SUCCESSFUL] = {"Count", "PutRecords.SuccessfulRecords"},
    [METRIC_PUT_RECORDS_FAILED] = {"Count", "PutRecords.FailedRecords"},
    [METRIC_PUT_RECORDS_THROTTLED] = {"Count", "PutRecords.ThrottledRecords"},
    [METRIC_GET_RECORDS_BYTES] = {"Bytes", "GetRecords.Bytes"},
    [METRIC_GET_RECORDS_AGE] = {"Milliseconds", "GetRecords.IteratorAgeMilliseconds"},
    [METRIC_GET_RECORDS_LATENCY] = {"Milliseconds", "GetRecords.Latency"},
    [METRIC_GET_RECORDS_RECORDS] = {"Count", "GetRecords.Records"},
    [METRIC_GET_RECORDS_SUCCESS] = {"Count", "GetRecords.Success"},
    [METRIC_SUBSCRIBE_SUCCESS] = {"Count", "SubscribeToShard.Success"},
    [METRIC_SUBSCRIBE_THROTTLED] = {"Count", "SubscribeToShard.RateExceeded"},
    [METRIC_EVENT_BYTES] = {"Bytes", "SubscribeToShardEvent.Bytes"},
    [METRIC_EVENT_BEHIND] = {"Milliseconds", "SubscribeToShardEvent.MillisBehindLatest"},
    [METRIC_EVENT_RECORDS] = {"Count", "SubscribeToShardEvent.Records"},
    [METRIC_EVENT_SUCCESS] = {"Count", "SubscribeToShardEvent.Success"},
};

static metric *open_metric(const stream *s, stream_metric which, metric_dimension detail) {
    const metric_kind *kind = &kinds[which];
    metric_key key = {
        .region = s->identity.region,
        .space = "AWS/Kinesis",
        .name = kind->name ? kind->name : shard_metric_names[which],
        .unit = kind->unit,
        .is_gauge = text_equal(kind->unit, "Milliseconds"),
        .dimensions = (metric_dimension[]){{"StreamName", s->identity.name}, detail},
        .dimension_count = detail.name ? 2 : 1,
    };
    return metric_open(s->service->uses.telemetry, &key);
}

// Metrics are opened at their first sample, so an idle stream has none.
static void measure(stream *s, stream_metric which, metric_dimension detail, double sample) {
    if (!s->service->uses.telemetry)
        return;
    uint8_t key_bytes[256] = {(uint8_t)which};
    slice detail_value = slice_take(slice_text(detail.value), sizeof key_bytes - 1);
    if (detail_value.len > 0)
        memcpy(key_bytes + 1, detail_value.ptr, detail_value.len);
    slice key = slice_of(key_bytes, 1 + detail_value.len);

    LOCK_SCOPE(&s->metrics_lock);
    metric *found = map_get(&s->metrics, key);
    if (!found) {
        found = open_metric(s, which, detail);
        if (found)
            map_put(&s->metrics, key, found);
    }
    metric_record(found, sample);
}

void stream_measure(stream *s, stream_metric which, double sample) {
    measure(s, which, (metric_dimension){0}, sample);
}

void shard_measure(stream *s, uint32_t enabled, uint32_t number, stream_metric which,
                   double sample) {
    if (enabled & (1U << which))
        measure(s, which, (metric_dimension){"ShardId", shard_id_of(number).text}, sample);
}

void consumer_measure(stream *s, const char *consumer_name, stream_metric which, double sample) {
    measure(s, which, (metric_dimension){"ConsumerName", consumer_name}, sample);
}

void stream_close_metrics(stream *s) {
    MAP_EACH (entry, &s->metrics) {
        metric *opened = entry->value;
        metric_close(&opened);
    }
    map_release(&s->metrics);
}
