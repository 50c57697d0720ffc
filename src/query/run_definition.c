// CREATE, DROP and ALTER, as calls to the REST catalog or to Glue.
#include "query/run.h"

enum { FIRST_PARTITION_FIELD_ID = 1000 };

// Athena's own names for properties of Iceberg tables.
static const struct {
    const char *athena;
    const char *iceberg; // Null: it only confirms `only_value`.
    const char *only_value;
    const char *value_suffix;
} property_names[] = {
    {"table_type", NULL, "iceberg"},
    {"format", NULL, "parquet"},
    {"is_external", NULL, "false"},
    {"write_compression", "write.parquet.compression-codec"},
    {"compression_level", "write.parquet.compression-level"},
    {"write_target_data_file_size_bytes", "write.target-file-size-bytes"},
    {"vacuum_min_snapshots_to_keep", "history.expire.min-snapshots-to-keep"},
    {"vacuum_max_snapshot_age_seconds", "history.expire.max-snapshot-age-ms", NULL, "000"},
    {"vacuum_max_metadata_files_to_keep", "write.metadata.previous-versions-max"},
};

static status translate_property(query_run *run, const char *key, const char *value, json_t *into,
                                 error *err) {
    bool is_unset = run->statement->verb == SQL_UNSET_PROPERTIES;
    for (size_t i = 0; i < COUNT_OF(property_names); i++) {
        if (!slice_equal_folded(slice_text(key), slice_text(property_names[i].athena)))
            continue;
        value = arena_lower(run->mem, slice_text(value));
        if (property_names[i].iceberg)
            doc_set(into, property_names[i].iceberg,
                    json_sprintf("%s%s", value, property_names[i].value_suffix ?: ""));
        else if (!text_equal(value, property_names[i].only_value))
            return fail(err, ST_UNSUPPORTED, "'%s' can only be '%s'", key,
                        property_names[i].only_value);
        return OK;
    }
    // Other keys are Iceberg's own, but in CREATE TABLE AS they would be options of Athena's.
    if (!is_unset && (run->profile->strict_aws || run->statement->verb == SQL_CREATE_TABLE_AS))
        return fail(err, ST_UNSUPPORTED, "Unsupported table property key: %s", key);
    doc_set_text(into, key, value);
    return OK;
}

static status translate_properties(query_run *run, json_t *into, error *err) {
    const char *key;
    json_t *value;
    json_object_foreach (run->statement->properties, key, value)
        TRY(translate_property(run, key, json_string_value(value), into, err));
    return OK;
}

static const json_t *find_field(const json_t *fields, const char *name) {
    size_t i;
    json_t *field;
    json_array_foreach (fields, i, field) {
        if (slice_equal_folded(slice_text(doc_text(field, "name")), slice_text(name)))
            return field;
    }
    return NULL;
}

static status add_partitions(query_run *run, const json_t *columns, json_t *fields, error *err) {
    VEC_EACH (partition, &run->statement->partitions) {
        const json_t *source = find_field(columns, partition->column);
        if (!source)
            return fail(err, ST_INVALID, "the partition column %s is not in the table",
                        partition->column);
        slice transform = slice_text(partition->transform);
        slice kind = slice_cut(&transform, '[');
        json_t *field = doc_append_object(fields);
        doc_set(field, "name",
                slice_is(kind, "identity")
                    ? json_string(partition->column)
                    : json_sprintf("%s_%.*s", partition->column, SLICE_ARG(kind)));
        doc_set_text(field, "transform", partition->transform);
        doc_set_int(field, "source-id", doc_int(source, "id", 0));
        doc_set_int(field, "field-id", FIRST_PARTITION_FIELD_ID + json_array_size(fields) - 1);
    }
    return OK;
}

status run_create_table(query_run *run, const sql_column_vec *columns, error *err) {
    sql_name name = run->statement->target;
    json_t *request =
        doc_keep(run->mem, json_pack("{ss s{ss s[]} s{si s[]} s{}}", "name", name.table, "schema",
                                     "type", "struct", "fields", "partition-spec", "spec-id", 0,
                                     "fields", "properties"));
    json_t *fields = doc_get(doc_get(request, "schema"), "fields");
    int64_t last_id = 0;
    TRY(sql_columns_to_iceberg(columns, fields, &last_id, err));
    TRY(add_partitions(run, fields, doc_get(doc_get(request, "partition-spec"), "fields"), err));
    TRY(translate_properties(run, doc_get(request, "properties"), err));
    doc_set_text(doc_get(request, "properties"), "comment", run->statement->comment);
    doc_set_bool(request, "stage-create", false);
    name.table = NULL;
    return call_catalog(run, "POST", name, "/tables", json_incref(request), NULL, err);
}

static void add_glue_columns(query_run *run, json_t *list) {
    VEC_EACH (column, &run->statement->columns)
        doc_append(list,
                   json_pack("{ss ss ss*}", "Name", column->name, "Type",
                             sql_type_to_hive(run->mem, column->type), "Comment", column->comment));
}

static status create_external_table(query_run *run, error *err) {
    const sql_statement *s = run->statement;
    json_t *storage =
        json_pack("{ss s{ss sO}}", "Location", s->location, "SerdeInfo", "SerializationLibrary",
                  s->serde, "Parameters", s->serde_properties);
    add_glue_columns(run, doc_set_array(storage, "Columns"));
    json_t *table = json_pack("{ss ss ss* sO so}", "Name", s->target.table, "TableType",
                              "EXTERNAL_TABLE", "Description", s->comment, "Parameters",
                              s->properties, "StorageDescriptor", storage);
    return call_glue(run, "CreateTable",
                     json_pack("{ss so}", "DatabaseName", s->target.database, "TableInput", table),
                     NULL, err);
}

status run_drop_table(query_run *run, const sql_name *name, error *err) {
    if (name->bucket)
        return call_catalog(run, "DELETE", *name, "?purgeRequested=true", NULL, NULL, err);
    return call_glue(run, "DeleteTable",
                     json_pack("{ss ss}", "DatabaseName", name->database, "Name", name->table),
                     NULL, err);
}

static status create_database(query_run *run, error *err) {
    const sql_statement *s = run->statement;
    if (!s->target.bucket)
        return call_glue(run, "CreateDatabase",
                         json_pack("{s{ss ss* ss* sO}}", "DatabaseInput", "Name",
                                   s->target.database, "Description", s->comment, "LocationUri",
                                   s->location, "Parameters", s->properties),
                         NULL, err);
    doc_set_text(s->properties, "comment", s->comment);
    json_t *request =
        json_pack("{s[s] sO}", "namespace", s->target.database, "properties", s->properties);
    return call_catalog(run, "POST", (sql_name){s->target.bucket}, "/namespaces", request, NULL,
                        err);
}

static status drop_database(query_run *run, error *err) {
    sql_name name = run->statement->target;
    text_vec tables = {0};
    TRY(run_list_names(run, &name, &tables, err));
    if (tables.len && !run->statement->cascades)
        return fail(err, ST_IN_USE, "the database %s still has tables: drop them, or add CASCADE",
                    name.database);
    VEC_EACH (table, &tables)
        TRY(run_drop_table(run, &(sql_name){name.bucket, name.database, *table}, err));
    if (name.bucket)
        return call_catalog(run, "DELETE", name, "", NULL, NULL, err);
    return call_glue(run, "DeleteDatabase", json_pack("{ss}", "Name", name.database), NULL, err);
}

static status alter_external_table(query_run *run, json_t *table, error *err) {
    const sql_statement *s = run->statement;
    json_t *parameters = doc_get(table, "Parameters") ?: doc_set_object(table, "Parameters");
    const char *key;
    json_t *value;
    json_object_foreach (s->properties, key, value) {
        if (s->verb == SQL_SET_PROPERTIES)
            json_object_set(parameters, key, value);
        else
            json_object_del(parameters, key);
    }
    add_glue_columns(run, doc_get(doc_get(table, "StorageDescriptor"), "Columns"));
    return call_glue(run, "UpdateTable",
                     json_pack("{ss sO sO}", "DatabaseName", s->target.database, "VersionId",
                               doc_get(table, "VersionId"), "TableInput", table),
                     NULL, err);
}

static void require(json_t *commit, const char *type, const char *key, json_t *value) {
    doc_append(doc_get(commit, "requirements"), json_pack("{ss sO}", "type", type, key, value));
}

static void update(json_t *commit, const char *action, const char *key, json_t *value) {
    doc_append(doc_get(commit, "updates"), json_pack("{ss so}", "action", action, key, value));
}

static status add_columns(query_run *run, const json_t *metadata, json_t *commit, error *err) {
    json_t *schema = json_deep_copy(metadata_current_schema(metadata));
    update(commit, "add-schema", "schema", schema);
    update(commit, "set-current-schema", "schema-id", json_integer(-1));
    require(commit, "assert-current-schema-id", "current-schema-id",
            doc_get(metadata, "current-schema-id"));
    require(commit, "assert-last-assigned-field-id", "last-assigned-field-id",
            doc_get(metadata, "last-column-id"));
    json_t *fields = doc_get(schema, "fields");
    VEC_EACH (column, &run->statement->columns) {
        if (find_field(fields, column->name))
            return fail(err, ST_INVALID, "the table has a column %s already", column->name);
    }
    int64_t last_id = doc_int(metadata, "last-column-id", 0);
    return sql_columns_to_iceberg(&run->statement->columns, fields, &last_id, err);
}

static status change_properties(query_run *run, json_t *commit, error *err) {
    json_t *properties = doc_keep(run->mem, json_object());
    TRY(translate_properties(run, properties, err));
    if (run->statement->verb == SQL_SET_PROPERTIES) {
        update(commit, "set-properties", "updates", json_incref(properties));
        return OK;
    }
    json_t *keys = json_array();
    const char *key;
    json_t *value;
    json_object_foreach (properties, key, value)
        doc_append(keys, json_string(key));
    update(commit, "remove-properties", "removals", keys);
    return OK;
}

static status alter_table(query_run *run, error *err) {
    const sql_name *name = &run->statement->target;
    json_t *table;
    TRY(run_load_table(run, name, false, &table, err));
    if (!name->bucket)
        return alter_external_table(run, table, err);
    json_t *commit = doc_keep(run->mem, json_pack("{s[] s[]}", "requirements", "updates"));
    require(commit, "assert-table-uuid", "uuid", doc_get(table, "table-uuid"));
    TRY(run->statement->verb == SQL_ADD_COLUMNS ? add_columns(run, table, commit, err)
                                                : change_properties(run, commit, err));
    return call_catalog(run, "POST", *name, "", json_incref(commit), NULL, err);
}

static status unless_conditional(const query_run *run, status_code excused, status result) {
    return run->statement->is_conditional && result.code == excused ? OK : result;
}

status run_definition(query_run *run, error *err) {
    const sql_statement *s = run->statement;
    switch (s->verb) {
    case SQL_CREATE_TABLE:
        return unless_conditional(run, ST_EXISTS, run_create_table(run, &s->columns, err));
    case SQL_CREATE_EXTERNAL_TABLE:
        return unless_conditional(run, ST_EXISTS, create_external_table(run, err));
    case SQL_CREATE_DATABASE:
        return unless_conditional(run, ST_EXISTS, create_database(run, err));
    case SQL_DROP_TABLE:
        return unless_conditional(run, ST_NOT_FOUND, run_drop_table(run, &s->target, err));
    case SQL_DROP_DATABASE:
        return unless_conditional(run, ST_NOT_FOUND, drop_database(run, err));
    default:
        return alter_table(run, err);
    }
}
