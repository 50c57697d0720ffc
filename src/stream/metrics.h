/* metrics.h: the CloudWatch metrics of streams, in the namespace AWS/Kinesis.
 *
 * Threads   Any.
 */
#pragma once
#include "stream/streams.h"

typedef enum {
    // Those that a shard can have come first, in the order of shard_metric_names.
    METRIC_INCOMING_BYTES,
    METRIC_INCOMING_RECORDS,
    METRIC_OUTGOING_BYTES,
    METRIC_OUTGOING_RECORDS,
    METRIC_WRITE_THROTTLED,
    METRIC_READ_THROTTLED,
    METRIC_ITERATOR_AGE,

    METRIC_BILLED_BYTES, // Calve's own.
    METRIC_PUT_RECORD_BYTES,
    METRIC_PUT_RECORD_LATENCY,
    METRIC_PUT_RECORD_SUCCESS,
    METRIC_PUT_RECORDS_BYTES,
    METRIC_PUT_RECORDS_LATENCY,
    METRIC_PUT_RECORDS_SUCCESS,
    METRIC_PUT_RECORDS_TOTAL,
    METRIC_PUT_RECORDS_SUCCESSFUL,
    METRIC_PUT_RECORDS_FAILED,
    METRIC_PUT_RECORDS_THROTTLED,
    METRIC_GET_RECORDS_BYTES,
    METRIC_GET_RECORDS_AGE,
    METRIC_GET_RECORDS_LATENCY,
    METRIC_GET_RECORDS_RECORDS,
    METRIC_GET_RECORDS_SUCCESS,
    METRIC_SUBSCRIBE_SUCCESS,
    METRIC_SUBSCRIBE_THROTTLED,
    METRIC_EVENT_BYTES,
    METRIC_EVENT_BEHIND,
    METRIC_EVENT_RECORDS,
    METRIC_EVENT_SUCCESS,
} stream_metric;

// An on-demand stream is billed for each record in whole KiB.
static inline size_t billed_record_bytes(size_t bytes) {
    return (bytes + 1023) / 1024 * 1024;
}

void stream_measure(stream *s, stream_metric which, double sample);
// Does nothing unless the metric's bit is in `enabled`, the stream's shard_metrics.
void shard_measure(stream *s, uint32_t enabled, uint32_t number, stream_metric which,
                   double sample);
void consumer_measure(stream *s, const char *consumer_name, stream_metric which, double sample);
void stream_close_metrics(stream *s);
