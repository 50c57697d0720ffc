#include "base/base64.h"
#include "base/calendar.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/encoding.h"
#include "base/random.h"
#include "base/utf8.h"
#include "support/check.h"

#include <openssl/evp.h>
#include <time.h>

static void integers_parse_to_their_limits(void **state) {
    (void)state;
    int64_t value;
    assert_true(slice_to_i64(SLICE("-9223372036854775808"), &value) && value == INT64_MIN);
    assert_true(slice_to_i64(SLICE("9223372036854775807"), &value) && value == INT64_MAX);
    const char *bad[] = {"", "-", "+1", "1 ", "9223372036854775808", "18446744073709551616"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(slice_to_i64(slice_text(bad[i]), &value));
}

static void base64_agrees_with_openssl_at_every_length(void **state) {
    (void)state;
    uint8_t bytes[300];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)((i * 167) + (i / 7));
    for (size_t length = 0; length <= sizeof bytes; length++) {
        uint8_t expected[404];
        EVP_EncodeBlock(expected, bytes, (int)length);
        SCOPED(buffer_release) buffer text = {0};
        SCOPED(buffer_release) buffer decoded = {0};
        base64_encode(&text, slice_of(bytes, length));
        assert_slice_is(buffer_view(&text), (const char *)expected);
        assert_true(base64_decode(&decoded, buffer_view(&text)));
        assert_slice_equal(buffer_view(&decoded), slice_of(bytes, length));
    }
}

static void base64_refuses_every_foreign_byte_anywhere(void **state) {
    (void)state;
    SCOPED(buffer_release) buffer out = {0};
    for (int byte = 0; byte < 256; byte++) {
        bool belongs = ascii_is_alnum((uint8_t)byte) || byte == '+' || byte == '/';
        for (size_t at = 0; at < 130; at++) {
            uint8_t text[132];
            memset(text, 'Q', sizeof text);
            text[at] = (uint8_t)byte;
            out.len = 0;
            assert_int_equal(base64_decode(&out, slice_of(text, sizeof text)), belongs);
            assert_int_equal(out.len, belongs ? 99 : 0);
        }
    }
    assert_false(base64_decode(&out, SLICE("QUJDR")));
}

static void utf8_round_trips_and_refuses_malformed_forms(void **state) {
    (void)state;
    for (uint32_t point = 0; point <= 0x10ffff; point++) {
        uint8_t bytes[4];
        uint32_t back = 0;
        size_t length = utf8_encode(bytes, point);
        bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
        assert_true(utf8_decode(slice_of(bytes, length), &back) == (is_surrogate ? 0 : length));
        assert_true(is_surrogate || back == point);
    }
    const char *bad[] = {"\xc0\x80", "\xe0\x9f\xbf", "\xf4\x90\x80\x80", "\x80",
                         "abcdefgh\xe6\x9d"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(utf8_is_valid(slice_text(bad[i])));
    assert_slice_is(utf8_take(SLICE("東京都"), 2), "東京");
}

static void escapes_keep_text_as_text(void **state) {
    (void)state;
    SCOPED(buffer_release) buffer out = {0};
    json_quote(&out, SLICE("a\"\\\n\x01é\xff"));
    xml_escape(&out, SLICE("<a b='&'>\r"));
    percent_encode(&out, SLICE("a b/é+\0"), "/");
    assert_slice_is(buffer_view(&out), "\"a\\\"\\\\\\n\\u0001é\xef\xbf\xbd\""
                                       "&lt;a b=&apos;&amp;&apos;&gt;&#xD;"
                                       "a%20b/%C3%A9%2B%00");
    out.len = 0;
    assert_false(percent_decode(&out, SLICE("ok%4")));
    assert_true(percent_decode(&out, SLICE("a+%2f")));
    assert_slice_is(buffer_view(&out), "a+/");
}

static void calendar_agrees_with_the_c_library(void **state) {
    (void)state;
    for (int64_t days = -719000; days < 2900000; days += 61) {
        time_t seconds = (days * 86400) + (days & 0xffff);
        struct tm expected;
        char text[64];
        strftime(text, sizeof text, "%a, %d %b %4Y %H:%M:%S GMT", gmtime_r(&seconds, &expected));
        assert_string_equal(time_to_text(seconds * 1000, TIME_HTTP).text, text);
        for (time_format format = TIME_RFC3339; format <= TIME_HTTP; format++) {
            int64_t back;
            assert_true(time_from_text(slice_text(time_to_text(seconds * 1000, format).text),
                                       format, &back));
            assert_true(back == seconds * 1000);
        }
    }
    int64_t ms;
    assert_true(time_from_text(SLICE("1970-01-01T05:30:01.2349+05:30"), TIME_RFC3339, &ms));
    assert_int_equal(ms, 1234);
    assert_false(time_from_text(SLICE("2026-02-29T00:00:00Z"), TIME_RFC3339, &ms));
}

static void a_cursor_stays_failed(void **state) {
    (void)state;
    cursor c = cursor_over(SLICE("\xac\x02\x01\x02\x03"));
    assert_int_equal(cursor_varint(&c), 300);
    assert_int_equal(cursor_le32(&c), 0);
    assert_int_equal(cursor_byte(&c), 0);
    assert_true(c.failed);
    c = cursor_over(SLICE("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"));
    assert_true(cursor_varint(&c) == 0 && c.failed);
}

static void errors_are_always_valid_text(void **state) {
    (void)state;
    error err;
    error_set(&err, NULL, "%1022s東", "\xff");
    error_prefix(&err, "in %s", "é");
    assert_true(utf8_is_valid(slice_text(err.text)));
    assert_true(text_starts_with(err.text, "in é:  "));
}

static void uuids_round_trip(void **state) {
    (void)state;
    uint8_t bytes[UUID_BYTES];
    assert_true(uuid_from_text(SLICE("F79C3E09-677C-4BBD-A479-3F349CB785E7"), bytes));
    assert_string_equal(uuid_to_text(bytes).text, "f79c3e09-677c-4bbd-a479-3f349cb785e7");
    assert_false(uuid_from_text(SLICE("f79c3e09-677c-4bbd-a4793-f349cb785e7"), bytes));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_parse_to_their_limits),
        cmocka_unit_test(base64_agrees_with_openssl_at_every_length),
        cmocka_unit_test(base64_refuses_every_foreign_byte_anywhere),
        cmocka_unit_test(utf8_round_trips_and_refuses_malformed_forms),
        cmocka_unit_test(escapes_keep_text_as_text),
        cmocka_unit_test(calendar_agrees_with_the_c_library),
        cmocka_unit_test(a_cursor_stays_failed),
        cmocka_unit_test(errors_are_always_valid_text),
        cmocka_unit_test(uuids_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
