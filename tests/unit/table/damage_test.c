/* Whatever is done to a manifest or its list, reading it and committing on top of it either work or
 * fail with an error that names a file. Run under the sanitizers, this also shows that they never
 * touch memory that they should not.
 */
#include "format/avro/container.h"
#include "support/check.h"
#include "support/memory_table.h"
#include "table/storage.h"

#define DEFINITION                                                                                 \
    "{'schema':{'type':'struct','fields':[{'id':1,'name':'s','type':'string','required':false},"   \
    "{'id':2,'name':'d','type':'decimal(9,2)','required':false},"                                  \
    "{'id':3,'name':'u','type':'uuid','required':false}]},"                                        \
    "'partition-spec':{'fields':[{'source-id':1,'name':'s','transform':'identity'},"               \
    "{'source-id':2,'name':'d','transform':'identity'},"                                           \
    "{'source-id':3,'name':'u','transform':'identity'}]},"                                         \
    "'properties':{'format-version':'3'}}"

enum { ROW_COUNT = 2 };

typedef struct {
    memory_table *table;
    loaded_table intact;
    const char *location;
    buffer *stored;
    slice original;
    size_t record_count;
} victim;

static victim choose_victim(memory_table *t, bool is_list) {
    error err;
    memory_table_append(t, "{'s':'a','d':1.5,'u':'f79c3e09-677c-4bbd-a479-3f349cb785e7'}\n{}");
    const snapshot *head = t->now.metadata->current_snapshot;
    manifest_file_vec manifests = {0};
    assert_ok(storage_list_manifests(&t->now, head, &t->mem, &manifests, &err));
    victim v = {t, t->now, is_list ? head->manifest_list : manifests.items[0].path};
    v.stored = memory_table_object(t, v.location);
    v.original = arena_copy(&t->mem, buffer_view(v.stored));
    v.record_count = is_list ? 1 : ROW_COUNT;
    return v;
}

// Returns whether the damage was noticed.
static bool try_contents(const victim *v, slice contents) {
    error err;
    const char *rows = NULL;
    v->stored->len = 0;
    buffer_append(v->stored, contents);
    v->table->now = v->intact;
    status scanned =
        memory_table_scan(v->table, &(scan_options){.with_lineage = true}, &rows, &err);
    // The file at fault may be one that the damaged one now names.
    if (failed(scanned) && !strstr(err.text, "warehouse") && !strstr(err.text, ".avro") &&
        !strstr(err.text, ".parquet"))
        fail_msg("no file is named in: %s", err.text);
    if (succeeded(scanned))
        assert_ok(
            memory_table_commit(v->table, &v->intact, &(commit_request){COMMIT_REPLACE}, &err));
    return failed(scanned);
}

static void every_cut_is_noticed(void **state) {
    (void)state;
    for (int is_list = 0; is_list < 2; is_list++) {
        SCOPED(memory_table_close) memory_table *t = memory_table_open(DEFINITION);
        victim v = choose_victim(t, is_list);
        assert_false(try_contents(&v, v.original));
        for (size_t length = 0; length < v.original.len; length++)
            assert_true(try_contents(&v, slice_take(v.original, length)));
    }
}

static void changed_bytes_do_no_harm(void **state) {
    (void)state;
    for (int is_list = 0; is_list < 2; is_list++) {
        SCOPED(memory_table_close) memory_table *t = memory_table_open(DEFINITION);
        victim v = choose_victim(t, is_list);
        uint8_t *bytes = (uint8_t *)arena_text(&t->mem, v.original);
        size_t noticed = 0;
        for (size_t at = 0; at < v.original.len; at += 3) {
            bytes[at] ^= 1;
            noticed += try_contents(&v, slice_of(bytes, v.original.len));
            bytes[at] ^= 1;
        }
        assert_true(noticed > v.original.len / 10);
    }
}

static bool try_records(const victim *v, const char *schema_json, slice records) {
    SCOPED(avro_writer_release) avro_writer writer = {0};
    avro_writer_start(&writer, schema_json, NULL, 0);
    buffer_append(&writer.record, records);
    for (size_t i = 0; i < v->record_count; i++)
        avro_writer_end_record(&writer);
    return try_contents(v, avro_writer_finish(&writer));
}

// Beneath the compression, which would otherwise catch most of it.
static void changed_records_do_no_harm(void **state) {
    (void)state;
    static const uint8_t replacements[] = {0, 1, 2, 4, 0x7e, 0xff};
    for (int is_list = 0; is_list < 2; is_list++) {
        error err;
        SCOPED(memory_table_close) memory_table *t = memory_table_open(DEFINITION);
        victim v = choose_victim(t, is_list);
        SCOPED(avro_reader_release) avro_reader reader = {0};
        bool found = false;
        assert_ok(avro_reader_open(&reader, v.original, &err));
        assert_ok(avro_reader_next(&reader, &found, &err));
        const char *schema_json =
            arena_text(&t->mem, avro_reader_attribute(&reader, "avro.schema"));
        slice records = reader.record.rest;
        assert_false(try_records(&v, schema_json, records));

        uint8_t *bytes = (uint8_t *)arena_text(&t->mem, records);
        size_t noticed = 0;
        for (size_t at = 0; at < records.len; at++) {
            for (size_t i = 0; i < COUNT_OF(replacements); i++) {
                bytes[at] = replacements[i];
                noticed += try_records(&v, schema_json, slice_of(bytes, records.len));
            }
            bytes[at] = records.ptr[at];
        }
        assert_true(noticed > records.len);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cut_is_noticed),
        cmocka_unit_test(changed_bytes_do_no_harm),
        cmocka_unit_test(changed_records_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
