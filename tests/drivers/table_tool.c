/* table_tool URI WAREHOUSE NAMESPACE TABLE VERB [FILE]: changes a table of a REST catalog.
 *
 *     append FILE, replace FILE   Commits the rows of a Parquet file.
 *     rewrite                     Rewrites every data file. Before it commits, it prints "written"
 *                                 and waits for a line or the end of its input.
 *
 * Keys and region come from the AWS_* variables. A refusal is printed, and the exit status is 3.
 */
#include "catalog/rest_client.h"
#include "format/parquet/reader.h"
#include "table/commit.h"
#include "table/scan.h"
#include "table/writer.h"

#include <stdio.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2, EXIT_REFUSED = 3, BATCH_ROWS = 500 };

typedef struct {
    runtime rt;
    arena mem;
    catalog_client *catalog;
    table_name name;
    loaded_table table;
} tool;

static status commit_written(tool *t, table_writer *writer, commit_request *request, error *err) {
    TRY(table_writer_finish(writer, &t->mem, &request->added, err));
    if (request->kind == COMMIT_REWRITE) {
        puts("written");
        fflush(stdout);
        getchar();
    }
    return table_commit(&t->rt, t->catalog, t->name, &t->table, request, &t->mem, &t->table, err);
}

static status load_file(tool *t, commit_kind kind, const char *path, error *err) {
    SCOPED(file_close) file *input = NULL;
    SCOPED(parquet_reader_close) parquet_reader *reader = NULL;
    SCOPED(table_writer_close) table_writer *writer = NULL;
    byte_source source;
    parquet_read_options options = {.schema = t->table.metadata->schema, .batch_rows = BATCH_ROWS};
    TRY(file_open(t->rt.fs, path, FILE_READ, &input, err));
    TRY(source_of_file(input, &source, err));
    TRY(parquet_reader_open(source, &options, &reader, err));
    TRY(table_writer_open(&t->rt, &t->table, &(table_write_options){0}, &writer, err));
    for (;;) {
        batch *rows = NULL;
        TRY(parquet_reader_next(reader, &rows, err));
        if (!rows)
            return commit_written(t, writer, &(commit_request){.kind = kind}, err);
        TRY(table_writer_write(writer, rows, err));
    }
}

static status copy_live_rows(tool *t, const scan_task *task, const schema *columns,
                             table_writer *to, error *err) {
    SCOPED(file_scan_close) file_scan *scan = NULL;
    TRY(file_scan_open(&t->table, task, columns, &scan, err));
    for (;;) {
        const batch *rows = NULL;
        TRY(file_scan_next(scan, &rows, err));
        if (!rows)
            return OK;
        TRY(table_writer_write(to, rows, err));
    }
}

static status rewrite(tool *t, error *err) {
    const table_metadata *m = t->table.metadata;
    const schema *columns = m->schema;
    if (m->format_version >= 3)
        TRY(schema_with_lineage(columns, &t->mem, &columns, err));
    SCOPED(scan_plan_close) scan_plan *plan = NULL;
    SCOPED(table_writer_close) table_writer *writer = NULL;
    TRY(scan_plan_open(&t->table, m->current_snapshot, &plan, err));
    TRY(table_writer_open(&t->rt, &t->table, &(table_write_options){columns}, &writer, err));
    commit_request request = {COMMIT_REWRITE,
                              .planned_sequence_number = m->current_snapshot->sequence_number};
    for (;;) {
        scan_task task;
        bool found = false;
        TRY(scan_plan_next(plan, &t->mem, &task, &found, err));
        if (!found)
            return commit_written(t, writer, &request, err);
        TRY(copy_live_rows(t, &task, columns, writer, err));
        VEC_PUSH_IN(&t->mem, &request.inputs, task);
    }
}

static status change_table(tool *t, const char *verb, const char *path, error *err) {
    TRY(client_load_table(t->catalog, t->name, &t->mem, &t->table, err));
    if (text_equal(verb, "rewrite"))
        return rewrite(t, err);
    return load_file(t, text_equal(verb, "replace") ? COMMIT_REPLACE : COMMIT_APPEND, path, err);
}

static status run(char **arguments, error *err) {
    tool t = {.name = {arguments[3], arguments[4]}};
    runtime_init(&t.rt, DEFAULT_MEMORY_BYTES);
    aws_keys keys = {getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY")};
    SCOPED(credentials_close) credentials *signing = credentials_fixed(&keys);
    SCOPED(http_client_close) http_client *http = http_client_open(NULL);
    rest_client_options options = {
        .http = http,
        .uri = arguments[1],
        .warehouse = arguments[2],
        .auth = CATALOG_AUTH_SIGV4,
        .keys = signing,
        .region = getenv("AWS_REGION"),
    };
    TRY(rest_client_open(&options, &t.catalog, err));
    status result = change_table(&t, arguments[5], arguments[6], err);
    arena_release(&t.mem);
    catalog_client_close(&t.catalog);
    return result;
}

int main(int count, char **arguments) {
    if (count < 6)
        return EXIT_USAGE;
    error err;
    if (succeeded(run(arguments, &err)))
        return 0;
    fprintf(stderr, "%s\n", err.text);
    return EXIT_REFUSED;
}
