/* telemetry.h: metrics and channel logs, as the rest of the server reports them.
 *
 * Recording is cheap, never blocks on the disk and cannot fail. What was recorded is stored within
 * seconds and at a clean stop; a crash may lose the last few.
 *
 * Threads   Any. Every function accepts a null `t` or `m` and then does nothing.
 */
#pragma once
#include "base/runtime.h"
#include "store/meta/peers.h"

enum { METRIC_MAX_DIMENSIONS = 30 };

typedef struct telemetry telemetry;
typedef struct metric metric;

typedef struct {
    const char *name;
    const char *value;
} metric_dimension;

typedef struct {
    const char *region;
    const char *space; // CloudWatch's namespace: "AWS/Kinesis".
    const char *name;  // "DeliveryToIceberg.BytesIn"
    const char *unit;  // "Bytes", "Count", "Seconds", "Milliseconds"
    bool is_gauge;     // Prometheus gets the last sample rather than the running sum.
    const metric_dimension *dimensions;
    size_t dimension_count;
} metric_key;

MUST_USE status telemetry_open(runtime *rt, meta_store *meta, peers *nodes, telemetry **out,
                               error *err);
void telemetry_close(telemetry **t);

// Look a metric up once and keep it. The key is copied.
metric *metric_open(telemetry *t, const metric_key *key);
void metric_record(metric *m, double sample);
void metric_close(metric **m); // Its history stays. The last close takes it off /_calve/metrics.

// Appends an event to a CloudWatch Logs stream, making the group and the stream if need be.
void telemetry_log(telemetry *t, const char *region, const char *group, const char *stream,
                   const char *message);

// Stores what has been recorded so far on every node, waiting for the disk, and briefly for the
// other nodes. A failure is logged.
void telemetry_flush(telemetry *t);

// Appends the open metrics in Prometheus's text format: AWS/Kinesis's IncomingBytes becomes
// calve_kinesis_incoming_bytes_total. Sums are this node's, from when it opened the metric.
void telemetry_write_prometheus(telemetry *t, buffer *out);
