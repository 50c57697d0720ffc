/* table_layout.h: the schema and the partitioning that a channel's settings call for.
 *
 * Failure   ST_INVALID, of kind "Validation", names the property or the partition field.
 * Memory    The result lives in `mem`.
 */
#pragma once
#include "delivery/channel.h"
#include "format/iceberg/partition_spec.h"
#include "format/json/json_schema.h"

typedef struct {
    record_schema records;
    partition_spec spec;
} table_layout;

// What can be checked without the schema.
MUST_USE status partitioning_check(const channel_settings *s, bool strict_aws, error *err);

MUST_USE status table_layout_of(const channel *c, bool strict_aws, arena *mem, table_layout *out,
                                error *err);
