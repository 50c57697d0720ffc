#include "support/check.h"
#include "support/memory_table.h"
#include "table/ingest.h"

static void reject_nothing(void *context, const rejection *bad) {
    (void)context;
    fail_msg("a row was rejected: %s", bad->detail);
}

static void a_key_named_like_a_partition_field_does_not_stop_the_commit(void **state) {
    (void)state;
    error err;
    SCOPED(memory_table_close)
    memory_table *t = memory_table_open("{'schema':{'type':'struct','fields':[{'id':1,'name':'id','"
                                        "type':'long','required':false}]},"
                                        "'partition-spec':{'fields':[{'name':'id_bucket','source-"
                                        "id':1,'transform':'bucket[4]'}]}}");
    loaded_table base = t->now;
    ingest_options options = {
        .rt = &t->rt,
        .catalog = &t->catalog,
        .name = MEMORY_TABLE_NAME,
        .table = &base,
        .evolving = true,
        .reject = reject_nothing,
    };
    SCOPED(ingest_close) ingest *in = NULL;
    assert_ok(ingest_open(&options, &in, &err));
    ingest_outcome outcome;
    do {
        ingest_add_record(in, SLICE("{\"id\":1,\"id_bucket\":2,\"more\":3}"));
        assert_ok(ingest_commit(in, &(commit_request){0}, &outcome, &err));
    } while (!outcome.is_committed);
    assert_string_equal(memory_table_rows(t), "{'id':1,'more':3,'_extra':'{\\'id_bucket\\':2}'}\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_named_like_a_partition_field_does_not_stop_the_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
