// A first look at a table, with no SQL engine: some rows of the files that were added last.
#include "api/console/console.h"
#include "api/console/table_reading.h"
#include "base/bytes.h"
#include "base/memory.h"
#include "format/column/row_json.h"
#include "format/iceberg/schema_json.h"
#include "table/scan.h"

enum { SHOWN_ROWS = 100, OPENED_FILES = 16 };

#define SHOWN_BYTES MIB

typedef struct {
    arena *mem; // Holds the task.
    scan_task task;
} held_task;

// Newest first. The place after the last takes the next candidate.
typedef struct {
    held_task items[OPENED_FILES + 1];
    size_t len;
} newest_files;

static bool is_newer(const held_task *a, const held_task *b) {
    return a->task.data.data_sequence_number > b->task.data.data_sequence_number;
}

static status find_newest(table_reading *r, newest_files *files, error *err) {
    for (size_t i = 0; i < COUNT_OF(files->items); i++)
        files->items[i].mem = arena_child(&r->mem);
    for (;;) {
        held_task candidate = files->items[files->len];
        arena_release(candidate.mem);
        bool found;
        TRY(scan_plan_next(r->plan, candidate.mem, &candidate.task, &found, err));
        if (!found)
            return OK;
        size_t place = files->len;
        for (; place > 0 && is_newer(&candidate, &files->items[place - 1]); place--)
            files->items[place] = files->items[place - 1];
        files->items[place] = candidate;
        files->len = MIN(files->len + 1, OPENED_FILES);
    }
}

typedef struct {
    json_t *rows; // Each is a string of JSON, so that no number is rounded on the way.
    size_t bytes;
} row_sample;

static bool wants_more(const row_sample *sample) {
    return json_array_size(sample->rows) < SHOWN_ROWS && sample->bytes < SHOWN_BYTES;
}

static status add_batch(const batch *rows, row_sample *sample, error *err) {
    SCOPED(buffer_release) buffer lines = {0};
    TRY(rows_to_json_lines(rows, MIN(rows->row_count, SHOWN_ROWS), &lines, err));
    for (slice rest = buffer_view(&lines); rest.len && wants_more(sample);) {
        slice line = slice_cut(&rest, '\n');
        doc_append(sample->rows, doc_string(line));
        sample->bytes += line.len;
    }
    return OK;
}

static status add_file(const loaded_table *table, const scan_task *task, row_sample *sample,
                       error *err) {
    SCOPED(file_scan_close) file_scan *scan = NULL;
    TRY(file_scan_open(table, task, table->metadata->schema, &scan, err));
    while (wants_more(sample)) {
        const batch *rows;
        TRY(file_scan_next(scan, &rows, err));
        if (!rows)
            break;
        TRY(add_batch(rows, sample, err));
    }
    return OK;
}

static status get_table_rows(api_call *call, error *err) {
    SCOPED(table_reading_release) table_reading reading = {0};
    TRY(table_reading_open(call, &reading, err));
    newest_files files = {0};
    TRY(find_newest(&reading, &files, err));
    doc_set(call->output, "schema", schema_to_json(reading.table.metadata->schema));
    row_sample sample = {doc_set_array(call->output, "rows")};
    for (size_t i = 0; i < files.len && wants_more(&sample); i++)
        TRY(add_file(&reading.table, &files.items[i].task, &sample, err));
    return OK;
}

const api_operation console_row_operations[] = {
    {"GetTableRows", "s3tables:GetTableData", "GET", ADMIN_TABLE_ROUTE "/rows",
     .locate = admin_locate_table, .run = get_table_rows},
    {0},
};
