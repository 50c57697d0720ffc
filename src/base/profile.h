/* profile.h: the account that a server plays, and how closely it follows AWS's limits. */
#pragma once
#include "base/status.h"

typedef enum {
    QUOTA_STREAMS, // On-demand streams per region.
    QUOTA_SHARDS,  // Open shards per region.
    QUOTA_CONSUMERS_PER_STREAM,
    QUOTA_S3_CHANNELS_PER_STREAM,
    QUOTA_TABLE_CHANNELS_PER_STREAM,
    QUOTA_BUCKETS,
    QUOTA_TABLE_BUCKETS,   // Per region.
    QUOTA_NAMESPACES,      // Per table bucket.
    QUOTA_TABLES,          // Per table bucket.
    QUOTA_REGISTRIES,      // Per region.
    QUOTA_SCHEMA_VERSIONS, // Per region.
    QUOTA_CUSTOM_METRICS,  // In all regions together.
    QUOTA_COUNT,
} quota;

typedef struct {
    const char *account;
    bool strict_aws;
    int64_t quotas[QUOTA_COUNT]; // INT64_MAX for no cap.
} profile;

profile profile_default(const char *account, bool strict_aws);

// Applies "NAME=N". Under strict_aws, only the quotas that AWS adjusts can change.
MUST_USE status profile_set_quota(profile *p, const char *assignment, error *err);

// ST_LIMIT, naming the quota and the flag that raises it, if `wanted` is more than it allows.
MUST_USE status profile_check_quota(const profile *p, quota which, int64_t wanted, error *err);
