// The bitmap of a deletion vector. It is given the length and checksum that a mutation would break.
#include "fuzz.h"

#include "base/digest.h"
#include "format/iceberg/deletion_vector.h"

#include <roaring/roaring.h>

enum { ROW_COUNT = 1 << 18 };

status fuzz_one(slice input, arena *mem, error *err) {
    (void)mem;
    uint8_t expected_count = fuzz_take_byte(&input);
    SCOPED(buffer_release) buffer blob = {0};
    buffer_append_be32(&blob, (uint32_t)input.len);
    buffer_append(&blob, input);
    buffer_append_be32(&blob, crc32_add(0, input));

    roaring_bitmap_t *rows = roaring_bitmap_create();
    status result =
        deletion_vector_decode(buffer_view(&blob), expected_count, ROW_COUNT, rows, err);
    INVARIANT(roaring_bitmap_maximum(rows) < ROW_COUNT);
    INVARIANT(failed(result) || roaring_bitmap_get_cardinality(rows) == expected_count);
    roaring_bitmap_free(rows);
    return result;
}
