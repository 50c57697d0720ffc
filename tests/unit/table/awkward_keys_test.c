// Keys that a catalog would refuse as columns must not stop an evolving table's commits.
#include "support/check.h"
#include "support/memory_table.h"
#include "table/ingest.h"

static void reject_nothing(void *context, const rejection *bad) {
    (void)context;
    fail_msg("a row was rejected: %s", bad->detail);
}

// Writes one record to a new, evolving, sorted table, and returns the table's rows.
static const char *rows_after(const char *record, arena *mem) {
    error err;
    SCOPED(memory_table_close)
    memory_table *t = memory_table_open("{'schema':{'type':'struct','fields':[{'id':1,'name':'id','"
                                        "type':'long','required':false}]},"
                                        "'partition-spec':{'fields':[{'name':'id_bucket','source-"
                                        "id':1,'transform':'bucket[4]'}]}}");
    loaded_table base = t->now;
    sort_terms by_id;
    assert_ok(sort_terms_parse("id", mem, &by_id, &err));
    ingest_options options = {
        .rt = &t->rt,
        .catalog = &t->catalog,
        .name = MEMORY_TABLE_NAME,
        .table = &base,
        .evolving = true,
        .sort = by_id,
        .reject = reject_nothing,
    };
    SCOPED(ingest_close) ingest *in = NULL;
    assert_ok(ingest_open(&options, &in, &err));
    ingest_outcome outcome;
    do {
        ingest_add_record(in, slice_text(doc_dump(mem, json_of(record, mem))));
        assert_ok(ingest_commit(in, &(commit_request){0}, &outcome, &err));
    } while (!outcome.is_committed);
    return arena_copy_text(mem, memory_table_rows(t));
}

static void a_key_named_like_a_partition_field_is_kept_as_json(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    assert_string_equal(rows_after("{'id':1,'id_bucket':2,'more':3}", &mem),
                        "{'id':1,'more':3,'_extra':'{\\'id_bucket\\':2}'}\n");
}

static void a_key_named_like_the_sorters_own_column_is_a_column(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    assert_string_equal(rows_after("{'id':1,'_calve_sort_key':2}", &mem),
                        "{'id':1,'_calve_sort_key':2}\n");
}

static void a_full_name_of_any_length_is_committed(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    // The last key's full name has from 1,020 to 1,029 bytes.
    for (int length = 16; length < 26; length++) {
        const char *record =
            arena_format(&mem, "{'%0250d':{'%0250d':{'%0250d':{'%0250d':{'%0*d':'kept'}}}}}", 1, 2,
                         3, 4, length, 5);
        assert_non_null(strstr(rows_after(record, &mem), "kept"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_named_like_a_partition_field_is_kept_as_json),
        cmocka_unit_test(a_key_named_like_the_sorters_own_column_is_a_column),
        cmocka_unit_test(a_full_name_of_any_length_is_committed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
