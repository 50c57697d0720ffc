// SHOW and DESCRIBE.
#include "query/run.h"

// Tabs and line breaks inside a value would be taken for the file's own.
static status write_line(query_run *run, const char *const *values, error *err) {
    SCOPED(buffer_release) buffer line = {0};
    for (; *values; values++) {
        for (const char *c = *values; *c; c++)
            buffer_append_byte(&line, *c == '\t' || *c == '\n' ? ' ' : (uint8_t)*c);
        buffer_append_byte(&line, values[1] ? '\t' : '\n');
    }
    return sink_write(&run->result, buffer_view(&line), err);
}

static void name_columns(query_run *run, const char *const *names) {
    for (; *names; names++)
        run_add_column(run, *names, sql_type_varchar(run->mem));
}

static status show_names(query_run *run, error *err) {
    sql_name parent = run->statement->target;
    if (run->statement->verb == SQL_SHOW_DATABASES)
        parent.database = NULL;
    name_columns(run, TEXTS(parent.database ? "tab_name" : "database_name"));
    text_vec names = {0};
    TRY(run_list_names(run, &parent, &names, err));
    VEC_EACH (name, &names) {
        if (sql_name_matches(run->statement->pattern, *name))
            TRY(write_line(run, TEXTS(*name), err));
    }
    return OK;
}

static status show_columns(query_run *run, const json_t *table, error *err) {
    bool is_brief = run->statement->verb == SQL_SHOW_COLUMNS;
    name_columns(run, is_brief ? TEXTS("field") : TEXTS("col_name", "data_type", "comment"));
    const json_t *columns = doc_get(doc_get(table, "StorageDescriptor"), "Columns");
    if (run->statement->target.bucket)
        columns = doc_keep(run->mem, iceberg_schema_to_glue(metadata_current_schema(table)));
    size_t i;
    json_t *column;
    json_array_foreach (columns, i, column) {
        const char *type = is_brief ? NULL : doc_text_or(column, "Type", "");
        TRY(write_line(
            run, TEXTS(doc_text(column, "Name"), type, doc_text_or(column, "Comment", "")), err));
    }
    return OK;
}

static status show_properties(query_run *run, const json_t *table, error *err) {
    name_columns(run, TEXTS("prpt_name", "prpt_value"));
    const char *wanted = run->statement->pattern;
    json_t *properties =
        doc_get(table, run->statement->target.bucket ? "properties" : "Parameters");
    const char *key;
    json_t *value;
    json_object_foreach (properties, key, value) {
        if (!wanted || text_equal(key, wanted))
            TRY(write_line(run, TEXTS(key, json_string_value(value)), err));
    }
    return OK;
}

status run_listing(query_run *run, error *err) {
    sql_verb verb = run->statement->verb;
    if (verb == SQL_SHOW_DATABASES || verb == SQL_SHOW_TABLES)
        return show_names(run, err);
    json_t *table;
    TRY(run_load_table(run, &run->statement->target, false, &table, err));
    return verb == SQL_SHOW_PROPERTIES ? show_properties(run, table, err)
                                       : show_columns(run, table, err);
}
