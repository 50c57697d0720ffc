// The REST catalog's protocol, and the call that configures its clients.
#include "api/iceberg/iceberg.h"

#include "api/iceberg/operations.h"
#include "base/arn.h"
#include "base/encoding.h"

static const api_operation *const beyond_aws[] = {oauth_operations, extra_namespace_operations,
                                                  extra_table_operations, view_operations};

bool is_strict(const api_call *call) {
    return call->services->profile->strict_aws;
}

const char *warehouse_prefix(api_call *call) {
    SCOPED(buffer_release) buffer prefix = {0};
    percent_encode(&prefix, slice_text(target_of(call)->bucket.arn), "");
    return arena_text(call->mem, buffer_view(&prefix));
}

static status target_warehouse(api_call *call, const char *warehouse, error *err) {
    const char *glue_prefix = arena_format(call->mem, "%s:s3tablescatalog/", call->account);
    bool is_glue_form = text_starts_with(warehouse, glue_prefix);
    if (is_glue_form || (!text_starts_with(warehouse, "arn:") && !is_strict(call)))
        warehouse = arn_format(call->mem, "s3tables", call->region, call->account, "bucket/%s",
                               warehouse + (is_glue_form ? strlen(glue_prefix) : 0));
    status found = target_bucket(call, warehouse, err);
    if (found.code == ST_NOT_FOUND && is_strict(call))
        err->kind = "no_such_bucket";
    return found;
}

status locate_warehouse(api_call *call, error *err) {
    return target_warehouse(call, doc_text(call->path, "prefix"), err);
}

static status locate_configured(api_call *call, error *err) {
    const char *warehouse = doc_text(call->input, "warehouse");
    if (!warehouse || !*warehouse)
        return fail(err, ST_INVALID, "Set the catalog's warehouse to a table bucket's ARN%s.",
                    is_strict(call) ? "" : " or name");
    return target_warehouse(call, warehouse, err);
}

// The specification's own spelling of a row's route: "GET /v1/{prefix}/namespaces/{namespace}".
static json_t *endpoint_of(const api_operation *row) {
    slice path = slice_drop(slice_text(row->path), strlen(REST_ROOT));
    size_t at = slice_find(path, SLICE("{ns}"));
    if (at == SLICE_NONE)
        return json_sprintf("%s %.*s", row->method, SLICE_ARG(path));
    return json_sprintf("%s %.*s{namespace}%s", row->method, SLICE_ARG(slice_take(path, at)),
                        (const char *)path.ptr + at + strlen("{ns}"));
}

static void list_endpoints(api_call *call) {
    json_t *endpoints = doc_set_array(call->output, "endpoints");
    for (const api_operation *const *table = call->service->operations; *table; table++) {
        for (const api_operation *row = *table; row->name; row++) {
            if (!row->unsupported && text_starts_with(row->path, WAREHOUSE_PATH))
                doc_append(endpoints, endpoint_of(row));
        }
    }
}

static status get_config(api_call *call, error *err) {
    (void)err;
    json_t *defaults = doc_set_object(call->output, "defaults");
    doc_set_object(call->output, "overrides");
    doc_set_text(defaults, "prefix", warehouse_prefix(call));
    doc_set_text(defaults, "io-impl", "org.apache.iceberg.aws.s3.S3FileIO");
    doc_set_text(defaults, "rest-metrics-reporting-enabled", "false");
    add_storage_settings(call, defaults);
    if (is_strict(call)) {
        doc_set_text(defaults, "s3.delete-enabled", "false");
        doc_set_text(defaults, "write.object-storage.enabled", "true");
        doc_set_text(defaults, "write.object-storage.partitioned-paths", "false");
    } else {
        list_endpoints(call);
    }
    return OK;
}

static const api_operation config_operations[] = {
    {"getConfig", "s3tables:GetTableBucket", "GET", REST_ROOT "/v1/config",
     .locate = locate_configured, .run = get_config,
     .note = "The warehouse may be a bucket's name. The reply lists the endpoints."},
    {0},
};

static bool is_beyond_aws(const api_operation *operation) {
    for (size_t i = 0; i < COUNT_OF(beyond_aws); i++) {
        for (const api_operation *row = beyond_aws[i]; row->name; row++) {
            if (row == operation)
                return true;
        }
    }
    return false;
}

static status find_operation(api_call *call, error *err) {
    TRY(api_find_routed(call, err));
    if (is_strict(call) && is_beyond_aws(call->operation))
        return fail_as(err, ST_NOT_FOUND, "UnknownOperation",
                       "S3 Tables does not offer %s, so neither does --strict-aws.",
                       call->operation->name);
    return OK;
}

static void reply_error(api_call *call, const api_error_name *name, const char *message) {
    json_t *body = doc_keep(call->mem, json_object());
    json_t *problem = doc_set_object(body, "error");
    doc_set_text(problem, "message", message);
    doc_set_text(problem, "type", name->name);
    doc_set_int(problem, "code", name->http_status);
    buffer text = {0};
    doc_write(&text, body);
    api_respond(call, "application/json", &text);
}

static const api_protocol rest_catalog_protocol = {
    .find = find_operation,
    .decode = rest_json_decode,
    .input_is_text = true,
    .time = rfc3339_time,
    .reply = rest_json_reply,
    .reply_error = reply_error,
};

static const api_protocol *choose_protocol(const http_exchange *x) {
    (void)x;
    return &rest_catalog_protocol;
}

// Clients choose their exception by these names. To a commit, a 5xx means "outcome unknown".
static const api_error_name error_names[] = {
    {ST_NOT_FOUND, "NoSuchTableBucket", 404, "NoSuchWarehouseException"},
    {ST_NOT_FOUND, "NoSuchNamespace", 404, "NoSuchNamespaceException"},
    {ST_NOT_FOUND, "NoSuchTable", 404, "NoSuchTableException"},
    {ST_NOT_FOUND, "NoSuchView", 404, "NoSuchViewException"},
    {ST_UNAUTHENTICATED, "BadBearerToken", 401, "NotAuthorizedException"},
    {ST_INVALID, "Serialization", 400, "BadRequestException"},
    {ST_INVALID, "Validation", 400, "BadRequestException"},
    {ST_INVALID, "RepeatedDialect", 400, "IllegalArgumentException"},
    {ST_INVALID, "ContradictoryProperties", 422, "UnprocessableEntityException"},

    // S3 Tables' own, for --strict-aws.
    {ST_NOT_FOUND, "no_such_bucket", 404, "no_such_bucket"},
    {ST_INVALID, "multipart_namespace_not_supported", 400, "multipart_namespace_not_supported"},
    {ST_INVALID, "purge_enabled", 400, "purge_enabled"},
    {ST_INVALID, "report_metrics", 400, "report_metrics"},

    {ST_INVALID, NULL, 400, "BadRequestException"},
    {ST_LIMIT, NULL, 400, "BadRequestException"},
    {ST_CORRUPT, NULL, 400, "BadRequestException"},
    {ST_DENIED, NULL, 403, "ForbiddenException"},
    {ST_NOT_FOUND, NULL, 404, "NotFoundException"},
    {ST_UNSUPPORTED, NULL, 406, "UnsupportedOperationException"},
    {ST_EXISTS, NULL, 409, "AlreadyExistsException"},
    {ST_IN_USE, NULL, 409, "NamespaceNotEmptyException"},
    {ST_CONFLICT, NULL, 409, "CommitFailedException"},
    {ST_UNKNOWN_OUTCOME, NULL, 500, "CommitStateUnknownException"},
    {0},
};

const api_service iceberg_api = {
    .title = "Iceberg REST catalog",
    .signing_names = TEXTS("s3tables", "glue"),
    .path_prefix = REST_ROOT,
    .accepts_bearer = true,
    .protocol = choose_protocol,
    .operations = (const api_operation *const[]){config_operations, oauth_operations,
                                                 rest_namespace_operations,
                                                 extra_namespace_operations, rest_table_operations,
                                                 extra_table_operations, view_operations, NULL},
    .errors = error_names,
};
