#include "table/writer.h"

#include "base/memory.h"
#include "support/check.h"
#include "support/memory_table.h"

// Rows are (key, serial, text), partitioned by the key. Serial numbers count up from 0.
#define DEFINITION                                                                                 \
    "{'schema':{'type':'struct','fields':[{'id':1,'name':'key','type':'int','required':true},"     \
    "{'id':2,'name':'serial','type':'long','required':true},"                                      \
    "{'id':3,'name':'text','type':'string','required':false}]},"                                   \
    "'partition-spec':{'fields':[{'source-id':1,'name':'key','transform':'identity'}]}}"

enum { BATCH_ROWS = 1000 };

typedef struct {
    int64_t row_count;
    int64_t run_length;
    int64_t partition_count;
} pattern;

static int64_t key_of(pattern p, int64_t serial) {
    return (serial / p.run_length) % p.partition_count;
}

static datum text_of(int64_t serial) {
    return (datum){.is_null = serial % 7 == 0,
                   .bytes = slice_take(SLICE("some text"), serial % 10)};
}

static void feed(memory_table *t, table_writer *w, pattern p) {
    error err;
    SCOPED(batch_release) batch rows = {0};
    batch_init(&rows, t->now.metadata->schema);
    for (int64_t serial = 0; serial < p.row_count; serial++) {
        column_append(&rows.columns[0], 0, 0, (datum){.integer = key_of(p, serial)});
        column_append(&rows.columns[1], 0, 0, (datum){.integer = serial});
        column_append(&rows.columns[2], 0, !text_of(serial).is_null, text_of(serial));
        if (++rows.row_count == BATCH_ROWS || serial + 1 == p.row_count) {
            assert_ok(table_writer_write(w, &rows, &err));
            batch_clear(&rows);
        }
    }
}

// Returns the file's row count. `next_serials` holds the least that each partition may go on with.
static int64_t check_file(memory_table *t, const data_file *f, pattern p, int64_t *next_serials) {
    error err;
    scan_task task = {.data.file = *f};
    SCOPED(file_scan_close) file_scan *scan = NULL;
    assert_ok(file_scan_open(&t->now, &task, t->now.metadata->schema, &scan, &err));
    int64_t key = f->partition[0].integer;
    const batch *rows = NULL;
    for (assert_ok(file_scan_next(scan, &rows, &err)); rows;
         assert_ok(file_scan_next(scan, &rows, &err))) {
        column_cursor texts = {.source = &rows->columns[2]};
        for (size_t row = 0; row < rows->row_count; row++) {
            int64_t serial = column_value(&rows->columns[1], row).integer;
            assert_true(serial >= next_serials[key]);
            assert_true(key == key_of(p, serial) &&
                        key == column_value(&rows->columns[0], row).integer);
            assert_int_equal(datum_compare(TYPE_STRING, column_next(&texts), text_of(serial)), 0);
            next_serials[key] = serial + 1;
        }
    }
    return f->record_count;
}

// Checks that every row is in its own partition, once and in order. Returns the number of files.
static size_t write_and_check(pattern p, table_write_options options) {
    error err;
    SCOPED(memory_table_close) memory_table *t = memory_table_open(DEFINITION);
    SCOPED(table_writer_close) table_writer *w = NULL;
    data_file_vec files = {0};
    assert_ok(table_writer_open(&t->rt, &t->now, &options, &w, &err));
    feed(t, w, p);
    assert_ok(table_writer_finish(w, &t->mem, &files, &err));
    table_writer_close(&w);

    int64_t *next_serials = ARENA_ARRAY(&t->mem, int64_t, (size_t)p.partition_count);
    int64_t total = 0;
    VEC_EACH (f, &files)
        total += check_file(t, f, p, next_serials);
    assert_int_equal(total, p.row_count);
    return files.len;
}

static void scattered_rows_make_one_file_for_each_partition(void **state) {
    (void)state;
    pattern p = {.row_count = 50000, .run_length = 1, .partition_count = 5000};
    assert_int_equal(write_and_check(p, (table_write_options){.memory_bytes = 2 * MIB}), 5000);
}

static void successive_runs_make_one_file_each(void **state) {
    (void)state;
    pattern p = {.row_count = 30000, .run_length = 750, .partition_count = 40};
    assert_int_equal(write_and_check(p, (table_write_options){0}), 40);
}

static void recurring_runs_make_at_most_two(void **state) {
    (void)state;
    pattern p = {.row_count = 60000, .run_length = 300, .partition_count = 7};
    assert_in_range(write_and_check(p, (table_write_options){.memory_bytes = MIB}), 7, 14);
}

static void files_end_at_the_target_size(void **state) {
    (void)state;
    pattern p = {.row_count = 100000, .run_length = 3, .partition_count = 2};
    table_write_options options = {.memory_bytes = MIB, .target_file_bytes = 16 * KIB};
    assert_in_range(write_and_check(p, options), 6, 100);
}

static void no_rows_make_no_files(void **state) {
    (void)state;
    assert_int_equal(write_and_check((pattern){0, 1, 1}, (table_write_options){0}), 0);
}

static void abandoning_deletes_what_was_stored(void **state) {
    (void)state;
    error err;
    SCOPED(memory_table_close) memory_table *t = memory_table_open(DEFINITION);
    SCOPED(table_writer_close) table_writer *w = NULL;
    assert_ok(table_writer_open(&t->rt, &t->now, &(table_write_options){0}, &w, &err));
    feed(t, w, (pattern){.row_count = 10000, .run_length = 1000, .partition_count = 10});
    assert_true(t->objects.len > 0);
    table_writer_abandon(w);
    assert_int_equal(t->objects.len, 0);
}

static void properties_that_cannot_be_followed_are_refused(void **state) {
    (void)state;
    error err;
    SCOPED(memory_table_close) memory_table *t = memory_table_open(DEFINITION);
    table_writer *w = NULL;
    memory_table_update(
        t, "[{'action':'set-properties','updates':{'write.metadata.metrics.column.key':'most'}}]");
    assert_fails(table_writer_open(&t->rt, &t->now, &(table_write_options){0}, &w, &err),
                 ST_INVALID, "metrics.column.key");
    memory_table_update(
        t, "[{'action':'set-properties','updates':{'write.parquet.compression-codec':'lzo'}}]");
    assert_fails(table_writer_open(&t->rt, &t->now, &(table_write_options){0}, &w, &err),
                 ST_UNSUPPORTED, "lzo");
}

static void files_stay_inside_the_table(void **state) {
    (void)state;
    SCOPED(memory_table_close) memory_table *t = memory_table_open(DEFINITION);
    memory_table_update(
        t, "[{'action':'set-properties','updates':{'write.data.path':'s3://warehouse/rows/'}}]");
    assert_true(text_starts_with(memory_table_write(t, "{'key':1,'serial':1}").items[0].path,
                                 "s3://warehouse/rows/"));
    memory_table_update(
        t, "[{'action':'set-properties','updates':{'write.data.path':'s3://warehouse2/rows'}}]");
    assert_true(text_starts_with(memory_table_write(t, "{'key':1,'serial':1}").items[0].path,
                                 "s3://warehouse/data/"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scattered_rows_make_one_file_for_each_partition),
        cmocka_unit_test(successive_runs_make_one_file_each),
        cmocka_unit_test(recurring_runs_make_at_most_two),
        cmocka_unit_test(files_end_at_the_target_size),
        cmocka_unit_test(no_rows_make_no_files),
        cmocka_unit_test(abandoning_deletes_what_was_stored),
        cmocka_unit_test(properties_that_cannot_be_followed_are_refused),
        cmocka_unit_test(files_stay_inside_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
