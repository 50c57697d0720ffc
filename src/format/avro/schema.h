/* schema.h: the Avro schema that a file was written with, as far as decoding needs it.
 *
 * Promise   A parsed schema is finite and small, and every array item takes at least one byte, so
 *           decoding takes time in proportion to the input whatever the schema says.
 * Threads   Any; a parsed schema never changes.
 */
#pragma once
#include "base/arena.h"

typedef enum {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_RECORD,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
} avro_kind;

enum { AVRO_NO_FIELD_ID = -1 };

typedef struct avro_type avro_type;

typedef struct {
    int32_t field_id; // Iceberg's "field-id" attribute, or AVRO_NO_FIELD_ID.
    const avro_type *type;
} avro_member;

struct avro_type {
    avro_kind kind;
    size_t fixed_bytes;
    const avro_type *items; // Of an array; the values of a map.
    avro_member *members;   // A record's fields; a union's branches.
    size_t member_count;
    size_t expanded_count; // Of the types within this one, a named type once for each use.
    bool may_be_empty;     // A value can take no bytes.
};

// ST_CORRUPT for a schema that is malformed, recursive or unreasonably large.
MUST_USE status avro_schema_parse(slice json, arena *mem, const avro_type **out, error *err);

// Avro's names are [A-Za-z_][A-Za-z0-9_]*. Other characters are spelled out as Iceberg does it.
const char *avro_safe_name(const char *name, arena *mem);
