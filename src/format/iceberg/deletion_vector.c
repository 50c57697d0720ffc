#include "format/iceberg/deletion_vector.h"

#include "base/cursor.h"
#include "base/digest.h"

#include <inttypes.h>
#include <roaring/roaring.h>

#define MAGIC SLICE("\xd1\xd3\x39\x64")

enum { COOKIE_WITHOUT_RUNS = 12346, COOKIE_WITH_RUNS = 12347, CONTAINER_LIMIT = 1 << 16 };

// CRoaring checks a bitmap's length but not its contents, which its other operations trust. So a
// stored bitmap is only ever walked, and its positions are checked as they are copied.
typedef struct {
    roaring_bitmap_t *into;
    uint64_t first_of_bitmap; // The high half of its positions.
    uint64_t least_allowed;
    uint64_t row_count;
    uint64_t count;
} copier;

static bool copy_position(uint32_t low_half, void *context) {
    copier *c = context;
    uint64_t position = c->first_of_bitmap | low_half;
    if (position < c->least_allowed || position >= c->row_count)
        return false;
    roaring_bitmap_add(c->into, (uint32_t)position);
    c->least_allowed = position + 1;
    c->count++;
    return true;
}

// The length of the 32-bit bitmap that `bytes` starts with, or 0.
static size_t measure_bitmap(slice bytes) {
    cursor header = cursor_over(bytes);
    uint32_t cookie = cursor_le32(&header);
    // Older releases of CRoaring take this count for a signed one.
    bool is_sound = cookie == COOKIE_WITHOUT_RUNS ? cursor_le32(&header) <= CONTAINER_LIMIT
                                                  : (cookie & 0xffff) == COOKIE_WITH_RUNS;
    if (header.failed || !is_sound)
        return 0;
    return roaring_bitmap_portable_deserialize_size((const char *)bytes.ptr, bytes.len);
}

static bool copy_bitmap(cursor *from, copier *c) {
    c->first_of_bitmap = (uint64_t)cursor_le32(from) << 32;
    slice bytes = cursor_bytes(from, measure_bitmap(from->rest));
    if (!bytes.len)
        return false;
    roaring_bitmap_t *stored =
        roaring_bitmap_portable_deserialize_safe((const char *)bytes.ptr, bytes.len);
    if (!stored)
        return false;
    bool copied = roaring_iterate(stored, copy_position, c);
    roaring_bitmap_free(stored);
    return copied;
}

status deletion_vector_decode(slice blob, uint64_t expected_count, uint32_t row_count,
                              roaring_bitmap_t *into, error *err) {
    cursor frame = cursor_over(blob);
    slice body = cursor_bytes(&frame, cursor_be32(&frame));
    uint32_t checksum = cursor_be32(&frame);
    if (frame.failed || frame.rest.len || !slice_starts_with(body, MAGIC))
        return fail(err, ST_CORRUPT, "there is no deletion vector where the manifest says");
    if (checksum != crc32_add(0, body))
        return fail(err, ST_CORRUPT, "a deletion vector fails its checksum");

    copier c = {.into = into, .row_count = row_count};
    cursor bitmaps = cursor_over(slice_drop(body, MAGIC.len));
    for (uint64_t left = cursor_le64(&bitmaps); left > 0; left--)
        if (!copy_bitmap(&bitmaps, &c))
            return fail(err, ST_CORRUPT,
                        "a deletion vector is malformed, or names a row that its data file lacks");
    if (bitmaps.failed || c.count != expected_count)
        return fail(err, ST_CORRUPT,
                    "a deletion vector has %" PRIu64 " rows where the manifest says %" PRIu64,
                    c.count, expected_count);
    return OK;
}
