// Views. They share their namespace's names with tables, and are governed by the same actions.
#include "api/iceberg/operations.h"

static const shape create_input[] = {
    {"name", SHAPE_STRING, .required = true},
    {"location", SHAPE_STRING},
    {"schema", SHAPE_ANY, .required = true},
    {"view-version", SHAPE_ANY, .required = true},
    {0},
};

// A view's files go with it, unless it says otherwise. One that cannot be read says nothing.
static status drop_view(api_call *call, error *err) {
    entry_version version = {.entry = target_of(call)->entry};
    status loaded = catalog_load(call->services->catalog, &version, call->mem, err);
    if (failed(loaded) && loaded.code != ST_CORRUPT)
        return loaded;
    bool keeps_files =
        text_equal(doc_text(doc_get(version.view, "properties"), "gc.enabled"), "false");
    return catalog_drop(call->services->catalog, &version.entry, NULL, !keeps_files, err);
}

const api_operation view_operations[] = {
    {"listViews", "s3tables:ListTables", "GET", NAMESPACE_PATH "/views", .input = rest_list_input,
     .locate = locate_rest_namespace, .run = list_entries, .note = NOT_ON_AWS},
    {"createView", "s3tables:CreateTable", "POST", NAMESPACE_PATH "/views", .input = create_input,
     .locate = locate_new_entry, .run = create_entry, .note = NOT_ON_AWS},
    {"loadView", "s3tables:GetTableMetadataLocation", "GET", VIEW_PATH, .locate = locate_entry,
     .run = load_entry, .note = NOT_ON_AWS},
    {"viewExists", "s3tables:GetTable", "HEAD", VIEW_PATH, .http_status = 204,
     .locate = locate_entry, .run = entry_exists, .note = NOT_ON_AWS},
    {"replaceView", "s3tables:UpdateTableMetadataLocation", "POST", VIEW_PATH,
     .input = rest_commit_input, .locate = locate_commit, .run = commit_entry, .note = NOT_ON_AWS},
    {"dropView", "s3tables:DeleteTable", "DELETE", VIEW_PATH, .http_status = 204,
     .locate = locate_entry, .run = drop_view, .note = NOT_ON_AWS},
    {"renameView", "s3tables:RenameTable", "POST", WAREHOUSE_PATH "/views/rename",
     .http_status = 204, .input = rest_rename_input, .locate = locate_renamed, .run = rename_entry,
     .note = NOT_ON_AWS},
    {"registerView", "s3tables:CreateTable", "POST", NAMESPACE_PATH "/register-view",
     .input = rest_register_input, .locate = locate_new_entry, .run = register_entry,
     .note = NOT_ON_AWS},
    {0},
};
