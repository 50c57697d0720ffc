#include "table/scan.h"

#include "base/memory.h"
#include "table/deleted_rows.h"
#include "table/file_reader.h"

#include <roaring/roaring.h>

static const field lineage_fields[] = {
    {FIELD_ID_ROW_ID, "_row_id", {TYPE_LONG}},
    {FIELD_ID_LAST_UPDATED_SEQUENCE, "_last_updated_sequence_number", {TYPE_LONG}},
};

struct file_scan {
    const manifest_entry *entry;
    file_reader reader;
    const field *row_id; // These two are null unless they are wanted.
    const field *last_updated;
    roaring_bitmap_t *deleted;
    int64_t position; // Of the next row to be read.
    VEC(uint32_t) live_rows;
    batch live;
};

status schema_with_lineage(const schema *from, arena *mem, const schema **out, error *err) {
    schema *longer = schema_copy(from, mem);
    field *root = &longer->root;
    field *children = ARENA_ARRAY(mem, field, root->child_count + COUNT_OF(lineage_fields));
    for (size_t i = 0; i < root->child_count; i++)
        children[i] = root->children[i];
    for (size_t i = 0; i < COUNT_OF(lineage_fields); i++)
        children[root->child_count++] = lineage_fields[i];
    root->children = children;
    *out = longer;
    return schema_finish(longer, mem, err);
}

// A table's own column could claim a reserved id with another shape; it is then left as stored.
static const field *find_lineage(const schema *wanted, int32_t id) {
    const field *found = schema_find_id(wanted, id);
    return found && found->parent == &wanted->root && found->type.kind == TYPE_LONG ? found : NULL;
}

status file_scan_open(const loaded_table *table, const scan_task *task, const schema *wanted,
                      file_scan **out, error *err) {
    file_scan *scan = NEW(file_scan);
    scan->entry = &task->data;
    scan->row_id = find_lineage(wanted, FIELD_ID_ROW_ID);
    scan->last_updated = find_lineage(wanted, FIELD_ID_LAST_UPDATED_SEQUENCE);
    scan->deleted = roaring_bitmap_create();
    INVARIANT(scan->deleted);
    batch_init(&scan->live, wanted);
    status result = deleted_rows_find(table, task, scan->deleted, err);
    if (succeeded(result))
        result = file_reader_open(&scan->reader, table, &task->data.file, wanted, err);
    if (failed(result))
        file_scan_close(&scan);
    *out = scan;
    return result;
}

// Row n, if null, gets `first` + n * `step`.
static void fill_nulls(column *c, int64_t first, int64_t step) {
    if (c->value_count == c->entry_count)
        return;
    column filled;
    column_init(&filled, c->leaf);
    column_cursor stored = {.source = c};
    for (int64_t row = 0; row < (int64_t)c->entry_count; row++) {
        datum value = column_next(&stored);
        if (value.is_null)
            value = (datum){.integer = amount_add(first, row * step)};
        column_append(&filled, 0, c->leaf->def_level, value);
    }
    column_release(c);
    *c = filled;
}

// A row has lineage of its own only if a rewrite has moved it. Before V3, it has none at all.
static void inherit_lineage(const file_scan *scan, batch *rows) {
    int64_t first_row_id = scan->entry->file.first_row_id;
    if (first_row_id == NOT_GIVEN)
        return;
    if (scan->row_id)
        fill_nulls(&rows->columns[scan->row_id->first_leaf],
                   amount_add(first_row_id, scan->position), 1);
    if (scan->last_updated)
        fill_nulls(&rows->columns[scan->last_updated->first_leaf],
                   scan->entry->data_sequence_number, 0);
}

static const batch *drop_deleted(file_scan *scan, const batch *rows) {
    if (roaring_bitmap_is_empty(scan->deleted))
        return rows;
    scan->live_rows.len = 0;
    for (uint32_t row = 0; row < rows->row_count; row++)
        if (!roaring_bitmap_contains(scan->deleted, (uint32_t)scan->position + row))
            VEC_PUSH(&scan->live_rows, row);
    if (scan->live_rows.len == rows->row_count)
        return rows;
    batch_clear(&scan->live);
    batch_append_rows(&scan->live, rows, scan->live_rows.items, scan->live_rows.len);
    return &scan->live;
}

status file_scan_next(file_scan *scan, const batch **out, error *err) {
    do {
        batch *rows = NULL;
        *out = NULL;
        TRY(parquet_reader_next(scan->reader.parquet, &rows, err));
        if (!rows)
            return OK;
        inherit_lineage(scan, rows);
        *out = drop_deleted(scan, rows);
        scan->position += (int64_t)rows->row_count;
    } while (!(*out)->row_count);
    return OK;
}

void file_scan_close(file_scan **scan) {
    if (!*scan)
        return;
    file_reader_release(&(*scan)->reader);
    roaring_bitmap_free((*scan)->deleted);
    vec_release(&(*scan)->live_rows);
    batch_release(&(*scan)->live);
    memory_release(scan);
}

struct table_scan {
    arena mem;
    loaded_table table;
    const schema *wanted;
    scan_plan *plan;

    arena task_mem;
    scan_task task;
    file_scan *file; // Null between files.
};

static bool names_lineage(const scan_options *options, const schema *of_table) {
    for (size_t i = 0; i < options->column_count; i++)
        for (size_t j = 0; j < COUNT_OF(lineage_fields); j++)
            if (text_equal(options->columns[i], lineage_fields[j].name) &&
                !schema_find_path(of_table, lineage_fields[j].name))
                return true;
    return false;
}

static status select_columns(table_scan *scan, const scan_options *options, error *err) {
    VEC(int32_t) ids = {0};
    for (size_t i = 0; i < options->column_count; i++) {
        const field *found = schema_find_path(scan->wanted, options->columns[i]);
        if (!found || found->parent->type.kind == TYPE_VARIANT)
            return fail(err, ST_INVALID, "the table has no column '%s'", options->columns[i]);
        VEC_PUSH_IN(&scan->mem, &ids, found->id);
    }
    for (size_t i = 0; i < COUNT_OF(lineage_fields) && options->with_lineage; i++)
        VEC_PUSH_IN(&scan->mem, &ids, lineage_fields[i].id);
    return schema_select(scan->wanted, ids.items, ids.len, &scan->mem, &scan->wanted, err);
}

static status choose_schema(table_scan *scan, const scan_options *options, error *err) {
    const table_metadata *m = scan->table.metadata;
    const schema *then =
        options->snapshot ? metadata_find_schema(m, options->snapshot->schema_id) : NULL;
    scan->wanted = then ? then : m->schema;
    if (options->with_lineage || names_lineage(options, scan->wanted)) {
        if (m->format_version < 3)
            return fail(err, ST_INVALID, "row lineage needs format version 3; the table has %d",
                        m->format_version);
        TRY(schema_with_lineage(scan->wanted, &scan->mem, &scan->wanted, err));
    }
    return options->column_count ? select_columns(scan, options, err) : OK;
}

status table_scan_open(const loaded_table *table, const scan_options *options, table_scan **out,
                       error *err) {
    table_scan *scan = NEW(table_scan);
    scan->table = *table;
    const snapshot *of = options->snapshot ? options->snapshot : table->metadata->current_snapshot;
    status result = choose_schema(scan, options, err);
    if (succeeded(result))
        result = scan_plan_open(table, of, &scan->plan, err);
    if (failed(result))
        table_scan_close(&scan);
    *out = scan;
    return result;
}

// Leaves no file open once there are no more.
static status open_next_file(table_scan *scan, error *err) {
    file_scan_close(&scan->file);
    arena_release(&scan->task_mem);
    bool found = false;
    TRY(scan_plan_next(scan->plan, &scan->task_mem, &scan->task, &found, err));
    return found ? file_scan_open(&scan->table, &scan->task, scan->wanted, &scan->file, err) : OK;
}

status table_scan_next(table_scan *scan, const batch **out, error *err) {
    *out = NULL;
    do {
        if (scan->file)
            TRY(file_scan_next(scan->file, out, err));
        if (*out)
            return OK;
        TRY(open_next_file(scan, err));
    } while (scan->file);
    return OK;
}

void table_scan_close(table_scan **scan) {
    if (!*scan)
        return;
    file_scan_close(&(*scan)->file);
    scan_plan_close(&(*scan)->plan);
    arena_release(&(*scan)->task_mem);
    arena_release(&(*scan)->mem);
    memory_release(scan);
}
