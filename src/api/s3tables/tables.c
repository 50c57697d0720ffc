#include "api/s3tables/operations.h"

#define VERSION_TOKEN "versionToken", SHAPE_STRING, .min = 1, .max = 2048

static const shape create_input[] = {
    {"name", SHAPE_STRING, .required = true},
    {"format", SHAPE_STRING},
    {"metadata", SHAPE_STRUCT, .members = table_metadata_members},
    {"encryptionConfiguration", SHAPE_STRUCT, .members = encryption_members},
    {"storageClassConfiguration", SHAPE_STRUCT, .members = storage_class_members},
    {"tags", SHAPE_MAP, .item = &tag_value},
    {0},
};

static status locate_new_table(api_call *call, error *err) {
    TRY(locate_table_bucket(call, err));
    target_names(call, doc_text(call->input, "namespace"), doc_text(call->input, "name"));
    return OK;
}

static status create_table(api_call *call, error *err) {
    new_entry wanted = {&target_of(call)->bucket, doc_text(call->input, "namespace"),
                        doc_text(call->input, "name")};
    const json_t *metadata = doc_get(call->input, "metadata");
    const json_t *definition = NULL;
    if (metadata) {
        TRY(authorize_on_new_table(call, "s3tables:PutTableData", wanted.namespace_name,
                                   wanted.name, err));
        TRY(table_definition_from_input(metadata, call->mem, &definition, err));
    }
    TRY(initial_tags(call, &wanted.tags, err));
    TRY(table_name_check(wanted.name, err));
    if (!text_equal(doc_text(call->input, "format"), "ICEBERG"))
        return fail(err, ST_INVALID,
                    "The specified open table format is not valid: it must be ICEBERG.");
    TRY(check_storage_settings(call->input, err));

    entry_version created;
    TRY(catalog_create(call->services->catalog, &wanted, definition, call->mem, &created, err));
    add_schema_warning(call, &created);
    doc_set_text(call->output, "tableARN", created.entry.arn);
    doc_set_text(call->output, "versionToken", entry_version_token(&created.entry).text);
    return OK;
}

static void name_table(const catalog_entry *table, json_t *into) {
    doc_set_text(into, "name", table->name);
    doc_set_text(into, "tableARN", table->arn);
    doc_set(into, "namespace", json_pack("[s]", table->namespace_name));
}

static void summarise_table(api_call *call, const catalog_entry *table, json_t *into) {
    name_table(table, into);
    doc_set_text(into, "type", "customer");
    api_set_time(call, into, "createdAt", table->created_ms);
    api_set_time(call, into, "modifiedAt", table->modified_ms);
    doc_set_text(into, "managedByService", table->managed_by);
    doc_set_text(into, "namespaceId", table->namespace_id);
    doc_set_text(into, "tableBucketId", table->bucket.id);
}

static void describe_version(const catalog_entry *table, json_t *into) {
    doc_set_text(into, "versionToken", entry_version_token(table).text);
    doc_set_text(into, "metadataLocation", table->metadata_location);
}

static status get_metadata_location(api_call *call, error *err) {
    (void)err;
    const catalog_entry *table = &target_of(call)->entry;
    describe_version(table, call->output);
    doc_set_text(call->output, "warehouseLocation", table->location);
    return OK;
}

static status locate_table_either_way(api_call *call, error *err) {
    const char *table_arn = doc_text(call->input, "tableArn");
    int names = !!doc_text(call->input, "tableBucketARN") + !!doc_text(call->input, "namespace") +
                !!doc_text(call->input, "name");
    if (names != (table_arn ? 0 : 3))
        return fail(err, ST_INVALID,
                    "Give either tableArn, or all of tableBucketARN, namespace and name.");
    return table_arn ? target_table_by_arn(call, table_arn, err) : locate_table(call, err);
}

static status get_table(api_call *call, error *err) {
    summarise_table(call, &target_of(call)->entry, call->output);
    doc_set_text(call->output, "createdBy", call->account);
    doc_set_text(call->output, "modifiedBy", call->account);
    doc_set_text(call->output, "ownerAccountId", call->account);
    doc_set_text(call->output, "format", "ICEBERG");
    return get_metadata_location(call, err);
}

static const shape list_input[] = {
    {"namespace", SHAPE_STRING, .max = 255},
    {"prefix", SHAPE_STRING, .max = 255},
    {"continuationToken", SHAPE_STRING, .max = 2048},
    {"maxTables", SHAPE_INT},
    {0},
};

static status list_tables(api_call *call, error *err) {
    listing l;
    entry_page page;
    TRY(listing_start(call, "maxTables", &l, err));
    TRY(catalog_list_entries(call->services->catalog, &target_of(call)->bucket,
                             doc_text(call->input, "namespace"), false, l.request, call->mem, &page,
                             err));
    json_t *tables = doc_set_array(call->output, "tables");
    VEC_EACH (table, &page.entries)
        summarise_table(call, table, doc_append_object(tables));
    listing_finish(call, &l, page.next);
    return OK;
}

static const shape delete_input[] = {{VERSION_TOKEN}, {0}};

static status delete_table(api_call *call, error *err) {
    return catalog_drop(call->services->catalog, &target_of(call)->entry,
                        doc_text(call->input, "versionToken"), true, err);
}

static const shape rename_input[] = {
    {"newNamespaceName", SHAPE_STRING},
    {"newName", SHAPE_STRING},
    {VERSION_TOKEN},
    {0},
};

static status rename_table(api_call *call, error *err) {
    const catalog_entry *table = &target_of(call)->entry;
    const char *new_namespace = doc_text(call->input, "newNamespaceName");
    const char *new_name = doc_text(call->input, "newName");
    if (!new_namespace && !new_name)
        return fail(err, ST_INVALID,
                    "Neither a new namespace name nor a new table name is specified.");
    if (new_name)
        TRY(table_name_check(new_name, err));
    return rename_target(call, doc_text(call->input, "versionToken"),
                         new_namespace ? new_namespace : table->namespace_name,
                         new_name ? new_name : table->name, err);
}

static const shape update_location_input[] = {
    {VERSION_TOKEN, .required = true},
    {"metadataLocation", SHAPE_STRING, .required = true, .max = 2048},
    {0},
};

static status update_metadata_location(api_call *call, error *err) {
    catalog_entry *table = &target_of(call)->entry;
    const char *location = doc_text(call->input, "metadataLocation");
    TRY(catalog_set_metadata_location(call->services->catalog, table,
                                      doc_text(call->input, "versionToken"), location, err));
    table->metadata_location = location;
    name_table(table, call->output);
    describe_version(table, call->output);
    return OK;
}

const api_operation table_operations[] = {
    {"CreateTable", "s3tables:CreateTable", "PUT", "/tables/{tableBucketARN}/{namespace}",
     .input = create_input, .locate = locate_new_table, .run = create_table},
    {"GetTable", "s3tables:GetTable", "GET", "/get-table", .locate = locate_table_either_way,
     .run = get_table},
    {"ListTables", "s3tables:ListTables", "GET", "/tables/{tableBucketARN}", .input = list_input,
     .locate = locate_namespace, .run = list_tables},
    {"DeleteTable", "s3tables:DeleteTable", "DELETE", TABLE_PATH, .http_status = 204,
     .input = delete_input, .locate = locate_table, .run = delete_table,
     .note = "Refused while a channel manages the table."},
    {"RenameTable", "s3tables:RenameTable", "PUT", TABLE_PATH "/rename", .http_status = 204,
     .input = rename_input, .locate = locate_table, .run = rename_table},
    {"GetTableMetadataLocation", "s3tables:GetTableMetadataLocation", "GET",
     TABLE_PATH "/metadata-location", .locate = locate_table, .run = get_metadata_location},
    {"UpdateTableMetadataLocation", "s3tables:UpdateTableMetadataLocation", "PUT",
     TABLE_PATH "/metadata-location", .input = update_location_input, .locate = locate_table,
     .run = update_metadata_location},
    {0},
};
