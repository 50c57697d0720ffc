/* avro_fields.h: what manifests and manifest lists share: Iceberg's way of declaring Avro fields,
 * and of storing the optional ones.
 */
#pragma once
#include "format/avro/container.h"
#include "format/iceberg/data_file.h"

#include <inttypes.h>

// No real count of rows or bytes comes near this.
#define MAX_AMOUNT (INT64_C(1) << 56)

// Schema text. Each takes string literals; an id may be a macro that expands to a number.
#define AVRO_TEXT(token) #token
#define AVRO_ID(id) AVRO_TEXT(id)
#define AVRO_TYPE(name) "\"" name "\""
#define AVRO_REQUIRED(id, name, type)                                                              \
    "{\"name\":\"" name "\",\"type\":" type ",\"field-id\":" AVRO_ID(id) "}"
#define AVRO_OPTIONAL(id, name, type)                                                              \
    "{\"name\":\"" name "\",\"type\":[\"null\"," type "],\"default\":null,"                        \
    "\"field-id\":" AVRO_ID(id) "}"
#define AVRO_RECORD_OF(name, fields)                                                               \
    "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"
#define AVRO_LIST_OF(element_id, type)                                                             \
    "{\"type\":\"array\",\"items\":" type ",\"element-id\":" AVRO_ID(element_id) "}"

static inline avro_attribute number_attribute(const char *key, int64_t value, arena *mem) {
    return (avro_attribute){key, slice_text(arena_format(mem, "%" PRId64, value))};
}

static inline void write_optional_long(buffer *out, int64_t value) {
    if (avro_write_presence(out, value != NOT_GIVEN))
        avro_write_long(out, value);
}

static inline void write_optional_bytes(buffer *out, slice bytes) {
    if (avro_write_presence(out, bytes.ptr != NULL))
        avro_write_bytes(out, bytes);
}

// A copy in `mem`, whose `ptr` is null for a null.
static inline slice read_optional_bytes(cursor *c, const avro_type *type, arena *mem) {
    slice bytes = avro_read_bytes(c, type);
    return bytes.ptr ? arena_copy(mem, bytes) : bytes;
}

// A copy in `mem`, or null for a null. A NUL within it fails the cursor.
static inline const char *read_optional_text(cursor *c, const avro_type *type, arena *mem) {
    slice text = read_optional_bytes(c, type, mem);
    if (slice_find_byte(text, 0) != SLICE_NONE)
        cursor_fail(c);
    return (const char *)text.ptr;
}

// A count, size or number from 0 to `max`, or NOT_GIVEN. Anything else fails the cursor.
static inline int64_t read_natural(cursor *c, const avro_type *type, int64_t max) {
    int64_t value = avro_read_integer(c, type, NOT_GIVEN);
    if (value >= NOT_GIVEN && value <= max)
        return value;
    cursor_fail(c);
    return NOT_GIVEN;
}
