/* evolution.h: schemas made from a table's own, with new fields numbered after `*last_field_id`.
 *
 * Memory    Results are finished, live in `mem`, and have the id of the schema that they came from.
 * Threads   Any.
 */
#pragma once
#include "base/vec.h"
#include "format/column/schema.h"

// Adds, as optional, the fields of `wanted` that `base` lacks, and promotes int to long and float
// to double where `wanted` has those. *out is `base` itself if that changes nothing.
MUST_USE status schema_absorb(const schema *base, const schema *wanted, int32_t *last_field_id,
                              arena *mem, const schema **out, error *err);

// Swaps each long that `paths` names for a new double of the same name, in the same place.
MUST_USE status schema_widen(const schema *base, const text_vec *paths, int32_t *last_field_id,
                             arena *mem, const schema **out, error *err);

// Appends the paths that `after` has and `before` lacks, leaving out those inside another of them.
void schema_list_added(const schema *before, const schema *after, arena *mem, text_vec *paths);
