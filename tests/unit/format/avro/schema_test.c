#include "format/avro/schema.h"

#include "format/avro/encoding.h"
#include "support/check.h"
#include "support/memory_table.h"

static status parse(const char *text, arena *mem, const avro_type **out, error *err) {
    return avro_schema_parse(slice_text(doc_dump(mem, json_of(text, mem))), mem, out, err);
}

static void schemas_that_could_take_forever_are_refused(void **state) {
    (void)state;
    error err;
    SCOPED(arena_release) arena mem = {0};
    const avro_type *type = NULL;
    assert_fails(parse("{'type':'record','name':'r','fields':[{'type':'r'}]}", &mem, &type, &err),
                 ST_CORRUPT, "'r' is not defined");
    assert_fails(parse("{'type':'array','items':'null'}", &mem, &type, &err), ST_CORRUPT,
                 "no space");

    const char *doubling = "{'type':'record','name':'r0','fields':[]}";
    const char *deep = "'int'";
    for (int i = 1; i < 40; i++) {
        deep = arena_format(&mem, "{'type':'array','items':%s}", deep);
        if (i < 25)
            doubling = arena_format(
                &mem, "{'type':'record','name':'r%d','fields':[{'type':%s},{'type':'r%d'}]}", i,
                doubling, i - 1);
    }
    assert_fails(parse(doubling, &mem, &type, &err), ST_CORRUPT, "more than 1024 types");
    assert_fails(parse(deep, &mem, &type, &err), ST_CORRUPT, "deep");
}

static void unknown_fields_of_every_kind_are_skipped(void **state) {
    (void)state;
    error err;
    SCOPED(arena_release) arena mem = {0};
    const avro_type *type = NULL;
    assert_ok(
        parse("{'type':'record','name':'r','fields':[{'type':{'type':'map','values':'float'}},"
              "{'type':{'type':'fixed','name':'a.f','size':2}},{'type':['null','a.f']},"
              "{'type':{'type':'enum','name':'e'}},{'type':{'type':'array','items':'long'}}]}",
              &mem, &type, &err));
    // The array's block has a negative count, and so its size.
    cursor c = cursor_over(SLICE("\2\2k1234\0"
                                 "ab"
                                 "\2cd"
                                 "\4"
                                 "\3\4\2\4\0"
                                 "rest"));
    avro_skip(&c, type);
    assert_slice_is(c.rest, "rest");
}

static void names_are_made_safe(void **state) {
    (void)state;
    SCOPED(arena_release) arena mem = {0};
    assert_string_equal(avro_safe_name("ts_hour", &mem), "ts_hour");
    assert_string_equal(avro_safe_name("9 a.é", &mem), "_9_x20a_x2E_xE9");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(schemas_that_could_take_forever_are_refused),
        cmocka_unit_test(unknown_fields_of_every_kind_are_skipped),
        cmocka_unit_test(names_are_made_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
