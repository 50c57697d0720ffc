#include "api/iceberg/operations.h"

#define NO_PLANNING "clients plan their own scans, as the catalog's list of endpoints tells them."

enum { TRANSACTION_MAX_TABLES = 100 };

static const shape create_input[] = {
    {"name", SHAPE_STRING, .required = true},
    {"location", SHAPE_STRING},
    {"schema", SHAPE_ANY, .required = true},
    {"stage-create", SHAPE_BOOL},
    {0},
};

static const shape load_input[] = {
    {"snapshots", SHAPE_STRING, .choices = TEXTS("all", "refs")},
    {0},
};

// PyIceberg writes it with a capital.
static const shape drop_input[] = {
    {"purgeRequested", SHAPE_STRING, .choices = TEXTS("true", "false", "True", "False")},
    {0},
};

static bool asks_to_purge(const api_call *call) {
    return slice_equal_folded(slice_text(doc_text(call->input, "purgeRequested")), SLICE("true"));
}

static status locate_dropped(api_call *call, error *err) {
    if (is_strict(call) && !asks_to_purge(call))
        return fail_as(err, ST_INVALID, "purge_enabled",
                       "DropTable operation failed. S3 Tables only supports dropping tables with "
                       "purge enabled.");
    return locate_entry(call, err);
}

static status drop_table(api_call *call, error *err) {
    const catalog_entry *table = &target_of(call)->entry;
    if (asks_to_purge(call) && !table->warehouse)
        return fail(err, ST_INVALID,
                    "The catalog does not own the files under %s, so it cannot purge them. Drop "
                    "the table without a purge.",
                    table->location);
    return catalog_drop(call->services->catalog, table, NULL, asks_to_purge(call), err);
}

static const shape metrics_input[] = {{"report-type", SHAPE_STRING, .required = true}, {0}};

static status report_metrics(api_call *call, error *err) {
    if (is_strict(call))
        return fail_as(err, ST_INVALID, "report_metrics", "S3 Tables takes no metrics reports.");
    LOG_DEBUG(&call->services->rt->log, "a client reports on %s: %.*s", target_of(call)->entry.arn,
              SLICE_ARG(slice_take(call->http->body, 2048)));
    return OK;
}

static status load_credentials(api_call *call, error *err) {
    return add_credentials(call, &target_of(call)->entry, NULL, err);
}

static status locate_staged(api_call *call, error *err) {
    table_target *target = target_of(call);
    const char *warehouse = doc_text(call->path, "warehouse");
    TRY(locate_warehouse(call, err));
    TRY(catalog_find_warehouse(call->services->catalog, warehouse, call->mem, &target->entry, err));
    call->resource = catalog_entry_resource(&target->entry, call->mem);
    return OK;
}

static const shape transaction_input[] = {
    {"table-changes", SHAPE_LIST, .required = true, .min = 1, .max = TRANSACTION_MAX_TABLES,
     .item = &(const shape){.type = SHAPE_STRUCT, .members = rest_commit_input}},
    {0},
};

const api_operation rest_table_operations[] = {
    {"listTables", "s3tables:ListTables", "GET", NAMESPACE_PATH "/tables", .input = rest_list_input,
     .locate = locate_rest_namespace, .run = list_entries},
    {"createTable", "s3tables:CreateTable", "POST", NAMESPACE_PATH "/tables", .input = create_input,
     .locate = locate_new_entry, .run = create_entry,
     .note = "Staged creates work. A location of the client's choice is refused."},
    {"loadTable", "s3tables:GetTableMetadataLocation", "GET", REST_TABLE_PATH, .input = load_input,
     .locate = locate_entry, .run = load_entry, .note = "The reply holds credentials."},
    {"tableExists", "s3tables:GetTable", "HEAD", REST_TABLE_PATH, .http_status = 204,
     .locate = locate_entry, .run = entry_exists},
    {"updateTable", "s3tables:UpdateTableMetadataLocation", "POST", REST_TABLE_PATH,
     .input = rest_commit_input, .locate = locate_commit, .run = commit_entry},
    {"dropTable", "s3tables:DeleteTable", "DELETE", REST_TABLE_PATH, .http_status = 204,
     .input = drop_input, .locate = locate_dropped, .run = drop_table,
     .note = "Without a purge, the files stay until the table bucket is deleted."},
    {"renameTable", "s3tables:RenameTable", "POST", WAREHOUSE_PATH "/tables/rename",
     .http_status = 204, .input = rest_rename_input, .locate = locate_renamed, .run = rename_entry},
    {"reportMetrics", "s3tables:GetTableData", "POST", REST_TABLE_PATH "/metrics",
     .http_status = 204, .input = metrics_input, .locate = locate_entry, .run = report_metrics,
     .note = "Reports go to the debug log."},
    {0},
};

const api_operation extra_table_operations[] = {
    {"registerTable", "s3tables:CreateTable", "POST", NAMESPACE_PATH "/register",
     .input = rest_register_input, .locate = locate_new_entry, .run = register_entry,
     .note = NOT_ON_AWS},
    {"commitTransaction", "s3tables:UpdateTableMetadataLocation", "POST",
     WAREHOUSE_PATH "/transactions/commit", .http_status = 204, .input = transaction_input,
     .locate = locate_transaction, .run = commit_transaction, .note = NOT_ON_AWS},
    {"loadCredentials", "s3tables:GetTableData", "GET", REST_TABLE_PATH "/credentials",
     .locate = locate_entry, .run = load_credentials, .note = NOT_ON_AWS},
    {"loadStagedCredentials", "s3tables:GetTableData", "GET",
     REST_ROOT "/v1/staged/{prefix}/{warehouse}/credentials", .locate = locate_staged,
     .run = load_credentials, .note = "Calve's own: renews credentials during a staged create."},
    {"planTableScan", "s3tables:GetTableData", "POST", REST_TABLE_PATH "/plan",
     .unsupported = NO_PLANNING},
    {"fetchPlanningResult", "s3tables:GetTableData", "GET", REST_TABLE_PATH "/plan/{plan}",
     .unsupported = NO_PLANNING},
    {"cancelPlanning", "s3tables:GetTableData", "DELETE", REST_TABLE_PATH "/plan/{plan}",
     .unsupported = NO_PLANNING},
    {"fetchScanTasks", "s3tables:GetTableData", "POST", REST_TABLE_PATH "/tasks",
     .unsupported = NO_PLANNING},
    {0},
};
