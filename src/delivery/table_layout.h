/* table_layout.h: the schema and the partitioning that a channel's settings call for.
 *
 * Failure   ST_INVALID, of kind "Validation", names the property or the partition field.
 * Memory    The result lives in `mem`.
 */
#pragma once
#include "delivery/delivery.h"
#include "format/iceberg/metadata.h"
#include "format/json/json_schema.h"
#include "registry/registry.h"
#include "table/layout.h"
#include "table/sort_terms.h"

typedef struct {
    record_schema records;
    partition_spec spec;
    sort_order order; // Empty unless the schema has all the columns to sort by.
} table_layout;

// What can be checked without the schema.
MUST_USE status partitioning_check(const channel_settings *s, bool strict_aws, error *err);
partition_choice partition_choice_of(partition_term term, arena *mem);
MUST_USE status sorting_of(const channel_settings *s, arena *mem, sort_terms *out, error *err);

// For a table that the channel makes.
MUST_USE status table_layout_of(const channel *c, bool strict_aws, arena *mem, table_layout *out,
                                error *err);
// For a table that was there before: refuses settings that it does not have.
MUST_USE status table_layout_agrees(const channel *c, const table_metadata *m, arena *mem,
                                    error *err);

// As the channel's role. It fails as the registry does.
MUST_USE status latest_schema_version(const delivery_dependencies *uses, const channel *c,
                                      arena *mem, schema_version *out, error *err);

// What a round's records are held to: the version that the channel was made with or, if it evolves,
// the latest. *out is null for a channel with no schema.
MUST_USE status declared_schema(const delivery_dependencies *uses, const channel *c,
                                const table_metadata *m, arena *mem, const record_schema **out,
                                error *err);
