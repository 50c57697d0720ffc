/* infer.h: grows a schema to hold the keys that records have, by docs/records.md.
 *
 * It is slower than shredding, so a writer shreds with `evolving` first and infers only when
 * shredder_take_growth says so, from the same records. If that adds nothing and widens nothing, the
 * rows as shredded are right.
 *
 * Promise   Fields are only added, all of them optional. Rows that are not valid JSON add nothing.
 * Threads   One at a time.
 * Memory    A few MiB at most, whatever the keys. The schema and the rules given are borrowed.
 */
#pragma once
#include "format/column/schema.h"
#include "format/json/chunker.h"
#include "format/json/rules.h"

// A table property: the ids of the inferred fields, joined by commas.
#define INFERRED_FIELDS_PROPERTY "calve.inferred-field-ids"

typedef struct {
    schema *schema;    // Finished, with the old schema's id. Null if no field was added.
    field_rules rules; // The old rules, and one for each new field.
    int32_t last_field_id;
    VEC(int32_t) to_widen; // Inferred longs that met a number that needs a double.
} inferred_growth;

typedef struct inferrer inferrer;

inferrer *inferrer_open(const schema *current, const field_rules *rules); // Either may be null.
// See record_unpacker.
void inferrer_ask_before_large(inferrer *i, bool (*before_large)(void *context), void *context);
void inferrer_add_record(inferrer *i, slice record);
void inferrer_add_chunk(inferrer *i, const json_chunk *chunk);

// No new field gets this path. A key that would is kept in the extra column.
void inferrer_reserve_path(inferrer *i, const char *path);

// What was wrong with the first row that could not be used, or null.
const char *inferrer_first_problem(const inferrer *i);

// New fields are numbered after `last_field_id`, the highest that the table has ever had. The
// result lives in `mem`, and shares the text of the old rules.
MUST_USE status inferrer_finish(inferrer *i, int32_t last_field_id, arena *mem,
                                inferred_growth *out, error *err);
void inferrer_close(inferrer **i); // Clears *i and accepts a null one.

const char *inferred_fields_to_property(const schema *s, const field_rules *rules, arena *mem);

// Adds a rule for each id that the schema still has. The property may be null.
void inferred_fields_from_property(const schema *s, const char *property, arena *mem,
                                   field_rules *rules);
