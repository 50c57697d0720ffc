/* variant.h: the binary form of a variant (Parquet's VariantEncoding.md).
 *
 * A variant is metadata, which lists the names that its objects use, and a value. A value's first
 * byte has its kind in the lowest two bits. A container then has a count, an object's name ids, and
 * the offsets of its members.
 *
 * Failure   Reading is checked, and returns false for malformed bytes.
 */
#pragma once
#include "format/column/schema.h"

#define VARIANT_NULL SLICE("\0")

enum { VARIANT_MAX_DEPTH = 512 };

// Byte strings end to end, with their offsets before them.
typedef struct {
    size_t count;
    size_t offset_bytes;
    const uint8_t *offsets;
    slice data;
} variant_table;

MUST_USE bool variant_read_names(slice metadata, variant_table *names);
MUST_USE bool variant_name(const variant_table *names, size_t id, slice *name);

typedef struct {
    data_type type;  // TYPE_STRUCT for an object, TYPE_LIST for an array, TYPE_UNKNOWN for null.
    datum primitive; // For the other types.
    slice bytes;     // The whole value.
    variant_table members;
    size_t id_bytes;
    const uint8_t *ids;
} variant_value;

MUST_USE bool variant_read(slice start, variant_value *out); // More bytes may follow the value.
MUST_USE bool variant_member(const variant_value *container, size_t index, variant_value *out);
size_t variant_member_name_id(const variant_value *object, size_t index);

// Appends. False if variants have no such type. `int_bytes` is 1, 2 or 4, for TYPE_INT.
MUST_USE bool variant_put_primitive(buffer *out, data_type type, size_t int_bytes, datum value);

typedef struct {
    slice name; // For objects.
    size_t name_id;
    size_t start; // Where its value is in the buffer.
} variant_slot;

// Makes an object or an array of the values that lie in `out` from `start` to its end. An object's
// slots are sorted by name on the way.
void variant_put_container(buffer *out, size_t start, bool is_object, variant_slot *slots,
                           size_t count);
