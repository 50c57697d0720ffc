#include "base/compress.h"
#include "base/digest.h"
#include "base/encoding.h"
#include "base/md5_lanes.h"
#include "base/memory.h"
#include "support/check.h"

static void assert_digest(digest actual, const char *expected) {
    char text[(2 * DIGEST_MAX_BYTES) + 1];
    hex_write(text, digest_view(&actual));
    assert_string_equal(text, expected);
}

// The checksums' values are those of the CRC catalogue, and the keyed ones RFC 4231's.
static void digests_match_published_values(void **state) {
    (void)state;
    const char *expected[] = {
        [DIGEST_MD5] = "25f9e794323b453885f5181f1b624d0b",
        [DIGEST_SHA1] = "f7c3bc1d808e04732adf679965ccc34ca7ae3441",
        [DIGEST_SHA256] = "15e2b0d3c33891ebb0f1ef609ec419420c20e320ce94c65fbc8c3312448eb225",
        [DIGEST_SHA512] = ("d9e6762dd1c8eaf6d61b3c6192fc408d4d6d5f1176d0c29169bc24e71c3f274a"
                           "d27fcd5811b313d681f7e55ec02d73d499c95455b6b5bb503acf574fba8ffe85"),
        [DIGEST_CRC32] = "cbf43926",
        [DIGEST_CRC32C] = "e3069283",
        [DIGEST_CRC64NVME] = "ae8b14860a799888",
    };
    for (digest_kind kind = 0; kind < COUNT_OF(expected); kind++) {
        for (size_t cut = 0; cut <= 9; cut++) {
            hasher h = hasher_start(kind);
            hasher_add(&h, slice_take(SLICE("123456789"), cut));
            hasher_add(&h, slice_drop(SLICE("123456789"), cut));
            assert_digest(hasher_finish(&h), expected[kind]);
        }
    }
    assert_digest(hmac_sha256(SLICE("Jefe"), SLICE("what do ya want for nothing?")),
                  "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    uint8_t long_key[131];
    memset(long_key, 0xaa, sizeof long_key);
    assert_digest(hmac_sha256(slice_of(long_key, sizeof long_key),
                              SLICE("Test Using Larger Than Block-Size Key - Hash Key First")),
                  "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
}

static slice noise(uint8_t *into, size_t count) {
    for (size_t i = 0; i < count; i++)
        into[i] = (uint8_t)((i * 167) + (i / 7));
    return slice_of(into, count);
}

static void crc32c_follows_its_definition_at_every_length(void **state) {
    (void)state;
    uint8_t bytes[7000];
    slice text = slice_drop(noise(bytes, sizeof bytes), 1);
    uint32_t expected = UINT32_MAX;
    for (size_t length = 1; length <= text.len; length++) {
        expected ^= text.ptr[length - 1];
        for (int bit = 0; bit < 8; bit++)
            expected = (expected >> 1) ^ (expected & 1 ? 0x82f63b78 : 0);
        assert_int_equal(crc32c_add(0, slice_take(text, length)), ~expected);
    }
}

static void md5_in_lanes_agrees_with_openssl(void **state) {
    (void)state;
    uint8_t bytes[100];
    slice text = noise(bytes, sizeof bytes);
    for (size_t round = 0; round < 71; round++) {
        slice texts[MD5_LANES];
        size_t count = MD5_LANES - (round % 3);
        for (size_t lane = 0; lane < count; lane++)
            texts[lane] = slice_take(slice_drop(text, lane), (round + (5 * lane)) % 71);
        uint8_t hashes[MD5_LANES][MD5_BYTES];
        md5_of_each(texts, count, hashes);
        for (size_t lane = 0; lane < count; lane++) {
            digest expected = digest_of(DIGEST_MD5, texts[lane]);
            assert_memory_equal(hashes[lane], expected.bytes, MD5_BYTES);
        }
    }
}

static void codecs_round_trip_and_refuse_cut_or_oversized_data(void **state) {
    (void)state;
    error err;
    SCOPED(compressor_release) compressor c = {0};
    SCOPED(buffer_release) buffer plain = {0};
    for (int i = 0; plain.len < 400 * KIB; i++)
        buffer_format(&plain, "line %d\n", i);

    for (codec format = CODEC_ZSTD; format <= CODEC_LZ4; format++) {
        SCOPED(buffer_release) buffer packed = {0};
        SCOPED(buffer_release) buffer out = {0};
        compress_append(&c, format, buffer_view(&plain), &packed);
        slice whole = buffer_view(&packed);
        assert_fails(
            decompress_append(&c, format, slice_take(whole, whole.len - 9), MIB, &out, &err),
            ST_CORRUPT, "damaged");
        assert_fails(decompress_append(&c, format, whole, plain.len - 1, &out, &err),
                     format == CODEC_LZ4 ? ST_CORRUPT : ST_LIMIT, "");
        assert_ok(decompress_append(&c, format, whole, plain.len, &out, &err));
        assert_true(slice_equal(buffer_view(&out), buffer_view(&plain)));
    }
}

static void frames_and_members_may_be_joined(void **state) {
    (void)state;
    error err;
    SCOPED(compressor_release) compressor c = {0};
    for (codec format = CODEC_ZSTD; format <= CODEC_GZIP; format++) {
        SCOPED(buffer_release) buffer packed = {0};
        SCOPED(buffer_release) buffer out = {0};
        compress_append(&c, format, SLICE("one "), &packed);
        compress_append(&c, format, SLICE(""), &packed);
        compress_append(&c, format, SLICE("two"), &packed);
        assert_int_equal(codec_sniff(buffer_view(&packed)), format);
        assert_ok(decompress_append(&c, format, buffer_view(&packed), 7, &out, &err));
        assert_slice_is(buffer_view(&out), "one two");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(digests_match_published_values),
        cmocka_unit_test(crc32c_follows_its_definition_at_every_length),
        cmocka_unit_test(md5_in_lanes_agrees_with_openssl),
        cmocka_unit_test(codecs_round_trip_and_refuse_cut_or_oversized_data),
        cmocka_unit_test(frames_and_members_may_be_joined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
