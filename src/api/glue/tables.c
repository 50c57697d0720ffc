// Operations on the Data Catalog's databases and tables.
#include "api/glue/data_catalog.h"
#include "api/glue/members.h"
#include "query/sql/formats.h"

#define ANY_NAME SHAPE_STRING, .min = 1, .max = 255, .pattern = "[^[:cntrl:]/]+"
#define CATALOG_ID {"CatalogId", SHAPE_STRING, .min = 1, .max = 255}
#define PARAMETERS                                                                                 \
    SHAPE_MAP, .item = &(const shape) {                                                            \
        .type = SHAPE_STRING                                                                       \
    }
#define NO_LAKE_FORMATION "Calve has no Lake Formation"

static status read_catalog_id(const api_call *call, const char **bucket, error *err) {
    const char *given = doc_text_or(call->input, "CatalogId", call->account);
    slice rest = slice_text(given);
    if (slice_skip_prefix(&rest, slice_text(call->account)) && rest.len == 0)
        return OK;
    slice_skip_prefix(&rest, SLICE(":"));
    if (!slice_skip_prefix(&rest, SLICE(S3_TABLES_CATALOG "/")))
        return fail(err, ST_NOT_FOUND, "The catalog %s is not found.", given);
    *bucket = (const char *)rest.ptr;
    return OK;
}

// Glue's own names are in lower case.
static const char *folded(api_call *call, const sql_name *name, const char *text) {
    return text && !name->bucket ? arena_lower(call->mem, slice_text(text)) : text;
}

static status locate_named(api_call *call, const char *database, const char *table, error *err) {
    sql_name *name = call->state = ARENA_NEW(call->mem, sql_name);
    TRY(read_catalog_id(call, &name->bucket, err));
    name->database = folded(call, name, database);
    name->table = folded(call, name, table);
    call->resource = data_catalog_resource(call, *name);
    return OK;
}

static status locate_catalog(api_call *call, error *err) {
    return locate_named(call, NULL, NULL, err);
}

static status locate_new_database(api_call *call, error *err) {
    return locate_named(call, doc_text(doc_get(call->input, "DatabaseInput"), "Name"), NULL, err);
}

static status locate_database(api_call *call, error *err) {
    return locate_named(call, doc_text(call->input, "Name"), NULL, err);
}

static status locate_tables(api_call *call, error *err) {
    return locate_named(call, doc_text(call->input, "DatabaseName"), NULL, err);
}

static status locate_new_table(api_call *call, error *err) {
    return locate_named(call, doc_text(call->input, "DatabaseName"),
                        doc_text(doc_get(call->input, "TableInput"), "Name"), err);
}

static status locate_table(api_call *call, error *err) {
    return locate_named(call, doc_text(call->input, "DatabaseName"), doc_text(call->input, "Name"),
                        err);
}

// Lookups in table buckets keep their own state in the call.
static sql_name take_name(api_call *call) {
    const sql_name *name = call->state;
    call->state = NULL;
    return *name;
}

static status get_named(api_call *call, error *err) {
    sql_name name = take_name(call);
    json_t *found;
    TRY(data_catalog_get(call, name, &found, err));
    json_object_set(call->output, name.table ? "Table" : "Database", found);
    return OK;
}

static status list_children(api_call *call, error *err) {
    sql_name parent = take_name(call);
    json_t *found;
    TRY(data_catalog_list(call, parent, &found, err));
    json_object_set(call->output, parent.database ? "TableList" : "DatabaseList", found);
    return OK;
}

static status key_to_change(api_call *call, definition_key *out, error *err) {
    sql_name name = take_name(call);
    *out = data_catalog_key(call, name);
    if (name.bucket)
        return fail(err, ST_UNSUPPORTED,
                    "Change a table bucket's contents through S3 Tables, its REST catalog or SQL.");
    return OK;
}

static status check_table(api_call *call, const json_t *table, error *err) {
    const json_t *storage = doc_get(table, "StorageDescriptor");
    const json_t *serde = doc_get(storage, "SerdeInfo");
    if (json_array_size(doc_get(table, "PartitionKeys")))
        return fail(err, ST_UNSUPPORTED, "An external table cannot have partition keys.");
    file_format format;
    TRY(file_format_of(doc_text(serde, "SerializationLibrary"), doc_get(serde, "Parameters"),
                       &format, err));
    if (!text_starts_with(doc_text(storage, "Location"), "s3://"))
        return fail(err, ST_INVALID, "The location must be of the form s3://BUCKET/PREFIX/.");
    json_t *names = doc_keep(call->mem, json_object());
    size_t i;
    json_t *column;
    json_array_foreach (doc_get(storage, "Columns"), i, column) {
        const char *name = arena_lower(call->mem, slice_text(doc_text(column, "Name")));
        const sql_type *type;
        TRY_IN(sql_type_parse(doc_text(column, "Type"), call->mem, &type, err), err,
               "The type of %s", name);
        if (doc_get(names, name))
            return fail(err, ST_INVALID, "Two columns are named %s.", name);
        doc_set_bool(names, name, true);
    }
    return OK;
}

static int64_t now_ms(const api_call *call) {
    return clock_now_ms(&call->services->rt->clock);
}

static status create_named(api_call *call, error *err) {
    definition_key key;
    TRY(key_to_change(call, &key, err));
    const json_t *table = key.database ? doc_get(call->input, "TableInput") : NULL;
    if (table)
        TRY(check_table(call, table, err));
    return definition_create(call->services->meta, key,
                             table ?: doc_get(call->input, "DatabaseInput"), now_ms(call), err);
}

static status update_table(api_call *call, error *err) {
    definition_key key;
    TRY(key_to_change(call, &key, err));
    definition table;
    TRY(definition_get(call->services->meta, key, call->mem, &table, err));
    table.document = doc_get(call->input, "TableInput");
    TRY(check_table(call, table.document, err));
    const char *version = doc_text(call->input, "VersionId");
    if (version && !slice_to_i64(slice_text(version), &table.version))
        return fail(err, ST_INVALID, "'%s' is not a version's id.", version);
    return definition_update(call->services->meta, key, &table, now_ms(call), err);
}

static status delete_named(api_call *call, error *err) {
    definition_key key;
    TRY(key_to_change(call, &key, err));
    return definition_delete(call->services->meta, key, err);
}

static const shape database_members[] = {
    {"Name", ANY_NAME, .required = true},
    {"Description", GLUE_DESCRIPTION},
    {"LocationUri", SHAPE_STRING, .max = 1024},
    {"Parameters", PARAMETERS},
    {"TargetDatabase", SHAPE_ANY, .unsupported = NO_LAKE_FORMATION},
    {"FederatedDatabase", SHAPE_ANY, .unsupported = NO_LAKE_FORMATION},
    {0},
};

static const shape column_members[] = {
    {"Name", SHAPE_STRING, .required = true, .min = 1, .max = 255},
    {"Type", SHAPE_STRING, .required = true, .max = 131072},
    {"Comment", SHAPE_STRING, .max = 255},
    {0},
};

static const shape serde_members[] = {
    {"SerializationLibrary", SHAPE_STRING}, {"Parameters", PARAMETERS}, {0}};

static const shape storage_members[] = {
    {"Columns", SHAPE_LIST, .required = true, .min = 1, .max = 2000,
     .item = &(const shape){.type = SHAPE_STRUCT, .members = column_members}},
    {"Location", SHAPE_STRING, .required = true, .max = 2056},
    {"SerdeInfo", SHAPE_STRUCT, .members = serde_members},
    {0},
};

static const shape table_members[] = {
    {"Name", ANY_NAME, .required = true},
    {"Description", GLUE_DESCRIPTION},
    {"Parameters", PARAMETERS},
    {"PartitionKeys", SHAPE_LIST, .item = &(const shape){.type = SHAPE_ANY}},
    {"StorageDescriptor", SHAPE_STRUCT, .required = true, .members = storage_members},
    {"TargetTable", SHAPE_ANY, .unsupported = NO_LAKE_FORMATION},
    {0},
};

static const shape new_database_input[] = {
    CATALOG_ID,
    {"DatabaseInput", SHAPE_STRUCT, .required = true, .members = database_members},
    {"Tags", SHAPE_ANY, .unsupported = "databases have no tags"},
    {0},
};

static const shape database_input[] = {CATALOG_ID, {"Name", ANY_NAME, .required = true}, {0}};

static const shape catalog_input[] = {
    CATALOG_ID, {"MaxResults", GLUE_PAGE_SIZE}, {"NextToken", SHAPE_STRING}, {0}};

static const shape new_table_input[] = {
    CATALOG_ID,
    {"DatabaseName", ANY_NAME, .required = true},
    {"TableInput", SHAPE_STRUCT, .required = true, .members = table_members},
    {"VersionId", SHAPE_STRING},
    {"OpenTableFormatInput", SHAPE_ANY, .unsupported = "Iceberg tables live in table buckets"},
    {0},
};

static const shape table_input[] = {
    CATALOG_ID,
    {"DatabaseName", ANY_NAME, .required = true},
    {"Name", ANY_NAME, .required = true},
    {0},
};

static const shape tables_input[] = {
    CATALOG_ID,
    {"DatabaseName", ANY_NAME, .required = true},
    {"Expression", SHAPE_STRING, .max = 2048},
    {"MaxResults", GLUE_PAGE_SIZE},
    {"NextToken", SHAPE_STRING},
    {0},
};

#define OPERATION(name, kind, step)                                                                \
    name, "glue:" name, .input = kind##_input, .locate = locate_##kind, .run = (step)

const api_operation glue_table_operations[] = {
    {OPERATION("CreateDatabase", new_database, create_named)},
    {OPERATION("GetDatabase", database, get_named)},
    {OPERATION("GetDatabases", catalog, list_children)},
    {OPERATION("DeleteDatabase", database, delete_named)},
    {OPERATION("CreateTable", new_table, create_named),
     .note = "Tables over JSON or Parquet, without partitions."},
    {OPERATION("UpdateTable", new_table, update_table), .note = "Keeps no older versions."},
    {OPERATION("GetTable", table, get_named)},
    {OPERATION("GetTables", tables, list_children)},
    {OPERATION("DeleteTable", table, delete_named)},
    {0},
};
