/* logs.h: stored log events, in groups and streams as CloudWatch Logs has them.
 *
 * Reads see all that was logged before them, unless the disk refused it.
 *
 * Failure   A missing group or stream is ST_NOT_FOUND, and a name that is taken ST_EXISTS.
 * Threads   Any.
 */
#pragma once
#include "telemetry/telemetry.h"

enum { LOG_DAYS_KEPT = 14, LOG_EVENTS_KEPT_PER_STREAM = 100000 };

typedef struct {
    const char *region;
    const char *group;
    const char *stream; // Null for the group itself.
} log_name;

// A group or a stream.
typedef struct {
    const char *name;
    int64_t created_ms;
    int64_t first_event_ms; // Of a stream; 0 if it has none.
    int64_t last_event_ms;
} log_info;

typedef VEC(log_info) log_info_vec;

typedef struct {
    const char *prefix; // May be null.
    bool by_last_event; // For streams. Otherwise by name.
    bool is_descending; // For streams.
    size_t skip_count;
    size_t max_count;
} log_listing;

typedef struct {
    int64_t id; // Grows in the order of arrival.
    int64_t time_ms;
    const char *stream;
    const char *message;
} log_event;

typedef VEC(log_event) log_event_vec;

typedef struct {
    log_name name;
    int64_t start_ms;
    int64_t end_ms;    // Not included.
    int64_t beyond_id; // Only events after this one, or before it when reading backward.
    bool is_backward;
    size_t max_count;
} log_query;

MUST_USE status logs_create(telemetry *t, log_name name, error *err);
MUST_USE status logs_delete(telemetry *t, log_name name, error *err); // With all that it holds.

MUST_USE status logs_list_groups(telemetry *t, const char *region, const log_listing *listing,
                                 arena *mem, log_info_vec *out, error *err);
MUST_USE status logs_list_streams(telemetry *t, log_name group, const log_listing *listing,
                                  arena *mem, log_info_vec *out, error *err);

// The events of a stream or a whole group, in the direction of reading. It stops early after about
// a megabyte, so only an empty result means the end.
MUST_USE status logs_read(telemetry *t, const log_query *query, arena *mem, log_event_vec *out,
                          error *err);
