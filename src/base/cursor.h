/* cursor.h: the checked way to read untrusted bytes.
 *
 * A read past the end, or of a malformed varint, returns zero or an empty slice and marks the
 * cursor as failed for good. So a parser reads a run of fields and then checks `failed` once,
 * before it acts on them, and on every turn of a loop whose count came from the input.
 */
#pragma once
#include "base/bytes.h"
#include "base/slice.h"

typedef struct {
    slice rest;
    bool failed;
} cursor;

static inline cursor cursor_over(slice bytes) {
    return (cursor){.rest = bytes};
}

static inline void cursor_fail(cursor *c) {
    c->rest.len = 0;
    c->failed = true;
}

static inline slice cursor_bytes(cursor *c, uint64_t count) {
    if (UNLIKELY(count > c->rest.len)) {
        cursor_fail(c);
        return c->rest;
    }
    slice taken = {c->rest.ptr, count};
    c->rest = slice_drop(c->rest, count);
    return taken;
}

static inline uint8_t cursor_byte(cursor *c) {
    slice taken = cursor_bytes(c, 1);
    return taken.len ? taken.ptr[0] : 0;
}

static inline uint16_t cursor_le16(cursor *c) {
    slice taken = cursor_bytes(c, 2);
    return taken.len ? load_le16(taken.ptr) : 0;
}

static inline uint32_t cursor_le32(cursor *c) {
    slice taken = cursor_bytes(c, 4);
    return taken.len ? load_le32(taken.ptr) : 0;
}

static inline uint64_t cursor_le64(cursor *c) {
    slice taken = cursor_bytes(c, 8);
    return taken.len ? load_le64(taken.ptr) : 0;
}

static inline uint32_t cursor_be32(cursor *c) {
    return __builtin_bswap32(cursor_le32(c));
}

static inline uint64_t cursor_be64(cursor *c) {
    return __builtin_bswap64(cursor_le64(c));
}

// LEB128, as in Avro, Parquet, Thrift and protobuf.
static inline uint64_t cursor_varint(cursor *c) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(c);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return c->failed ? 0 : value;
    }
    cursor_fail(c);
    return 0;
}

static inline int64_t cursor_zigzag(cursor *c) {
    return zigzag_decode(cursor_varint(c));
}
