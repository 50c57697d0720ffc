#include "base/profile.h"

#include "base/buffer.h"

#include <inttypes.h>

typedef struct {
    const char *name;
    int64_t on_aws;
    bool aws_adjusts;
    bool only_when_strict;
} quota_rule;

static const quota_rule rules[QUOTA_COUNT] = {
    [QUOTA_STREAMS] = {"streams", 50, .aws_adjusts = true, .only_when_strict = true},
    [QUOTA_SHARDS] = {"shards", 20000, .aws_adjusts = true},
    [QUOTA_CONSUMERS_PER_STREAM] = {"consumers-per-stream", 20},
    [QUOTA_S3_CHANNELS_PER_STREAM] = {"s3-channels-per-stream", 1},
    [QUOTA_TABLE_CHANNELS_PER_STREAM] = {"table-channels-per-stream", 1},
    [QUOTA_BUCKETS] = {"buckets", 10000, .aws_adjusts = true},
    [QUOTA_TABLE_BUCKETS] = {"table-buckets", 100, .aws_adjusts = true},
    [QUOTA_NAMESPACES] = {"namespaces", 10000, .aws_adjusts = true},
    [QUOTA_TABLES] = {"tables", 10000, .aws_adjusts = true},
    [QUOTA_REGISTRIES] = {"registries", 100},
    [QUOTA_SCHEMA_VERSIONS] = {"schema-versions", 10000},
    [QUOTA_CUSTOM_METRICS] = {"custom-metrics", 100000, .aws_adjusts = true},
};

profile profile_default(const char *account, bool strict_aws) {
    profile p = {.account = account, .strict_aws = strict_aws};
    for (size_t i = 0; i < QUOTA_COUNT; i++)
        p.quotas[i] = rules[i].only_when_strict && !strict_aws ? INT64_MAX : rules[i].on_aws;
    return p;
}

static bool can_change(const profile *p, quota which) {
    return !p->strict_aws || rules[which].aws_adjusts;
}

static status unknown_quota(slice name, error *err) {
    SCOPED(buffer_release) buffer names = {0};
    for (size_t i = 0; i < QUOTA_COUNT; i++)
        buffer_format(&names, "%s%s", i ? ", " : "", rules[i].name);
    return fail(err, ST_INVALID, "there is no quota named '%.*s'; the quotas are %s",
                SLICE_ARG(name), buffer_text(&names));
}

status profile_set_quota(profile *p, const char *assignment, error *err) {
    slice number = slice_text(assignment);
    slice name = slice_cut(&number, '=');
    quota which = 0;
    while (which < QUOTA_COUNT && !slice_is(name, rules[which].name))
        which++;
    if (which == QUOTA_COUNT)
        return unknown_quota(name, err);
    int64_t value;
    if (!slice_to_i64(number, &value) || value < 0)
        return fail(err, ST_INVALID, "'%s' must have the form NAME=N, with N from 0", assignment);
    if (!can_change(p, which))
        return fail(err, ST_INVALID, "AWS does not adjust the quota '%s', so --strict-aws cannot",
                    rules[which].name);
    p->quotas[which] = value;
    return OK;
}

status profile_check_quota(const profile *p, quota which, int64_t wanted, error *err) {
    if (wanted <= p->quotas[which])
        return OK;
    const char *name = rules[which].name;
    if (!can_change(p, which))
        return fail(err, ST_LIMIT, "This exceeds the quota '%s' of %" PRId64 ".", name,
                    p->quotas[which]);
    return fail(err, ST_LIMIT,
                "This exceeds the quota '%s' of %" PRId64
                ". Start the server with --quota %s=N to raise it.",
                name, p->quotas[which], name);
}
