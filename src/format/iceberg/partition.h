/* partition.h: the tuples that name a spec's partitions, in memory and in Avro.
 *
 * Threads   Any.
 */
#pragma once
#include "format/avro/encoding.h"
#include "format/iceberg/metadata.h"

typedef struct {
    const partition_spec *spec;
    const data_type *types; // Of each field's values.
    // A transform or a source column is unknown. Such a field's values are kept as the bytes that
    // they were stored as, which tell partitions apart but cannot be written again.
    bool is_opaque;
} partition_type;

// Sources are sought in `current`, which may be null, and then in all of the table's schemas.
partition_type partition_type_of(const table_metadata *m, const schema *current,
                                 const partition_spec *spec, arena *mem);

bool partition_spec_is_empty(const partition_spec *spec); // It has no fields, or only void ones.

// Appends bytes that are equal exactly when the values are.
void key_append_value(buffer *key, type_kind kind, datum value);
void partition_append_key(buffer *key, const partition_type *type, const datum *values);

json_t *partition_avro_fields(const partition_type *type); // A new reference.
void partition_encode(buffer *out, const partition_type *type, const datum *values);

// Reads a record written as `stored`, matching fields by id. Damage fails the cursor.
const datum *partition_decode(cursor *c, const avro_type *stored, const partition_type *type,
                              arena *mem);
