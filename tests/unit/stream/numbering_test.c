#include "stream/numbering.h"

#include "support/check.h"

#include <stdio.h>

static void hash_keys_print_as_printf_does(void **state) {
    (void)state;
    // Every group of four digits, in each half of a chunk.
    for (unsigned long long group = 0; group < 10000; group++) {
        unsigned long long value = group * 1000100010001 + (9999 - group) * 10000;
        char expected[32];
        snprintf(expected, sizeof expected, "%llu", value);
        assert_string_equal(hash_key_to_text(value).text, expected);
    }
    assert_string_equal(hash_key_to_text(0).text, "0");
    assert_string_equal(hash_key_to_text(HASH_KEY_MAX).text,
                        "340282366920938463463374607431768211455");
    assert_string_equal(shard_id_of(4294967294).text, "shardId-004294967294");
}

static void sequence_numbers_keep_their_stored_form(void **state) {
    (void)state;
    stream_identity identity = {.id = 0x987654321, .created_ms = INT64_C(0x6a97a1e6) * 1000};
    number_text number = sequence_of_record(&identity, 0xabcdef01, UINT64_C(0x0123456789abcdef));
    assert_string_equal(number.text, "49677952018981183235981004783818447141963410671631527954");

    sequence_place place;
    assert_true(sequence_parse(&identity, number.text, &place));
    assert_int_equal(place.shard, 0xabcdef01);
    assert_int_equal(place.at, UINT64_C(0x0123456789abcdef));
    assert_int_equal(place.after, place.at + 1);
    identity.id++;
    assert_false(sequence_parse(&identity, number.text, &place));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hash_keys_print_as_printf_does),
        cmocka_unit_test(sequence_numbers_keep_their_stored_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
