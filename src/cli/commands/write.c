#include "base/memory.h"
#include "cli/bad_row_log.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/record_shape.h"
#include "cli/report.h"
#include "cli/row_input.h"
#include "cli/table_connection.h"
#include "format/json/chunk_split.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    USUAL_CHUNK_ROWS = 1000000,
    USUAL_INTERVAL_SECONDS = 60,
    // From this many rows to a chunk, the lines of JSON Lines are counted, which needs no scan.
    ROUGH_COUNT_ROWS = 100000,
};

#define CHUNK_MAX_BYTES GIB
#define NEVER INT64_MAX

static const flag write_flags[] = {
    {"create", "WHEN", "create makes a missing table, and update adds columns too", "create",
     TEXTS("off", "create", "update")},
    {"schema", "FILE", "A JSON Schema for the rows; without one, columns are inferred"},
    {"partition", "TERMS", "For a new table: 'hour(ts)', 'day(ts), bucket(16, id)', a column"},
    {"property", "KEY=VALUE", "Set a table property; may be repeated"},
    {"mode", "MODE", "Add to the table's rows, or replace them all in one commit", "append",
     TEXTS("append", "replace")},
    {"chunk-rows", "N", "Commit after this many rows (default 1000000)"},
    {"commit-interval", "SECONDS", "Commit rows that have waited this long (default 60)"},
    {"bad-rows", "FILE", "Add bad rows to this file and go on, instead of stopping"},
    {"load-id", "ID", "Commit progress under this name, so that a repeated run doubles nothing"},
    {0},
};

typedef struct {
    invocation *in;
    text_vec paths;
    int64_t chunk_rows;
    int64_t interval_ms;
    loader *loader;
    bad_row_log *bad_rows;
    json_chunk chunk;
    json_chunk head;

    // Of the rows that wait for a commit.
    int64_t row_count;
    uint64_t byte_count;
    int64_t due_ms;
} writing;

static status read_table_flags(invocation *in, loader_options *out, error *err) {
    *out = (loader_options){
        .rt = in->rt,
        .replaces = text_equal(flag_text(in, "mode"), "replace"),
        .load_id = flag_text(in, "load-id"),
    };
    static const char *const passed_on[] = {"create", "partition", "property"};
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        text_vec values = flag_list(in, passed_on[i]);
        VEC_EACH (value, &values)
            TRY(loader_option_set(out, passed_on[i], *value, &in->mem, err));
    }
    if (flag_text(in, "schema")) {
        record_schema *declared = ARENA_NEW(&in->mem, record_schema);
        TRY(schema_file_load(in, flag_text(in, "schema"), declared, err));
        out->declared = declared;
    }
    return OK;
}

static status read_pace(writing *w, bool replaces, error *err) {
    int64_t seconds = USUAL_INTERVAL_SECONDS;
    w->chunk_rows = USUAL_CHUNK_ROWS;
    TRY(flag_int(w->in, "chunk-rows", 1, INT32_MAX, &w->chunk_rows, err));
    TRY(flag_int(w->in, "commit-interval", 1, DAY_MS / SECOND_MS, &seconds, err));
    w->interval_ms = seconds * SECOND_MS;
    if (!replaces)
        return OK;
    if (flag_text(w->in, "chunk-rows") || flag_text(w->in, "commit-interval"))
        return fail(err, ST_INVALID,
                    "a replace is one commit, so it takes no --chunk-rows or --commit-interval");
    w->chunk_rows = NEVER;
    return OK;
}

static status check_paths(writing *w, error *err) {
    const char *bad_rows = flag_text(w->in, "bad-rows");
    if (text_equal(bad_rows, "-"))
        return fail(err, ST_INVALID, "--bad-rows needs a file's name, such as /dev/stdout");
    TRY(row_input_paths(w->in, &w->paths, err));
    VEC_EACH (path, &w->paths) {
        if (bad_rows && paths_are_one_file(bad_rows, *path))
            return fail(err, ST_INVALID, "%s cannot be both an input and --bad-rows", *path);
    }
    return OK;
}

static status commit(writing *w, error *err) {
    TRY(loader_commit(w->loader, err));
    bad_row_log_keep(w->bad_rows);
    w->row_count = 0;
    w->byte_count = 0;
    w->due_ms = NEVER;
    return OK;
}

static status hold(writing *w, const char *source, const json_chunk *chunk, size_t row_count,
                   error *err) {
    TRY(loader_add(w->loader, source, chunk, err));
    w->row_count += (int64_t)row_count;
    w->byte_count += chunk->text.len;
    if (w->due_ms == NEVER)
        w->due_ms = monotonic_ms() + w->interval_ms;
    bool is_full = w->row_count >= w->chunk_rows || w->byte_count >= CHUNK_MAX_BYTES;
    return is_full ? commit(w, err) : OK;
}

static bool may_count_lines(const writing *w) {
    const json_chunk *chunk = &w->chunk;
    return w->chunk_rows >= ROUGH_COUNT_ROWS && chunk->is_lines && !chunk->starts_inside &&
           slice_starts_with(slice_trim(buffer_view(&chunk->text)), SLICE("{")) &&
           (int64_t)chunk->newline_count < w->chunk_rows - w->row_count;
}

static status take_chunk(writing *w, const char *source, error *err) {
    TRY(loader_skip_committed(w->loader, &w->chunk, err));
    if (w->chunk_rows == NEVER)
        return loader_add(w->loader, source, &w->chunk, err);
    while (!json_chunk_is_empty(&w->chunk)) {
        if (may_count_lines(w))
            return hold(w, source, &w->chunk, w->chunk.newline_count, err);
        size_t room = (size_t)(w->chunk_rows - w->row_count);
        size_t row_count = json_chunk_split(&w->chunk, room, SIZE_MAX, &w->head);
        TRY(hold(w, source, &w->head, row_count, err));
    }
    return OK;
}

static status take_file(writing *w, const char *path, error *err) {
    SCOPED(row_input_close) row_input *input = NULL;
    TRY(row_input_open(w->in->rt, path, false, &input, err));
    for (;;) {
        bool found;
        TRY(row_input_next_before(input, w->due_ms, &w->chunk, &found, err));
        if (found)
            TRY(take_chunk(w, row_input_name(input), err));
        else if (row_input_has_ended(input))
            return OK;
        else
            TRY(commit(w, err));
    }
}

static void print_columns(const char *what, const text_vec *paths) {
    VEC_EACH (path, paths)
        (void)fprintf(stderr, "%s %s%s", path == paths->items ? what : ",", *path,
                      path + 1 == paths->items + paths->len ? "\n" : "");
}

static const json_t *describe_load(invocation *in, const load_report *report) {
    json_t *result = report_new(in);
    doc_set_int(result, "rows", (int64_t)report->good_rows);
    doc_set_int(result, "badRows", (int64_t)report->bad_rows);
    doc_set_int(result, "commits", (int64_t)report->commit_count);
    doc_set_int(result, "skippedBytes", (int64_t)report->skipped_bytes);
    doc_set_bool(result, "madeTable", report->made_table);
    report_set_texts(result, "addedColumns", &report->added_columns);
    report_set_texts(result, "widenedColumns", &report->widened_columns);
    doc_set(result, "droppedKeys", json_incref(report->dropped_keys));
    return result;
}

static void print_report(invocation *in, const load_report *report) {
    if (report_as_json(in, describe_load(in, report)))
        return;
    const char *table = in->operands.items[0];
    if (report->made_table)
        (void)fprintf(stderr, "Made the table %s\n", table);
    if (report->skipped_bytes > 0)
        (void)fprintf(stderr, "Skipped %" PRIu64 " bytes that this load had already committed\n",
                      report->skipped_bytes);
    print_columns("Added columns:", &report->added_columns);
    print_columns("Widened to double:", &report->widened_columns);
    (void)fprintf(stderr, "Wrote %s to %s in %s\n",
                  format_count((int64_t)report->good_rows, "row").text, table,
                  format_count((int64_t)report->commit_count, "commit").text);
    if (report->bad_rows > 0)
        (void)fprintf(stderr, "Set %s aside in %s\n",
                      format_count((int64_t)report->bad_rows, "bad row").text,
                      flag_text(in, "bad-rows"));
    text_vec dropped = {0};
    const char *key;
    json_t *count;
    json_object_foreach (report->dropped_keys, key, count)
        VEC_PUSH_IN(&in->mem, &dropped, key);
    if (dropped.len > 0 && !report->is_evolving) { // Which drops only keys that have no value.
        warn_of_dropped_keys(&dropped);
        (void)fprintf(stderr, "To make columns of new keys, give --create update\n");
    }
}

static status take_files(writing *w, error *err) {
    VEC_EACH (path, &w->paths)
        TRY(take_file(w, *path, err));
    SCOPED(progress_end) progress *bar = progress_start("Committing", PROGRESS_WAIT, 0);
    return commit(w, err);
}

static status write_table(writing *w, error *err) {
    invocation *in = w->in;
    loader_options options;
    TRY(read_table_flags(in, &options, err));
    TRY(read_pace(w, options.replaces, err));
    TRY(check_paths(w, err));
    TRY(table_connect(in, in->operands.items[0], &options.catalog, &options.name, err));
    TRY(bad_row_log_open(in->rt, flag_text(in, "bad-rows"), &w->bad_rows, err));
    options.bad_rows = bad_row_log_handler(w->bad_rows);
    TRY(loader_open(&options, &w->loader, err));

    status result = take_files(w, err);
    const load_report *report = loader_report(w->loader);
    if (succeeded(result) || report->commit_count > 0 || report->made_table)
        print_report(in, report);
    if (result.code == ST_UNKNOWN_OUTCOME)
        error_set(err, NULL, "%s. %s", err->text,
                  options.load_id ? "Run the same command again: it will double nothing"
                                  : "Look at the table before writing these rows again; with "
                                    "--load-id a second run would be safe");
    return result;
}

static status run_write(invocation *in, error *err) {
    writing w = {in, .due_ms = NEVER};
    status result = write_table(&w, err);
    loader_close(&w.loader);
    bad_row_log_close(&w.bad_rows);
    buffer_release(&w.chunk.text);
    buffer_release(&w.head.text);
    return result;
}

const command write_command = {
    .name = "write",
    .summary = "Write JSON rows straight to a table, from files or a pipe",
    .operands = "BUCKET.NAMESPACE.TABLE [FILE...]",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .flags = FLAG_TABLES(report_flags, write_flags, connection_flags, catalog_flags),
    .examples = "calve write lake.web.clicks clicks.jsonl.gz --partition 'day(ts)' --load-id may\n"
                "sensor | calve write lake.plant.readings --create update --commit-interval 10\n"
                "calve write plant.readings rows.json --table-bucket-arn ARN\n",
    .run = run_write,
};
