#include "format/json/validate.h"

#include "support/check.h"

static void accepts_any_value(void **state) {
    (void)state;
    static const char *const texts[] = {"{}", " [1, {\"a\": null}]\n", "\"\\u0000\"", "-0.5e+3"};
    error err;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_ok(json_validate(slice_text(texts[i]), false, &err));
        assert_ok(json_validate(slice_text(texts[i]), true, &err));
    }
}

static void strict_aws_takes_one_standard_value(void **state) {
    (void)state;
    static const char *const texts[] = {"{}{}", "1\n2", "\xef\xbb\xbf{}", "[NaN]"};
    error err;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_ok(json_validate(slice_text(texts[i]), false, &err));
        assert_fails(json_validate(slice_text(texts[i]), true, &err), ST_INVALID, "at byte");
    }
}

static void says_what_is_wrong(void **state) {
    (void)state;
    error err;
    assert_fails(json_validate(SLICE(""), false, &err), ST_INVALID, "expected a JSON value");
    assert_fails(json_validate(SLICE("{\"a\" 1}"), false, &err), ST_INVALID, "a key at byte 6");
    assert_fails(json_validate(SLICE("2026-09"), false, &err), ST_INVALID, "more follows");
    assert_fails(json_validate(SLICE("{}\0"), false, &err), ST_INVALID, "at byte 3");
    assert_fails(json_validate(SLICE("\"\xff\""), false, &err), ST_INVALID, "UTF-8");
    assert_fails(json_validate(SLICE("\"\\udc00\""), false, &err), ST_INVALID, "surrogate");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_any_value),
        cmocka_unit_test(strict_aws_takes_one_standard_value),
        cmocka_unit_test(says_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
