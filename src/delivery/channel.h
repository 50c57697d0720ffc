/* channel.h: what a channel is: its settings, and its state as stored.
 *
 * Memory    Everything lives in the arena that it was read into.
 */
#pragma once
#include "base/document.h"
#include "base/profile.h"
#include "base/vec.h"

// Each list of names is in its enum's order, spelt as in the API, and ends with null.
typedef enum { DESTINATION_BUCKET, DESTINATION_TABLE } destination_kind;
extern const char *const destination_kind_names[];

typedef enum { RECORDS_JSON, RECORDS_GSR_JSON, RECORDS_STRING, RECORDS_BYTES } record_format;
extern const char *const record_format_names[];

typedef enum {
    CHANNEL_CREATING,
    CHANNEL_ACTIVE,
    CHANNEL_UPDATING, // Only in the answer to an update, which is in effect by then.
    CHANNEL_DELETING,
    CHANNEL_FAILED,
} channel_state;
extern const char *const channel_state_names[];

enum { DEFAULT_FRESHNESS_SECONDS = 300 };

typedef struct {
    const char *arn;
    const char *owner; // The account that is expected to own it.
} bucket_ref;

typedef struct {
    bool is_enabled;
    const char *group; // Null for the default.
    const char *stream;
} channel_logging;

typedef struct {
    const char *transform; // "TIME_HOUR", "BUCKET_16"
    const char *source;    // A column's path.
} partition_choice;

typedef struct {
    const char *region;
    const char *name;
    const char *role_arn;
    const char *stream_arn; // For an outside source, its address.
    const char *outside;    // The stored destination with that source's settings. Otherwise null.
    record_format format;
    const char *schema_arn; // May be null.
    destination_kind kind;
    int64_t freshness_seconds;
    const char *compression; // "NONE", "GZIP", "ZSTD", "SNAPPY"
    bucket_ref dead_letter_bucket;
    const char *error_prefix;
    channel_logging logging;
    json_t *options; // See options.h.

    // For a bucket.
    bucket_ref bucket;
    const char *key_template;
    const char *storage_class;

    // For a table.
    const char *table_bucket_arn; // May be null for a remote table.
    const char *namespace_name;
    const char *table_name;
    VEC(partition_choice) partitioning;
} channel_settings;

// On one machine, the counts are since the server started.
typedef struct {
    int64_t lag_ms;         // The age of the oldest record that is not delivered; 0 if none.
    int64_t last_commit_ms; // When it last delivered; 0 if never.
    bool is_paused;
    uint64_t delivered_rows;
    uint64_t dead_letters;
    json_t *unknown_keys; // An object: how often each path was dropped from a row.
} channel_progress;

typedef struct {
    const char *id;
    const char *arn;
    channel_state state;
    const char *reason; // Why it failed, or is paused. Null otherwise.
    int64_t created_ms;
    int64_t stream_created_ms;
    channel_settings settings;
    channel_progress progress; // Only from delivery_describe and delivery_list.

    // Listings leave these out.
    const char *schema_version_id; // The registry's latest when the channel was made, or null.
    const char *schema_text;       // That version's definition.
    const char *table_uuid;        // Null until the table has been made.
    const char *position;          // A bucket channel's. A table channel's is where it started.
} channel;

typedef VEC(channel) channel_vec;

// Each fails with ST_INVALID, of kind "Validation".
#define refuse(err, ...) fail_as(err, ST_INVALID, "Validation", __VA_ARGS__)

MUST_USE status freshness_check(int64_t seconds, const profile *account, error *err);

void logging_fill_defaults(channel *c, arena *mem);

const char *settings_encode(const channel_settings *s, arena *mem);
MUST_USE status settings_decode(const char *text, arena *mem, channel_settings *out, error *err);
