/* What a request is aimed at, and under which action: a bucket's objects are S3's, but the files in
 * a warehouse are their table's. */
#include "api/s3/request.h"
#include "bucket/buckets.h"
#include "catalog/catalog.h"

#define GET_TABLE_DATA "s3tables:GetTableData"
#define PUT_TABLE_DATA "s3tables:PutTableData"

typedef struct {
    const char *s3_action;
    const char *table_action;
    bool aws_allows;
} warehouse_rule;

static const warehouse_rule warehouse_rules[] = {
    {"s3:GetObject", GET_TABLE_DATA, true},
    {"s3:ListMultipartUploadParts", GET_TABLE_DATA, true},
    {"s3:PutObject", PUT_TABLE_DATA, true},
    {"s3:AbortMultipartUpload", PUT_TABLE_DATA, true},
    {"s3:ListBucket", GET_TABLE_DATA},
    {"s3:ListBucketMultipartUploads", GET_TABLE_DATA},
    {"s3:GetBucketLocation", GET_TABLE_DATA},
    {"s3:GetObjectTagging", GET_TABLE_DATA},
    {"s3:DeleteObject", PUT_TABLE_DATA},
    {"s3:PutObjectTagging", PUT_TABLE_DATA},
    {"s3:DeleteObjectTagging", PUT_TABLE_DATA},
};

static const char *const headers_that_aws_allows[] = {
    "x-amz-api-version",
    "x-amz-checksum-algorithm",
    "x-amz-checksum-crc32",
    "x-amz-checksum-crc32c",
    "x-amz-checksum-mode",
    "x-amz-checksum-sha1",
    "x-amz-checksum-sha256",
    "x-amz-checksum-type",
    "x-amz-content-sha256",
    "x-amz-date",
    "x-amz-decoded-content-length",
    "x-amz-expected-bucket-owner",
    "x-amz-mp-object-size",
    "x-amz-sdk-checksum-algorithm",
    "x-amz-security-token",
    "x-amz-te",
    "x-amz-trailer",
    "x-amz-user-agent",
    NULL,
};

static const warehouse_rule *warehouse_rule_for(const char *s3_action) {
    for (size_t i = 0; i < COUNT_OF(warehouse_rules); i++)
        if (text_equal(warehouse_rules[i].s3_action, s3_action))
            return &warehouse_rules[i];
    return NULL;
}

static status check_as_aws_does(api_call *call, const warehouse_rule *rule, error *err) {
    if (!rule->aws_allows || s3_header(call, "x-amz-copy-source") ||
        http_find(&call->query, "X-Amz-Signature"))
        return fail_as(err, ST_INVALID, "MethodNotAllowed",
                       "Under --strict-aws a table's files can only be read and written: not "
                       "listed, copied, deleted, tagged or presigned.");
    VEC_EACH (header, &call->http->headers)
        if (text_starts_with(header->name, "x-amz-") &&
            text_index(headers_that_aws_allows, header->name) < 0)
            return fail_as(err, ST_INVALID, "S3TablesUnsupportedHeader",
                           "S3 Tables does not support the header %s.", header->name);
    return OK;
}

static status find_table(api_call *call, const char *warehouse, catalog_entry *out, error *err) {
    status found = catalog_find_warehouse(call->services->catalog, warehouse, call->mem, out, err);
    if (found.code == ST_NOT_FOUND || (succeeded(found) && out->state == ENTRY_PURGING))
        return fail_as(err, ST_NOT_FOUND, "NoSuchBucket", "No table has the warehouse %s.",
                       warehouse);
    return found;
}

static status resolve_in_warehouse(api_call *call, s3_target *target, error *err) {
    const warehouse_rule *rule = warehouse_rule_for(target->action);
    if (!rule)
        return fail_as(err, ST_INVALID, "MethodNotAllowed",
                       "%s is a table's warehouse: manage it through S3 Tables.",
                       target->name.bucket);
    catalog_entry table;
    TRY(find_table(call, target->name.bucket, &table, err));
    target->region = table.bucket.region;
    target->action = rule->table_action;
    target->resource = catalog_entry_resource(&table, call->mem);

    if (table.managed_by && text_equal(rule->table_action, PUT_TABLE_DATA))
        return fail(err, ST_DENIED,
                    "The table %s.%s is managed by %s, which alone may write to it.",
                    table.namespace_name, table.name, table.managed_by);
    return call->services->profile->strict_aws ? check_as_aws_does(call, rule, err) : OK;
}

static access_resource bucket_resource(api_call *call, object_name name) {
    access_resource resource = {bucket_arn(call->mem, name.bucket, name.key)};
    if (name.key)
        resource.parent_arn = bucket_arn(call->mem, name.bucket, NULL);
    const char *prefix = api_declared_text(call, "prefix");
    if (prefix && !name.key)
        VEC_PUSH_IN(call->mem, &resource.facts, (access_fact){"s3:prefix", prefix});
    return resource;
}

static status examine(api_call *call, const char *owner_header, s3_target *target, error *err) {
    object_name name = target->name;
    target->resource = bucket_resource(call, name);
    target->is_warehouse = text_ends_with(name.bucket, WAREHOUSE_SUFFIX);
    if (target->is_warehouse) {
        TRY(resolve_in_warehouse(call, target, err));
    } else {
        bucket_info bucket;
        TRY(buckets_find(call->services->buckets, name.bucket, call->mem, &bucket, err));
        target->region = bucket.region;
    }
    const char *owner = s3_header(call, owner_header);
    if (owner && !text_equal(owner, call->account))
        return fail(err, ST_DENIED, "%s does not belong to the account %s.", name.bucket, owner);
    if (name.key && strlen(name.key) > OBJECT_KEY_MAX_BYTES)
        return fail_as(err, ST_INVALID, "KeyTooLong", "A key may have at most %d bytes.",
                       OBJECT_KEY_MAX_BYTES);
    return OK;
}

// A caller who would be denied learns only that.
static status resolve(api_call *call, const char *owner_header, s3_target *target, error *err) {
    error cause;
    status examined = examine(call, owner_header, target, &cause);
    if (succeeded(examined))
        return OK;
    TRY(api_authorize(call, target->action, &target->resource, err));
    *err = cause;
    return examined;
}

status s3_locate(api_call *call, error *err) {
    s3_target *target = &s3_request_of(call)->target;
    // DeleteObjects has no action of its own: it is authorised key by key.
    target->action = call->action ? call->action : "s3:DeleteObject";
    TRY(resolve(call, "x-amz-expected-bucket-owner", target, err));
    call->resource = target->resource;
    if (target->is_warehouse)
        call->action = target->action;
    return OK;
}

status s3_locate_copy_source(api_call *call, s3_target *out, error *err) {
    slice version = slice_text(s3_header(call, "x-amz-copy-source"));
    const char *path;
    TRY(s3_decode_path(slice_cut(&version, '?'), call->mem, &path, err));
    if (version.len && !slice_is(version, "versionId=null"))
        return fail(err, ST_UNSUPPORTED, "A key has only its latest version to copy from.");
    slice key = slice_text(path);
    slice_skip_prefix(&key, SLICE("/"));
    slice bucket = slice_cut(&key, '/');
    if (bucket.len == 0 || key.len == 0)
        return fail(err, ST_INVALID, "x-amz-copy-source must be BUCKET/KEY, percent-encoded.");
    *out = (s3_target){
        .name = {arena_text(call->mem, bucket), arena_text(call->mem, key)},
        .action = "s3:GetObject",
    };
    TRY(resolve(call, "x-amz-source-expected-bucket-owner", out, err));
    return api_authorize(call, out->action, &out->resource, err);
}

status s3_authorize_key(api_call *call, const char *action, const char *key, error *err) {
    const s3_target *target = &s3_request_of(call)->target;
    if (target->is_warehouse)
        return api_authorize(call, warehouse_rule_for(action)->table_action, &target->resource,
                             err);
    access_resource resource = bucket_resource(call, (object_name){target->name.bucket, key});
    return api_authorize(call, action, &resource, err);
}

status s3_commit_object(api_call *call, object_writer *writer, const object_seal *seal,
                        error *err) {
    const s3_target *target = &s3_request_of(call)->target;
    if (!target->is_warehouse)
        return buckets_commit(target->name.bucket, writer, seal, err);
    TRY(object_commit_sealed(writer, seal, err));
    // A purge that began before this point may have missed the file.
    catalog_entry table;
    status found = find_table(call, target->name.bucket, &table, err);
    if (found.code == ST_NOT_FOUND)
        TRY(object_delete(call->services->objects, target->name, err));
    return found;
}
