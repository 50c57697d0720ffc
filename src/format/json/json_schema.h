/* json_schema.h: a JSON Schema (draft-04 or later) as an Iceberg schema and the rules beside it.
 *
 * docs/records.md has the table of types. Column names are lower-cased.
 *
 * Failure   ST_INVALID or ST_LIMIT, naming the property and the cause.
 * Memory    The result lives in `mem`.
 */
#pragma once
#include "format/column/schema.h"
#include "format/json/rules.h"

typedef struct {
    bool strict_aws;         // Refuses unions and objects with no declared shape.
    bool use_variant;        // For a V3 table: those become variant, not strings of JSON text.
    text_vec required_paths; // Made required, with the structs above them. In any case of letters.
} json_schema_options;

typedef struct {
    schema *schema; // Finished, with the field ids of a new table.
    field_rules rules;
} record_schema;

MUST_USE status json_schema_convert(slice text, const json_schema_options *options, arena *mem,
                                    record_schema *out, error *err);
