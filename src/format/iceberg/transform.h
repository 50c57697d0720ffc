/* transform.h: Iceberg's partition and sort transforms, which turn a column's value into a key.
 *
 * Threads   Any.
 */
#pragma once
#include "format/column/schema.h"

typedef enum {
    TRANSFORM_IDENTITY,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
    TRANSFORM_VOID,
    TRANSFORM_UNKNOWN, // From a later specification. Its tables can be read but not written.
} transform_kind;

typedef struct {
    transform_kind kind;
    int32_t parameter;        // The number of buckets, or the width to truncate to.
    const char *unknown_name; // For TRANSFORM_UNKNOWN.
} transform;

// Takes Iceberg's spelling, in any case: "hour", "bucket[16]". Any other name gives
// TRANSFORM_UNKNOWN, which borrows `name`. ST_INVALID for a parameter that is not positive.
MUST_USE status transform_parse(const char *name, transform *out, error *err);
const char *transform_name(transform t, arena *mem);
bool transform_equal(transform a, transform b);

// ST_INVALID, naming both, if the transform is unknown or does not apply to the type.
MUST_USE status transform_check(transform t, data_type source, error *err);

// The same, and ST_INVALID if a manifest could not hold every result: rounding down can take a
// negative decimal out of the bytes that its type has there.
MUST_USE status transform_check_storable(transform t, data_type source, error *err);

// Days are of type date, the other time units and buckets of type int.
data_type transform_result_type(transform t, data_type source);

// What Iceberg calls a partition field by default: "ts_hour", "id_bucket", "name_trunc".
const char *transform_field_name(transform t, const char *source_name, arena *mem);

// The transform has passed transform_check. Null gives null. The result may borrow from `value`.
datum transform_apply(transform t, data_type source, datum value);

// The 32-bit Murmur3 hash that buckets are made from. `value` is not null.
int32_t transform_hash(data_type source, datum value);
