/* encoding.h: Avro's binary encoding of values.
 *
 * Readers take the type that the value was written with and look through a union. A value of a
 * kind that they cannot take fails the cursor, as damage does (base/cursor.h).
 */
#pragma once
#include "base/cursor.h"
#include "format/avro/schema.h"

// The branch that the next value takes if `type` is a union, else `type` itself.
const avro_type *avro_branch(cursor *c, const avro_type *type);
void avro_skip(cursor *c, const avro_type *type);

// Each gives `if_null` or an empty slice for a null.
int64_t avro_read_integer(cursor *c, const avro_type *type, int64_t if_null); // Boolean, int, long.
double avro_read_real(cursor *c, const avro_type *type);                      // Float, double.
slice avro_read_bytes(cursor *c, const avro_type *type); // Bytes, string, fixed. Borrowed.

// A record's type, or null for a null or after a failure.
const avro_type *avro_read_record(cursor *c, const avro_type *type);

typedef struct {
    const avro_type *item; // Null once there are no more.
    uint64_t left_in_block;
} avro_items;

// Walks an array, a null as an empty one: read one `item` after each avro_next_item.
avro_items avro_read_array(cursor *c, const avro_type *type);
MUST_USE bool avro_next_item(cursor *c, avro_items *items);

static inline void avro_write_long(buffer *out, int64_t value) {
    buffer_append_varint(out, zigzag_encode(value));
}

static inline void avro_write_bytes(buffer *out, slice bytes) {
    avro_write_long(out, (int64_t)bytes.len);
    buffer_append(out, bytes);
}

// Picks a branch of the union ["null", T] and returns `present`.
static inline bool avro_write_presence(buffer *out, bool present) {
    avro_write_long(out, present);
    return present;
}
