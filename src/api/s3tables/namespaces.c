#include "api/s3tables/operations.h"

#define NAMESPACES_PATH "/namespaces/{tableBucketARN}"

static const shape create_input[] = {
    {"namespace", SHAPE_LIST, .required = true, .min = 1,
     .item = &(const shape){.type = SHAPE_STRING}},
    {0},
};

static const char *new_name(const api_call *call) {
    return json_string_value(json_array_get(doc_get(call->input, "namespace"), 0));
}

static status locate_new_namespace(api_call *call, error *err) {
    TRY(locate_table_bucket(call, err));
    target_names(call, new_name(call), NULL);
    return OK;
}

static status create_namespace(api_call *call, error *err) {
    const table_bucket *bucket = &target_of(call)->bucket;
    json_t *parts = doc_get(call->input, "namespace");
    if (json_array_size(parts) > 1)
        return fail(err, ST_INVALID, "Multipart namespaces are not supported.");
    TRY(namespace_name_check(new_name(call), err));
    TRY(catalog_create_namespace(call->services->catalog, bucket, new_name(call), NULL, err));
    doc_set_text(call->output, "tableBucketARN", bucket->arn);
    doc_set(call->output, "namespace", json_incref(parts));
    return OK;
}

static void describe_namespace(api_call *call, const namespace_info *info, json_t *into) {
    doc_set(into, "namespace", json_pack("[s]", info->name));
    api_set_time(call, into, "createdAt", info->created_ms);
    doc_set_text(into, "createdBy", call->account);
    doc_set_text(into, "ownerAccountId", call->account);
    doc_set_text(into, "namespaceId", info->id);
    doc_set_text(into, "tableBucketId", target_of(call)->bucket.id);
}

static status get_namespace(api_call *call, error *err) {
    namespace_info info;
    TRY(catalog_get_namespace(call->services->catalog, &target_of(call)->bucket,
                              doc_text(call->input, "namespace"), call->mem, &info, NULL, err));
    describe_namespace(call, &info, call->output);
    return OK;
}

static const shape list_input[] = {
    {"prefix", SHAPE_STRING, .max = 255},
    {"continuationToken", SHAPE_STRING, .max = 2048},
    {"maxNamespaces", SHAPE_INT},
    {0},
};

static status list_namespaces(api_call *call, error *err) {
    listing l;
    namespace_page page;
    TRY(listing_start(call, "maxNamespaces", &l, err));
    TRY(catalog_list_namespaces(call->services->catalog, &target_of(call)->bucket, l.request,
                                call->mem, &page, err));
    json_t *namespaces = doc_set_array(call->output, "namespaces");
    VEC_EACH (info, &page.namespaces)
        describe_namespace(call, info, doc_append_object(namespaces));
    listing_finish(call, &l, page.next);
    return OK;
}

static status delete_namespace(api_call *call, error *err) {
    return catalog_delete_namespace(call->services->catalog, &target_of(call)->bucket,
                                    doc_text(call->input, "namespace"), err);
}

const api_operation namespace_operations[] = {
    {"CreateNamespace", "s3tables:CreateNamespace", "PUT", NAMESPACES_PATH, .input = create_input,
     .locate = locate_new_namespace, .run = create_namespace},
    {"ListNamespaces", "s3tables:ListNamespaces", "GET", NAMESPACES_PATH, .input = list_input,
     .locate = locate_table_bucket, .run = list_namespaces},
    {"GetNamespace", "s3tables:GetNamespace", "GET", NAMESPACES_PATH "/{namespace}",
     .locate = locate_namespace, .run = get_namespace},
    {"DeleteNamespace", "s3tables:DeleteNamespace", "DELETE", NAMESPACES_PATH "/{namespace}",
     .http_status = 204, .locate = locate_namespace, .run = delete_namespace},
    {0},
};
