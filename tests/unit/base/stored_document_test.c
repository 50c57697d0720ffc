#include "base/stored_document.h"

#include "support/check.h"

static void assert_cut(slice found, const char *expected) {
    assert_true(slice_is(found, expected));
}

static void a_value_ends_outside_its_strings_and_brackets(void **state) {
    (void)state;
    assert_cut(stored_first_value(SLICE("12,3")), "12");
    assert_cut(stored_first_value(SLICE("\"a\\\",}\":1")), "\"a\\\",}\"");
    assert_cut(stored_first_value(SLICE("[{\"]\":[]},2]]")), "[{\"]\":[]},2]");
    assert_cut(stored_first_value(SLICE("[[\"\\")), "[[\"\\");
    assert_cut(stored_first_value(SLICE("")), "");
}

static void only_a_member_of_the_outer_object_is_found(void **state) {
    (void)state;
    slice object = SLICE(" {\"ab\":{\"a\":1}, \"x\":\"a\", \"a\" : [2, 3] ,\"z\":null}");
    assert_cut(stored_member(object, "a"), "[2, 3]");
    assert_cut(stored_member(object, "z"), "null");
    assert_cut(stored_member(object, "b"), "");
    assert_cut(stored_member(SLICE("[\"a\",1]"), "a"), "");
    assert_cut(stored_member(SLICE("{\"a\""), "a"), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_ends_outside_its_strings_and_brackets),
        cmocka_unit_test(only_a_member_of_the_outer_object_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
