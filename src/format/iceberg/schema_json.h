/* schema_json.h: schemas and single values in Iceberg's JSON form (specification, appendix C).
 *
 * Failure   Malformed JSON is ST_INVALID, naming the field; schema_finish's limits apply.
 * Memory    What is read is copied into `mem`. What is written is a new reference.
 * Threads   Any.
 */
#pragma once
#include "base/document.h"
#include "format/column/schema.h"

// The result is finished. Its id is 0 if the JSON gives none.
MUST_USE status schema_from_json(const json_t *from, arena *mem, const schema **out, error *err);
json_t *schema_to_json(const schema *s);

// One value of a primitive type, as in a column's default. JSON's null is a null datum.
MUST_USE status value_from_json(const json_t *from, data_type type, arena *mem, datum *out,
                                error *err);
json_t *value_to_json(datum value, data_type type);
