/* streams.h: streams and their settings. Beside it: shards.h, put.h, read.h, consumers.h, holds.h.
 *
 * Promise   Every change is durable, and in effect, when its call returns: a stream is always
 *           ACTIVE. Retention runs by itself and never passes a hold (holds.h).
 * Nodes     Finding a stream shows all that any node had acknowledged by then.
 * Failure   A stream that does not exist, or was deleted under its handle, is ST_NOT_FOUND.
 * Threads   Any. Never call these inside a metadata transaction, unless they take it.
 * Memory    A `stream` is a counted handle; release each before the service closes.
 */
#pragma once
#include "base/document.h"
#include "base/profile.h"
#include "base/runtime.h"
#include "store/meta/peers.h"

typedef struct stream_service stream_service;
typedef struct stream stream;

enum {
    RETENTION_MIN_HOURS = 24,
    RETENTION_MAX_HOURS = 8760,
    RECORD_DEFAULT_KIB = 1024,
    RECORD_MAX_KIB = 10240,
};

// What never changes in a stream's life.
typedef struct {
    int64_t id; // Never reused.
    const char *region;
    const char *name;
    const char *arn;
    int64_t created_ms;
} stream_identity;

typedef struct {
    bool is_on_demand;
    bool places_records; // The AUTO distribution: partition keys do not choose the shard.
    int64_t retention_hours;
    int64_t max_record_kib;
    int64_t warm_mibps;     // An on-demand stream has at least this many shards. 0 if never set.
    uint32_t shard_metrics; // A bit for each of shard_metric_names.
} stream_settings;

extern const char *const shard_metric_names[]; // Ends with null.

typedef struct {
    runtime *rt;
    const profile *profile;
    meta_store *meta;
    peers *peers;
    struct log_store *logs;
    struct telemetry *telemetry; // May be null.
} stream_dependencies;

MUST_USE status streams_open(const stream_dependencies *uses, stream_service **out, error *err);
void streams_close(stream_service **service);

typedef struct {
    const char *region;
    const char *name;
    stream_settings settings;
    int64_t shard_count; // For a provisioned stream; else 0.
    const json_t *tags;  // May be null.
} stream_request;

MUST_USE status streams_create(stream_service *service, const stream_request *request, error *err);
MUST_USE status streams_find(stream_service *service, const char *region, const char *name,
                             stream **out, error *err);
// ST_INVALID if it is not a stream's ARN. Another account's stream is not found.
MUST_USE status streams_find_arn(stream_service *service, const char *stream_arn, stream **out,
                                 error *err);
// For puts, which find out for themselves if it is out of date: it asks no other node.
MUST_USE status streams_find_recent(stream_service *service, const char *stream_arn, stream **out,
                                    error *err);
void stream_release(stream **s); // Clears *s and accepts a null one.

// ST_IN_USE if a channel holds it, or if it has consumers and `with_consumers` is false.
MUST_USE status stream_delete(stream *s, bool with_consumers, error *err);

const stream_identity *stream_identify(const stream *s); // Lasts as long as the handle.
stream_settings stream_get_settings(stream *s);

// Calls `edit` on the current settings, checks them and stores them, in one transaction.
typedef status (*settings_edit)(stream_settings *settings, void *context, error *err);
MUST_USE status stream_update(stream *s, settings_edit edit, void *context, error *err);

typedef struct {
    stream_identity identity;
    bool is_on_demand;
} stream_summary;

typedef VEC(stream_summary) stream_summaries;

// Up to `limit` streams whose names sort after `after`, in `mem`.
MUST_USE status streams_list(stream_service *service, const char *region, const char *after,
                             size_t limit, arena *mem, stream_summaries *out, error *err);
MUST_USE status streams_count(stream_service *service, int64_t *out, error *err); // In all regions.

typedef struct {
    int64_t open_shards; // Of provisioned streams: only they count toward the quota.
    int64_t on_demand_streams;
    int64_t channels;
} stream_usage;

MUST_USE status streams_usage(stream_service *service, const char *region, stream_usage *out,
                              error *err);

// Takes one call from AWS's allowance for `operation` in the region, or else is ST_LIMIT. It always
// succeeds unless the profile is strict.
MUST_USE status streams_pace(stream_service *service, const char *region, const char *operation,
                             int64_t per_second, error *err);
