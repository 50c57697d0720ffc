// Namespaces, and the paging that every listing shares.
#include "api/iceberg/operations.h"

enum { DEFAULT_PAGE_SIZE = 1000 };

const shape namespace_level = {.type = SHAPE_STRING};
const shape property_value = {.type = SHAPE_STRING};

const shape rest_list_input[] = {
    {"pageToken", SHAPE_STRING, .max = 2048},
    {"pageSize", SHAPE_INT, .min = 1, .max = INT32_MAX},
    {0},
};

const char *path_namespace(const api_call *call) {
    return doc_text(call->path, "ns");
}

static status refuse_levels(error *err) {
    return fail_as(err, ST_INVALID, "multipart_namespace_not_supported",
                   "Multipart namespaces are not supported.");
}

status only_level(const json_t *levels, const char **out, error *err) {
    *out = json_string_value(json_array_get(levels, 0));
    if (json_array_size(levels) > 1)
        return refuse_levels(err);
    return *out ? OK : fail_as(err, ST_NOT_FOUND, "NoSuchNamespace", "The namespace is empty.");
}

status locate_rest_namespace(api_call *call, error *err) {
    TRY(locate_warehouse(call, err));
    target_names(call, path_namespace(call), NULL);
    return OK;
}

static const char *page_scope(api_call *call) {
    return arena_format(call->mem, "%s/%s", target_of(call)->bucket.id,
                        doc_text_or(call->path, "ns", ""));
}

// A client that mentions no paging may know of none, so it gets everything.
status rest_page(api_call *call, page_request *out, error *err) {
    const char *token = doc_text(call->input, "pageToken");
    int64_t limit = doc_int(call->input, "pageSize", token ? DEFAULT_PAGE_SIZE : INT32_MAX);
    return target_page(call, page_scope(call), token, limit, out, err);
}

void rest_page_end(api_call *call, const char *next) {
    if (next)
        doc_set_text(call->output, "next-page-token", api_page_token(call, page_scope(call), next));
}

static status find_namespace(api_call *call, const char *name, json_t **properties, error *err) {
    namespace_info info;
    return catalog_get_namespace(call->services->catalog, &target_of(call)->bucket, name, call->mem,
                                 &info, properties, err);
}

static status list_namespaces(api_call *call, error *err) {
    json_t *namespaces = doc_set_array(call->output, "namespaces");
    const char *parent = doc_text_or(call->input, "parent", "");
    if (*parent)
        return is_strict(call) ? refuse_levels(err) : find_namespace(call, parent, NULL, err);
    page_request request;
    namespace_page page;
    TRY(rest_page(call, &request, err));
    TRY(catalog_list_namespaces(call->services->catalog, &target_of(call)->bucket, request,
                                call->mem, &page, err));
    VEC_EACH (info, &page.namespaces)
        doc_append(namespaces, json_pack("[s]", info->name));
    rest_page_end(call, page.next);
    return OK;
}

static void describe_namespace(api_call *call, const char *name, json_t *properties) {
    doc_set(call->output, "namespace", json_pack("[s]", name));
    if (!is_strict(call))
        doc_set(call->output, "properties", properties ? json_incref(properties) : json_object());
}

static const shape create_input[] = {
    {"namespace", SHAPE_LIST, .required = true, .min = 1, .item = &namespace_level},
    {"properties", SHAPE_MAP, .item = &property_value},
    {0},
};

static status locate_new_namespace(api_call *call, error *err) {
    const char *name;
    TRY(locate_warehouse(call, err));
    TRY(only_level(doc_get(call->input, "namespace"), &name, err));
    target_names(call, name, NULL);
    return OK;
}

static status create_namespace(api_call *call, error *err) {
    const char *name;
    json_t *properties = doc_get(call->input, "properties");
    TRY(only_level(doc_get(call->input, "namespace"), &name, err));
    TRY((is_strict(call) ? namespace_name_check : iceberg_name_check)(name, err));
    if (is_strict(call) && json_object_size(properties) > (doc_get(properties, "owner") ? 1 : 0))
        return fail(err, ST_INVALID, "S3 Tables supports only the namespace property \"owner\".");
    TRY(catalog_create_namespace(call->services->catalog, &target_of(call)->bucket, name,
                                 properties, err));
    describe_namespace(call, name, properties);
    return OK;
}

static status load_namespace(api_call *call, error *err) {
    json_t *properties;
    TRY(find_namespace(call, path_namespace(call), &properties, err));
    describe_namespace(call, path_namespace(call), properties);
    return OK;
}

static status drop_namespace(api_call *call, error *err) {
    return catalog_delete_namespace(call->services->catalog, &target_of(call)->bucket,
                                    path_namespace(call), err);
}

static const shape update_input[] = {
    {"removals", SHAPE_LIST, .item = &property_value},
    {"updates", SHAPE_MAP, .item = &property_value},
    {0},
};

static status update_properties(api_call *call, error *err) {
    json_t *updates = doc_get(call->input, "updates");
    const json_t *removals = doc_get(call->input, "removals");
    for (size_t i = 0; i < json_array_size(removals); i++) {
        const char *key = json_string_value(json_array_get(removals, i));
        if (doc_get(updates, key))
            return fail_as(err, ST_INVALID, "ContradictoryProperties",
                           "The property \"%s\" cannot be both set and removed.", key);
    }
    json_t *before;
    TRY(catalog_update_namespace(call->services->catalog, &target_of(call)->bucket,
                                 path_namespace(call), updates, removals, call->mem, &before, err));

    json_t *updated = doc_set_array(call->output, "updated");
    json_t *removed = doc_set_array(call->output, "removed");
    json_t *missing = doc_set_array(call->output, "missing");
    const char *key;
    json_t *value;
    json_object_foreach (updates, key, value)
        doc_append(updated, json_string(key));
    for (size_t i = 0; i < json_array_size(removals); i++) {
        json_t *removal = json_array_get(removals, i);
        json_array_append(doc_get(before, json_string_value(removal)) ? removed : missing, removal);
    }
    return OK;
}

const api_operation rest_namespace_operations[] = {
    {"listNamespaces", "s3tables:ListNamespaces", "GET", WAREHOUSE_PATH "/namespaces",
     .input = rest_list_input, .locate = locate_warehouse, .run = list_namespaces},
    {"createNamespace", "s3tables:CreateNamespace", "POST", WAREHOUSE_PATH "/namespaces",
     .input = create_input, .locate = locate_new_namespace, .run = create_namespace,
     .note =
         "One level, as on AWS. Names may hold capitals and hyphens, and any property is kept."},
    {"loadNamespaceMetadata", "s3tables:GetNamespace", "GET", NAMESPACE_PATH,
     .locate = locate_rest_namespace, .run = load_namespace},
    {"namespaceExists", "s3tables:GetNamespace", "HEAD", NAMESPACE_PATH, .http_status = 204,
     .locate = locate_rest_namespace, .run = load_namespace},
    {"dropNamespace", "s3tables:DeleteNamespace", "DELETE", NAMESPACE_PATH, .http_status = 204,
     .locate = locate_rest_namespace, .run = drop_namespace},
    {0},
};

const api_operation extra_namespace_operations[] = {
    {"updateProperties", "s3tables:CreateNamespace", "POST", NAMESPACE_PATH "/properties",
     .input = update_input, .locate = locate_rest_namespace, .run = update_properties,
     .note = NOT_ON_AWS},
    {0},
};
