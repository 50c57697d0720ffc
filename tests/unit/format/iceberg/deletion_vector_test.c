#include "format/iceberg/deletion_vector.h"

#include "base/bytes.h"
#include "base/digest.h"
#include "support/check.h"

#include <roaring/roaring.h>

enum { ROW_COUNT = 300000 };

static void bitmap_release(roaring_bitmap_t **bitmap) {
    roaring_bitmap_free(*bitmap);
}

// An array, a run and a bitset.
static roaring_bitmap_t *sample(bool with_runs) {
    roaring_bitmap_t *rows = roaring_bitmap_of(3, 1, 7, 500);
    for (uint32_t row = 70000; row < 70100; row++)
        roaring_bitmap_add(rows, row);
    for (uint32_t row = 140000; row < 150000; row += 2)
        roaring_bitmap_add(rows, row);
    if (with_runs)
        roaring_bitmap_run_optimize(rows);
    return rows;
}

static void seal(buffer *blob) {
    store_be32(blob->ptr + blob->len - 4, crc32_add(0, slice_of(blob->ptr + 4, blob->len - 8)));
}

static buffer blob_of(const roaring_bitmap_t *rows) {
    size_t size = roaring_bitmap_portable_size_in_bytes(rows);
    buffer blob = {0};
    buffer_append_be32(&blob, (uint32_t)size + 16);
    buffer_append(&blob, SLICE("\xd1\xd3\x39\x64"));
    buffer_append_le64(&blob, 1);
    buffer_append_le32(&blob, 0);
    roaring_bitmap_portable_serialize(rows, (char *)buffer_extend(&blob, size));
    buffer_extend(&blob, 4);
    seal(&blob);
    return blob;
}

static void it_must_agree_with_its_manifest(void **state) {
    (void)state;
    error err;
    SCOPED(bitmap_release) roaring_bitmap_t *rows = sample(true);
    SCOPED(bitmap_release) roaring_bitmap_t *read = roaring_bitmap_create();
    SCOPED(buffer_release) buffer blob = blob_of(rows);
    slice bytes = buffer_view(&blob);
    uint64_t count = roaring_bitmap_get_cardinality(rows);
    assert_ok(deletion_vector_decode(bytes, count, ROW_COUNT, read, &err));
    assert_true(roaring_bitmap_equals(rows, read));

    assert_fails(deletion_vector_decode(bytes, count + 1, ROW_COUNT, read, &err), ST_CORRUPT,
                 "says");
    assert_fails(deletion_vector_decode(bytes, count, 140000, read, &err), ST_CORRUPT, "lacks");
    assert_fails(deletion_vector_decode(slice_drop(bytes, 1), count, ROW_COUNT, read, &err),
                 ST_CORRUPT, "no deletion vector");
    blob.ptr[40] ^= 1;
    assert_fails(deletion_vector_decode(bytes, count, ROW_COUNT, read, &err), ST_CORRUPT,
                 "checksum");
}

// Each change comes with a checksum that fits, so that it reaches the bitmap's own parser.
static void a_changed_bitmap_gives_an_error_or_rows_of_the_file(void **state) {
    (void)state;
    enum { STRUCTURE_BYTES = 80 };
    static const uint8_t replacements[] = {0, 1, 0x3b, 0x7f, 0x80, 0xff};
    for (int with_runs = 0; with_runs < 2; with_runs++) {
        SCOPED(bitmap_release) roaring_bitmap_t *rows = sample(with_runs);
        uint64_t count = roaring_bitmap_get_cardinality(rows);
        for (size_t i = 0; i < STRUCTURE_BYTES * COUNT_OF(replacements); i++) {
            error err;
            SCOPED(bitmap_release) roaring_bitmap_t *read = roaring_bitmap_create();
            SCOPED(buffer_release) buffer blob = blob_of(rows);
            blob.ptr[i / COUNT_OF(replacements)] = replacements[i % COUNT_OF(replacements)];
            seal(&blob);
            if (failed(deletion_vector_decode(buffer_view(&blob), count, ROW_COUNT, read, &err)))
                continue;
            assert_int_equal(roaring_bitmap_get_cardinality(read), count);
            assert_true(roaring_bitmap_maximum(read) < ROW_COUNT);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_must_agree_with_its_manifest),
        cmocka_unit_test(a_changed_bitmap_gives_an_error_or_rows_of_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
