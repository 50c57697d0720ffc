// Statements that DuckDB runs: queries, changes to rows, and CREATE TABLE AS.
#include "query/results.h"
#include "query/run.h"
#include "query/sql/macros.h"

void run_add_column(query_run *run, const char *name, const sql_type *type) {
    doc_append(run->columns, sql_column_describe(&(sql_column){name, type}));
}

// A type that Athena has no name for becomes text.
static status describe(query_run *run, sql_column_vec *out, error *err) {
    const char *query = arena_format(
        run->mem, "SELECT list([column_name, column_type]) AS columns FROM (DESCRIBE (%s))",
        run->statement->sql);
    json_t *answer;
    TRY(engine_ask(run->engine, query, run->mem, &answer, err));
    size_t i;
    json_t *pair;
    json_array_foreach (doc_get(answer, "columns"), i, pair) {
        sql_column column = {json_string_value(json_array_get(pair, 0))};
        const char *type = json_string_value(json_array_get(pair, 1));
        if (failed(sql_type_parse(type, run->mem, &column.type, err)))
            column.type = sql_type_varchar(run->mem);
        VEC_PUSH_IN(run->mem, out, column);
    }
    return OK;
}

static bool is_unnamed(const query_run *run, const sql_column *column) {
    return text_starts_with(column->name, UNNAMED_COLUMN) ||
           slice_equal_folded(slice_take(slice_text(run->statement->sql), 7), SLICE("values "));
}

static status run_select(query_run *run, error *err) {
    // One transaction, so that the rows are of the tables that were described.
    buffer_append_text(engine_script(run->engine), "BEGIN;\n");
    sql_column_vec columns = {0};
    TRY(describe(run, &columns, err));
    SCOPED(buffer_release) buffer header = {0};
    SCOPED(buffer_release) buffer query = {0};
    for (size_t i = 0; i < columns.len; i++) {
        const sql_column *column = &columns.items[i];
        const char *name =
            is_unnamed(run, column) ? arena_format(run->mem, "_col%zu", i) : column->name;
        run_add_column(run, name, column->type);
        csv_append_quoted(&header, slice_text(name));
        buffer_append_byte(&header, i + 1 < columns.len ? ',' : '\n');
        buffer_append_text(&query, i ? ", " : "SELECT ");
        sql_append_formatted(&query, arena_format(run->mem, "c%zu", i), column->type);
    }
    buffer_format(&query, " FROM (%s) AS result", run->statement->sql);
    for (size_t i = 0; i < columns.len; i++)
        buffer_format(&query, "%sc%zu", i ? ", " : "(", i);
    buffer_append_byte(&query, ')');
    TRY(sink_write(&run->result, buffer_view(&header), err));
    return engine_select(run->engine, buffer_text(&query), &run->result, err);
}

static status fill_table(query_run *run, error *err) {
    SCOPED(buffer_release) buffer insert = {0};
    buffer_append_text(&insert, "INSERT INTO ");
    sql_append_table(&insert, &run->statement->target);
    buffer_format(&insert, " SELECT * FROM (%s)", run->statement->sql);
    status result = engine_change(run->engine, buffer_text(&insert), &run->update_count, err);
    error cleanup;
    if (failed(result) && failed(run_drop_table(run, &run->statement->target, &cleanup)))
        error_prefix(err, "the new table could not be dropped again (%s)", cleanup.text);
    return result;
}

static status run_create_table_as(query_run *run, error *err) {
    sql_column_vec columns = {0};
    TRY(describe(run, &columns, err));
    VEC_EACH (column, &columns) {
        if (is_unnamed(run, column))
            return fail(err, ST_INVALID, "column %zu of the query needs a name: add AS NAME",
                        (size_t)(column - columns.items) + 1);
        column->name = arena_lower(run->mem, slice_text(column->name));
    }
    run->update_count = 0;
    status created = run_create_table(run, &columns, err);
    if (created.code == ST_EXISTS && run->statement->is_conditional)
        return OK;
    TRY(created);
    return run->statement->has_no_data ? OK : fill_table(run, err);
}

status run_query(query_run *run, error *err) {
    const sql_statement *statement = run->statement;
    TRY(run_prepare_sources(run, err));
    macros_append(engine_script(run->engine), &statement->macros);
    if (statement->verb == SQL_SELECT)
        return run_select(run, err);
    const sql_type *bigint;
    TRY(sql_type_parse("bigint", run->mem, &bigint, err));
    run_add_column(run, "rows", bigint);
    if (statement->verb == SQL_CREATE_TABLE_AS)
        return run_create_table_as(run, err);
    if (statement->verb != SQL_INSERT && statement->sources.len)
        TRY(run_check_deletable(run, &statement->sources.items[0].name, err));
    return engine_change(run->engine, statement->sql, &run->update_count, err);
}
