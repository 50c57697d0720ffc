#include "api/s3tables/target.h"

table_target *target_of(api_call *call) {
    if (!call->state)
        call->state = ARENA_NEW(call->mem, table_target);
    return call->state;
}

static status reveal(api_call *call, status lookup, error *err) {
    if (lookup.code == ST_NOT_FOUND && call->operation->action)
        TRY(api_authorize(call, call->operation->action, &call->resource, err));
    return lookup;
}

status target_bucket(api_call *call, const char *bucket_arn, error *err) {
    const char *region;
    const char *account;
    const char *name;
    TRY(table_bucket_arn_parse(bucket_arn, call->mem, &region, &account, &name, err));
    if (call->signature && !text_equal(region, call->region))
        return fail(err, ST_INVALID,
                    "The provided Region does not match the Region of the resource. The request "
                    "was signed for %s, and the table bucket is in %s.",
                    call->region, region);
    if (!text_equal(account, call->account))
        return fail_as(err, ST_DENIED, "OtherAccount",
                       "Unauthorized: %s is not in this server's account, %s.", bucket_arn,
                       call->account);
    table_bucket *bucket = &target_of(call)->bucket;
    call->resource = (access_resource){.arn = bucket_arn};
    TRY(reveal(call,
               catalog_get_bucket(call->services->catalog, region, name, call->mem, bucket, err),
               err));
    call->resource.arn = bucket->arn; // The client may have spelled the partition otherwise.
    return OK;
}

static access_resource any_table(api_call *call, const char *namespace_name, const char *name) {
    const table_bucket *bucket = &target_of(call)->bucket;
    catalog_entry unknown = {
        .arn = arena_format(call->mem, "%s/table/*", bucket->arn),
        .bucket = *bucket,
        .namespace_name = namespace_name,
        .name = name,
    };
    return catalog_entry_resource(&unknown, call->mem);
}

status target_entry(api_call *call, const char *namespace_name, const char *name, bool is_view,
                    error *err) {
    table_target *target = target_of(call);
    call->resource = any_table(call, namespace_name, name);
    status found = (is_view ? catalog_get_view : catalog_get_table)(
        call->services->catalog, &target->bucket, namespace_name, name, call->mem, &target->entry,
        err);
    TRY(reveal(call, found, err));
    call->resource = catalog_entry_resource(&target->entry, call->mem);
    return OK;
}

status target_table_by_arn(api_call *call, const char *table_arn, error *err) {
    const char *separator = strstr(table_arn, "/table/");
    // A bucket may be named "table".
    if (separator && text_starts_with(separator + strlen("/table"), "/table/"))
        separator += strlen("/table");
    if (!separator)
        return fail(err, ST_INVALID,
                    "The specified table ARN is not valid: \"%.300s\" is not of the form "
                    "arn:aws:s3tables:REGION:ACCOUNT:bucket/NAME/table/ID.",
                    table_arn);
    slice bucket_arn = slice_of(table_arn, (size_t)(separator - table_arn));
    TRY(target_bucket(call, arena_text(call->mem, bucket_arn), err));

    table_target *target = target_of(call);
    const char *id = separator + strlen("/table/");
    call->resource = (access_resource){.arn = table_arn, .parent_arn = target->bucket.arn};
    status found =
        catalog_get_table_by_id(call->services->catalog, id, call->mem, &target->entry, err);
    if (succeeded(found) && !text_equal(target->entry.bucket.id, target->bucket.id))
        found = fail_as(err, ST_NOT_FOUND, "NoSuchTable", "Table does not exist: %s", id);
    TRY(reveal(call, found, err));
    call->resource = catalog_entry_resource(&target->entry, call->mem);
    return OK;
}

void target_names(api_call *call, const char *namespace_name, const char *name) {
    call->resource = any_table(call, namespace_name, name);
    call->resource.arn = call->resource.parent_arn;
    call->resource.parent_arn = NULL;
}

status authorize_on_new_table(api_call *call, const char *action, const char *namespace_name,
                              const char *name, error *err) {
    access_resource resource = any_table(call, namespace_name, name);
    return api_authorize(call, action, &resource, err);
}

status rename_target(api_call *call, const char *version_token, const char *new_namespace,
                     const char *new_name, error *err) {
    const catalog_entry *entry = &target_of(call)->entry;
    catalog_entry renamed = *entry;
    renamed.namespace_name = new_namespace;
    renamed.name = new_name;
    access_resource destination = catalog_entry_resource(&renamed, call->mem);
    TRY(api_authorize(call, call->operation->action, &destination, err));
    return catalog_rename(call->services->catalog, entry, version_token, new_namespace, new_name,
                          err);
}

status target_page(api_call *call, const char *scope, const char *token, int64_t limit,
                   page_request *out, error *err) {
    *out = (page_request){.limit = (size_t)limit};
    if (failed(api_page_position(call, scope, token, &out->after, err)))
        return fail(err, ST_INVALID,
                    "The continuation token is no longer valid. It must come from the same "
                    "listing, with the same filters.");
    return OK;
}

void add_schema_warning(api_call *call, const entry_version *version) {
    const char *warning = version->table ? schema_warning(version->table->schema, call->mem) : NULL;
    if (warning)
        http_add_header(call->http, "x-calve-warning", arena_format(call->mem, "%.500s", warning));
}

status locate_table_bucket(api_call *call, error *err) {
    return target_bucket(call, doc_text_or(call->input, "tableBucketARN", ""), err);
}

status locate_namespace(api_call *call, error *err) {
    TRY(locate_table_bucket(call, err));
    target_names(call, doc_text(call->input, "namespace"), NULL);
    return OK;
}

status locate_table(api_call *call, error *err) {
    TRY(locate_table_bucket(call, err));
    return target_entry(call, doc_text(call->input, "namespace"), doc_text(call->input, "name"),
                        false, err);
}
