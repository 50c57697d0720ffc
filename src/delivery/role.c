#include "delivery/role.h"

#include "base/arn.h"
#include "bucket/buckets.h"

static status assume(const delivery_dependencies *uses, const channel *c, arena *mem,
                     principal *out, error *err) {
    return access_act_as_role(uses->access, c->settings.role_arn, CHANNEL_SERVICE, c->arn, mem, out,
                              err);
}

status role_admit(const delivery_dependencies *uses, const channel *c, error *err) {
    SCOPED(arena_release) arena mem = {0};
    principal role;
    status assumed = assume(uses, c, &mem, &role, err);
    if (assumed.code != ST_DENIED)
        return assumed;
    return refuse(
        err,
        "Unable to assume the service execution role. Verify that the role exists and the "
        "trust policy allows Kinesis service principal and sts:AssumeRole permissions. %s",
        err->text);
}

static void audit_denial(const delivery_dependencies *uses, const channel *c, const char *action,
                         const char *resource_arn, const error *err) {
    SCOPED(arena_release) arena mem = {0};
    json_t *event = doc_keep(&mem, json_object());
    doc_set_text(event, "outcome", "denied");
    doc_set_text(event, "channel", c->arn);
    doc_set_text(event, "principal", c->settings.role_arn);
    doc_set_text(event, "action", action);
    doc_set_text(event, "resource", resource_arn);
    doc_set_text(event, "message", err->text);
    access_audit(uses->access, event);
}

status role_may_on(const delivery_dependencies *uses, const channel *c, const char *action,
                   const access_resource *resource, error *err) {
    SCOPED(arena_release) arena mem = {0};
    principal role;
    status result = assume(uses, c, &mem, &role, err);
    if (succeeded(result))
        result = access_check(uses->access, &role, action, resource, err);
    if (result.code == ST_DENIED)
        audit_denial(uses, c, action, resource->arn, err);
    return result;
}

status role_may(const delivery_dependencies *uses, const channel *c, const char *action,
                const char *resource_arn, const char *parent_arn, error *err) {
    return role_may_on(uses, c, action, &(access_resource){resource_arn, parent_arn}, err);
}

// Writing a line makes the group and the stream if they are missing.
status role_may_log(const delivery_dependencies *uses, const channel *c, error *err) {
    const channel_settings *s = &c->settings;
    if (!s->logging.is_enabled)
        return OK;
    SCOPED(arena_release) arena mem = {0};
    const char *group = arn_format(&mem, "logs", s->region, uses->profile->account,
                                   "log-group:%s:log-stream:", s->logging.group);
    const char *stream_arn = arena_format(&mem, "%s%s", group, s->logging.stream);
    TRY(role_may(uses, c, "logs:CreateLogGroup", group, NULL, err));
    TRY(role_may(uses, c, "logs:CreateLogStream", stream_arn, NULL, err));
    return role_may(uses, c, "logs:PutLogEvents", stream_arn, NULL, err);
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
    const char *own_arn = bucket_arn(&mem, *name, NULL);
    if (!key)
        return role_may(uses, c, "s3:ListBucket", own_arn, NULL, err);
    return role_may(uses, c, "s3:PutObject", bucket_arn(&mem, *name, key), own_arn, err);
}
