#include "format/iceberg/transform.h"

#include "format/iceberg/single_value.h"
#include "support/check.h"

#define TYPE(name) ((data_type){.kind = TYPE_##name})
#define INTEGER(value) ((datum){.integer = (value)})
#define BYTES(literal) ((datum){.bytes = SLICE(literal)})

// 2017-11-16T22:31:08 UTC, the specification's example.
#define EXAMPLE_US INT64_C(1510871468000000)

static void hashes_match_the_specification(void **state) {
    (void)state;
    const struct {
        data_type type;
        datum value;
        int32_t hash;
    } cases[] = {
        {TYPE(INT), INTEGER(34), 2017239379},
        {TYPE(LONG), INTEGER(34), 2017239379},
        {TYPE(DECIMAL), {.decimal = 1420}, -500754589},
        {TYPE(DATE), INTEGER(17486), -653330422},
        {TYPE(TIME), INTEGER(81068000000), -662762989},
        {TYPE(TIMESTAMP), INTEGER(EXAMPLE_US), -2047944441},
        {TYPE(TIMESTAMPTZ), INTEGER(EXAMPLE_US + 1), -1207196810},
        {TYPE(TIMESTAMP_NS), INTEGER(EXAMPLE_US * 1000), -2047944441},
        {TYPE(TIMESTAMPTZ_NS), INTEGER((EXAMPLE_US * 1000) + 1001), -1207196810},
        {TYPE(STRING), BYTES("iceberg"), 1210000089},
        {TYPE(UUID), BYTES("\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7"),
         1488055340},
        {TYPE(FIXED), BYTES("\0\1\2\3"), -188683207},
        {TYPE(BINARY), BYTES("\0\1\2\3"), -188683207},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(transform_hash(cases[i].type, cases[i].value), cases[i].hash);
}

static datum apply(const char *name, data_type type, datum value) {
    error err;
    transform t;
    assert_ok(transform_parse(name, &t, &err));
    assert_ok(transform_check(t, type, &err));
    return transform_apply(t, type, value);
}

static void numbers_round_toward_the_past(void **state) {
    (void)state;
    const struct {
        const char *name;
        data_type type;
        int64_t value;
        int64_t expected;
    } cases[] = {
        {"bucket[16]", TYPE(DATE), 17486, 10}, // Its hash is negative.
        {"truncate[10]", TYPE(INT), 1, 0},
        {"truncate[10]", TYPE(INT), -1, -10},
        {"truncate[10]", TYPE(LONG), -10, -10},
        {"year", TYPE(TIMESTAMP), EXAMPLE_US, 47},
        {"month", TYPE(TIMESTAMPTZ), EXAMPLE_US, 574},
        {"day", TYPE(TIMESTAMP_NS), EXAMPLE_US * 1000, 17486},
        {"hour", TYPE(TIMESTAMP), EXAMPLE_US, 419686},
        {"hour", TYPE(TIMESTAMPTZ_NS), -1, -1},
        {"day", TYPE(TIMESTAMP), -1, -1},
        {"month", TYPE(DATE), -31, -1},
        {"month", TYPE(DATE), -32, -2},
        {"year", TYPE(DATE), -366, -2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(apply(cases[i].name, cases[i].type, INTEGER(cases[i].value)).integer,
                         cases[i].expected);
    assert_true(apply("truncate[50]", TYPE(DECIMAL), (datum){.decimal = 1065}).decimal == 1050);
}

static void text_is_cut_by_characters(void **state) {
    (void)state;
    assert_slice_is(apply("truncate[3]", TYPE(STRING), BYTES("iceberg")).bytes, "ice");
    assert_slice_is(apply("truncate[2]", TYPE(STRING), BYTES("é🧊x")).bytes, "é🧊");
    assert_slice_is(apply("truncate[1]", TYPE(BINARY), BYTES("é")).bytes, "\xc3");
    assert_true(apply("void", TYPE(INT), INTEGER(1)).is_null);
    assert_true(apply("bucket[2]", TYPE(INT), (datum){.is_null = true}).is_null);
}

static void names_are_checked(void **state) {
    (void)state;
    error err;
    transform t;
    SCOPED(arena_release) arena mem = {0};
    assert_ok(transform_parse("BUCKET[16]", &t, &err));
    assert_string_equal(transform_name(t, &mem), "bucket[16]");
    assert_fails(transform_check(t, TYPE(DOUBLE), &err), ST_INVALID, "bucket[16] does not apply");
    const char *const bad[] = {"bucket", "bucket[0]", "truncate[-1]", "bucket[4",
                               "bucket[2147483648]"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(transform_parse(bad[i], &t, &err), ST_INVALID, bad[i]);
    assert_ok(transform_parse("zorder[2]", &t, &err));
    assert_string_equal(transform_name(t, &mem), "zorder[2]");
    assert_fails(transform_check(t, TYPE(INT), &err), ST_INVALID, "not a known transform");
}

static void decimals_take_the_fewest_bytes(void **state) {
    (void)state;
    const struct {
        int128 value;
        slice bytes;
    } cases[] = {{0, SLICE("\0")},    {127, SLICE("\x7f")},  {128, SLICE("\0\x80")},
                 {-1, SLICE("\xff")}, {-128, SLICE("\x80")}, {-129, SLICE("\xff\x7f")}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t room[DECIMAL_MAX_BYTES];
        datum decoded;
        assert_slice_equal(decimal_to_bytes(cases[i].value, room), cases[i].bytes);
        assert_true(single_value_decode(cases[i].bytes, TYPE_DECIMAL, &decoded));
        assert_true(decoded.decimal == cases[i].value);
    }
}

static void upper_bounds_round_up(void **state) {
    (void)state;
    const struct {
        type_kind kind;
        const char *value;
        const char *bound; // Null if there is none.
    } cases[] = {
        {TYPE_STRING, "ab", "ab"},
        {TYPE_STRING, "abc", "ac"},
        {TYPE_STRING, "a\x7fz", "a\xc2\x80"},
        {TYPE_STRING, "a\ud7ffz", "a\ue000"},
        {TYPE_STRING, "a\U0010ffffz", "b"},
        {TYPE_STRING, "\U0010ffff\U0010ffffz", NULL},
        {TYPE_BINARY, "a\xffz", "b"},
        {TYPE_BINARY, "\xff\xffz", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_release) buffer bound = {0};
        datum value = {.bytes = slice_text(cases[i].value)};
        assert_int_equal(upper_bound_encode(&bound, cases[i].kind, value, 2),
                         cases[i].bound != NULL);
        assert_slice_is(buffer_view(&bound), cases[i].bound);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_match_the_specification),
        cmocka_unit_test(numbers_round_toward_the_past),
        cmocka_unit_test(text_is_cut_by_characters),
        cmocka_unit_test(names_are_checked),
        cmocka_unit_test(decimals_take_the_fewest_bytes),
        cmocka_unit_test(upper_bounds_round_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
