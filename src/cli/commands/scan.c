#include "table/scan.h"
#include "cli/table_connection.h"
#include "format/column/row_json.h"
#include "format/parquet/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static const flag scan_flags[] = {
    {"snapshot", "ID", "Read the table as of this snapshot, branch or tag"},
    {"columns", "A,B.C", "Print only these columns"},
    {"limit", "N", "Stop after this many rows"},
    {0},
};

typedef struct {
    text_vec columns;
    int64_t rows_left;
} selection;

static status print_rows(const batch *rows, selection *wanted, error *err) {
    size_t count = MIN(rows->row_count, (uint64_t)wanted->rows_left);
    wanted->rows_left -= (int64_t)count;
    SCOPED(buffer_release) buffer text = {0};
    TRY(rows_to_json_lines(rows, count, &text, err));
    if (fwrite(text.ptr, 1, text.len, stdout) == text.len && fflush(stdout) == 0)
        return OK;
    wanted->rows_left = 0;
    return errno == EPIPE ? OK : fail_errno(err, errno, "cannot write the rows"); // As with `head`.
}

// A file

static status select_columns(byte_source source, const text_vec *paths, arena *mem,
                             const schema **out, error *err) {
    SCOPED(parquet_reader_close) parquet_reader *reader = NULL;
    TRY(parquet_reader_open(source, &(parquet_read_options){0}, &reader, err));
    const schema *whole = parquet_reader_schema(reader);
    int32_t *ids = ARENA_ARRAY(mem, int32_t, paths->len);
    for (size_t i = 0; i < paths->len; i++) {
        const field *found = schema_find_path(whole, paths->items[i]);
        if (!found)
            return fail(err, ST_INVALID, "%s has no column '%s'", source.name, paths->items[i]);
        ids[i] = found->id;
    }
    return schema_select(whole, ids, paths->len, mem, out, err);
}

static status scan_file(invocation *in, const char *path, selection *wanted, error *err) {
    if (flag_text(in, "snapshot"))
        return fail(err, ST_INVALID, "--snapshot is for tables, and %s is a file", path);
    SCOPED(file_close) file *input = NULL;
    byte_source source;
    TRY(file_open(in->rt->fs, path, FILE_READ, &input, err));
    TRY(source_of_file(input, &source, err));
    parquet_read_options options = {0};
    if (wanted->columns.len)
        TRY(select_columns(source, &wanted->columns, &in->mem, &options.schema, err));

    SCOPED(parquet_reader_close) parquet_reader *reader = NULL;
    TRY(parquet_reader_open(source, &options, &reader, err));
    while (wanted->rows_left) {
        batch *rows;
        TRY(parquet_reader_next(reader, &rows, err));
        if (!rows)
            break;
        TRY(print_rows(rows, wanted, err));
    }
    return OK;
}

// A table

static status find_snapshot(const table_metadata *metadata, const char *text, const snapshot **out,
                            error *err) {
    const snapshot_ref *ref = metadata_find_ref(metadata, text);
    int64_t id = ref ? ref->snapshot_id : NO_SNAPSHOT;
    *out = ref || slice_to_i64(slice_text(text), &id) ? metadata_find_snapshot(metadata, id) : NULL;
    if (!*out)
        return fail(err, ST_NOT_FOUND, "the table has no snapshot, branch or tag '%s'", text);
    return OK;
}

static status scan_table(invocation *in, const char *operand, selection *wanted, error *err) {
    catalog_client *client;
    table_name name;
    loaded_table table;
    TRY(table_connect(in, operand, &client, &name, err));
    TRY(client_load_table(client, name, &in->mem, &table, err));
    scan_options options = {.columns = wanted->columns.items, .column_count = wanted->columns.len};
    const char *as_of = flag_text(in, "snapshot");
    if (as_of)
        TRY(find_snapshot(table.metadata, as_of, &options.snapshot, err));

    SCOPED(table_scan_close) table_scan *scan = NULL;
    TRY(table_scan_open(&table, &options, &scan, err));
    while (wanted->rows_left) {
        const batch *rows;
        TRY(table_scan_next(scan, &rows, err));
        if (!rows)
            break;
        TRY(print_rows(rows, wanted, err));
    }
    return OK;
}

static bool names_a_file(const invocation *in, const char *operand) {
    file_info info;
    error ignored;
    if (succeeded(fs_inspect(in->rt->fs, operand, &info, &ignored)) && !info.is_directory)
        return true;
    bool has_one_dot = strchr(operand, '.') == strrchr(operand, '.');
    return strchr(operand, '/') || (text_ends_with(operand, ".parquet") && has_one_dot);
}

static status run_scan(invocation *in, error *err) {
    selection wanted = {.rows_left = INT64_MAX};
    TRY(flag_int(in, "limit", 0, INT64_MAX, &wanted.rows_left, err));
    text_vec lists = flag_list(in, "columns");
    VEC_EACH (list, &lists) {
        for (slice rest = slice_text(*list); rest.len;)
            VEC_PUSH_IN(&in->mem, &wanted.columns,
                        arena_text(&in->mem, slice_trim(slice_cut(&rest, ','))));
    }
    const char *operand = in->operands.items[0];
    return names_a_file(in, operand) ? scan_file(in, operand, &wanted, err)
                                     : scan_table(in, operand, &wanted, err);
}

const command scan_command = {
    .name = "scan",
    .summary = "Print the rows of a table or a Parquet file as JSON Lines",
    .operands = "BUCKET.NAMESPACE.TABLE | FILE.parquet",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAG_TABLES(scan_flags, connection_flags, catalog_flags),
    .examples = "calve scan lake.web.clicks --columns ts,user.id --limit 10\n"
                "calve scan events.parquet\n"
                "calve scan web.clicks --catalog http://localhost:8181 --warehouse lake\n",
    .run = run_scan,
};
