#include "delivery/role.h"

#include "access/access.h"
#include "bucket/buckets.h"

status role_may(const delivery_dependencies *uses, const channel *c, const char *action,
                const char *resource_arn, const char *parent_arn, error *err) {
    // The root is the only principal that the server knows, so every role has its rights.
    principal role = access_root(uses->access);
    role.arn = c->settings.role_arn;
    access_resource resource = {.arn = resource_arn, .parent_arn = parent_arn};
    return access_check(uses->access, &role, action, &resource, err);
}

status role_use_bucket(const delivery_dependencies *uses, const channel *c, bucket_ref bucket,
                       const char *key, const char **name, error *err) {
    SCOPED(arena_release) arena mem = {0};
    *name = strrchr(bucket.arn, ':') + 1;
    bucket_info found;
    status result = buckets_find(uses->buckets, *name, &mem, &found, err);
    if (result.code == ST_NOT_FOUND)
        return fail(err, ST_NOT_FOUND, "The bucket %s does not exist.", *name);
    TRY(result);
    if (!text_equal(found.owner, bucket.owner))
        return fail(err, ST_DENIED, "The bucket %s does not belong to its ExpectedBucketOwner, %s.",
                    *name, bucket.owner);
    if (!text_equal(found.region, c->settings.region))
        return fail(err, ST_INVALID, "The bucket %s is in %s, not in the channel's region, %s.",
                    *name, found.region, c->settings.region);
    if (!key)
        return role_may(uses, c, "s3:ListBucket", bucket.arn, NULL, err);
    return role_may(uses, c, "s3:PutObject", bucket_arn(&mem, *name, key), bucket.arn, err);
}
