/* partition_spec.h: how a table's rows are split into partitions and ordered within files.
 *
 * Failure   Malformed JSON, or a spec that does not fit its schema, is ST_INVALID.
 * Memory    What is read is copied into `mem`. What is written is a new reference.
 * Threads   Any.
 */
#pragma once
#include "base/document.h"
#include "format/iceberg/transform.h"

enum { FIRST_PARTITION_FIELD_ID = 1000 };

typedef struct {
    int32_t source_id;
    int32_t field_id;
    const char *name;
    transform transform;
} partition_field;

// With no fields, the table is not partitioned.
typedef struct {
    int32_t id;
    const partition_field *fields;
    size_t field_count;
} partition_spec;

typedef struct {
    int32_t source_id;
    transform transform;
    bool descending;
    bool nulls_last;
} sort_field;

// With no fields, and the id 0, the table is not sorted.
typedef struct {
    int32_t id;
    const sort_field *fields;
    size_t field_count;
} sort_order;

// Takes {"spec-id", "fields"} or the bare array. Absent field ids count up from 1000.
MUST_USE status partition_spec_from_json(const json_t *from, arena *mem, partition_spec *out,
                                         error *err);
json_t *partition_spec_to_json(const partition_spec *spec);
json_t *partition_fields_to_json(const partition_spec *spec); // The bare array, for manifests.

// Every source is a primitive outside lists and maps that its transform applies to, and no name or
// id repeats.
MUST_USE status partition_spec_check(const partition_spec *spec, const schema *s, error *err);

MUST_USE status sort_order_from_json(const json_t *from, arena *mem, sort_order *out, error *err);
json_t *sort_order_to_json(const sort_order *order);
MUST_USE status sort_order_check(const sort_order *order, const schema *s, error *err);
