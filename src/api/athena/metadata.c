// Catalogs, databases and tables: Glue's answers in Athena's shapes.
#include "api/athena/members.h"
#include "api/glue/data_catalog.h"
#include "base/arn.h"

#define DEFAULT_CATALOG "AwsDataCatalog"

static status locate_catalog(api_call *call, error *err) {
    (void)err;
    call->resource.arn = arn_format(call->mem, "athena", call->region, call->account,
                                    "datacatalog/" DEFAULT_CATALOG);
    return OK;
}

static status list_catalogs(api_call *call, error *err) {
    (void)err;
    doc_set(call->output, "DataCatalogsSummary",
            json_pack("[{ss ss}]", "CatalogName", DEFAULT_CATALOG, "Type", "GLUE"));
    return OK;
}

static status get_catalog(api_call *call, error *err) {
    const char *name = doc_text(call->input, "Name");
    if (!slice_equal_folded(slice_text(name), SLICE(DEFAULT_CATALOG)))
        return fail(err, ST_NOT_FOUND, "DataCatalog %s was not found.", name);
    doc_set(call->output, "DataCatalog",
            json_pack("{ss ss s{ss}}", "Name", DEFAULT_CATALOG, "Type", "GLUE", "Parameters",
                      "catalog-id", call->account));
    return OK;
}

static json_t *convert_database(const json_t *database) {
    return json_pack("{sO sO* sO*}", "Name", doc_get(database, "Name"), "Description",
                     doc_get(database, "Description"), "Parameters",
                     doc_get(database, "Parameters"));
}

static json_t *convert_table(const json_t *table) {
    const json_t *storage = doc_get(table, "StorageDescriptor");
    json_t *parameters = json_deep_copy(doc_get(table, "Parameters")) ?: json_object();
    doc_set_text(parameters, "location", doc_text(storage, "Location"));
    doc_set_text(parameters, "comment", doc_text(table, "Description"));
    doc_set_text(parameters, "serde.serialization.lib",
                 doc_text(doc_get(storage, "SerdeInfo"), "SerializationLibrary"));
    return json_pack("{sO sO* sO* sO s[] so}", "Name", doc_get(table, "Name"), "CreateTime",
                     doc_get(table, "CreateTime"), "TableType", doc_get(table, "TableType"),
                     "Columns", doc_get(storage, "Columns"), "PartitionKeys", "Parameters",
                     parameters);
}

static status resolve(api_call *call, const char *glue_action, sql_name *name, error *err) {
    TRY(sql_catalog_bucket(doc_text(call->input, "CatalogName"),
                           call->services->profile->strict_aws, &name->bucket, err));
    if (name->bucket)
        return OK;
    if (name->database)
        name->database = arena_lower(call->mem, slice_text(name->database));
    if (name->table)
        name->table = arena_lower(call->mem, slice_text(name->table));
    access_resource resource = data_catalog_resource(call, *name);
    return api_authorize(call, glue_action, &resource, err);
}

static status as_metadata_failure(status result, error *err) {
    if (result.code == ST_NOT_FOUND)
        err->kind = "Metadata";
    return result;
}

static status get_one(api_call *call, const char *table, error *err) {
    sql_name name = {NULL, doc_text(call->input, "DatabaseName"), table};
    TRY(resolve(call, table ? "glue:GetTable" : "glue:GetDatabase", &name, err));
    json_t *found;
    TRY(as_metadata_failure(data_catalog_get(call, name, &found, err), err));
    doc_set(call->output, table ? "TableMetadata" : "Database",
            table ? convert_table(found) : convert_database(found));
    return OK;
}

static status list_within(api_call *call, const char *database, error *err) {
    sql_name parent = {NULL, database};
    TRY(resolve(call, database ? "glue:GetTables" : "glue:GetDatabases", &parent, err));
    json_t *found;
    TRY(as_metadata_failure(data_catalog_list(call, parent, &found, err), err));
    json_t *list = doc_set_array(call->output, database ? "TableMetadataList" : "DatabaseList");
    size_t i;
    json_t *item;
    json_array_foreach (found, i, item)
        doc_append(list, database ? convert_table(item) : convert_database(item));
    return OK;
}

static status get_database(api_call *call, error *err) {
    return get_one(call, NULL, err);
}

static status get_table(api_call *call, error *err) {
    return get_one(call, doc_text(call->input, "TableName"), err);
}

static status list_databases(api_call *call, error *err) {
    return list_within(call, NULL, err);
}

static status list_tables(api_call *call, error *err) {
    return list_within(call, doc_text(call->input, "DatabaseName"), err);
}

#define NAMED(member) {member, SHAPE_STRING, .required = true, .min = 1, .max = 256}

static const shape catalogs_input[] = {ATHENA_PAGING, {0}};
static const shape catalog_input[] = {NAMED("Name"), {0}};
static const shape databases_input[] = {NAMED("CatalogName"), ATHENA_PAGING, {0}};
static const shape database_input[] = {NAMED("CatalogName"), NAMED("DatabaseName"), {0}};
static const shape table_input[] = {
    NAMED("CatalogName"), NAMED("DatabaseName"), NAMED("TableName"), {0}};
static const shape tables_input[] = {NAMED("CatalogName"),
                                     NAMED("DatabaseName"),
                                     {"Expression", SHAPE_STRING, .max = 256},
                                     ATHENA_PAGING,
                                     {0}};

#define DATABASES_PATH "/data-catalogs/{CatalogName}/databases"
#define OPERATION(name, route, rules, step)                                                        \
    name, "athena:" name, "GET", route, .input = (rules), .locate = locate_catalog, .run = (step)

const api_operation athena_metadata_operations[] = {
    {"ListDataCatalogs", "athena:ListDataCatalogs", "GET", "/data-catalogs",
     .input = catalogs_input, .run = list_catalogs},
    {OPERATION("GetDataCatalog", "/data-catalogs/{Name}", catalog_input, get_catalog)},
    {OPERATION("ListDatabases", DATABASES_PATH, databases_input, list_databases)},
    {OPERATION("GetDatabase", DATABASES_PATH "/{DatabaseName}", database_input, get_database)},
    {OPERATION("ListTableMetadata", DATABASES_PATH "/{DatabaseName}/tables", tables_input,
               list_tables)},
    {OPERATION("GetTableMetadata", DATABASES_PATH "/{DatabaseName}/tables/{TableName}", table_input,
               get_table)},
    {0},
};
