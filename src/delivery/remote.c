#include "delivery/remote.h"

#include "base/arn.h"
#include "delivery/options.h"
#include "delivery/role.h"

const char *remote_arn(const profile *account, const char *name, arena *mem) {
    return arn_format(mem, "calve", "", account->account, "destination/%s", name);
}

static status check_role(const delivery_dependencies *uses, const channel *c, const char *name,
                         arena *mem, error *err) {
    return role_may(uses, c, "calve:UseDestination", remote_arn(uses->profile, name, mem), NULL,
                    err);
}

status remote_may_read_source(const delivery_dependencies *uses, const channel *c, arena *mem,
                              error *err) {
    return c->settings.outside ? check_role(uses, c, c->settings.outside, mem, err) : OK;
}

status remote_admit(const delivery_dependencies *uses, const channel *c, arena *mem, error *err) {
    const channel_settings *s = &c->settings;
    destination_info found;
    TRY(destinations_get(uses->destinations, settings_remote(s), mem, &found, err));
    if (found.kind == REMOTE_SOURCE)
        return refuse(err, "%s is a pipeline's source. Nothing can be delivered to it.",
                      found.name);
    bool is_bucket = found.kind == REMOTE_BUCKET;
    if (is_bucket != (s->kind == DESTINATION_BUCKET))
        return refuse(err, "The destination %s is a %s, which does not suit this channel.",
                      found.name, is_bucket ? "bucket" : "catalog");
    if (is_bucket && !text_equal(strrchr(s->bucket.arn, ':') + 1, found.bucket))
        return refuse(err, "BucketARN must name the bucket of the destination %s.", found.name);
    const char *table_bucket = doc_text(found.settings, "table-bucket-arn");
    if (table_bucket && s->table_bucket_arn && !text_equal(table_bucket, s->table_bucket_arn))
        return refuse(err, "TableBucketARN must be that of the destination %s.", found.name);
    return OK;
}

status remote_reach_catalog(const delivery_dependencies *uses, const channel *c, arena *mem,
                            catalog_client **out, error *err) {
    TRY(check_role(uses, c, settings_remote(&c->settings), mem, err));
    return destinations_reach_catalog(uses->destinations, settings_remote(&c->settings), mem, out,
                                      err);
}

status remote_reach_bucket(const delivery_dependencies *uses, const channel *c, arena *mem,
                           object_store **out, const char **bucket, error *err) {
    TRY(check_role(uses, c, settings_remote(&c->settings), mem, err));
    return destinations_reach_bucket(uses->destinations, settings_remote(&c->settings), mem, out,
                                     bucket, err);
}
