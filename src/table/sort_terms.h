/* sort_terms.h: a sort order as people write it: "device, ts desc".
 *
 * Failure   ST_INVALID names the term or the column.
 * Memory    Results live in `mem`.
 */
#pragma once
#include "base/vec.h"
#include "format/iceberg/partition_spec.h"

typedef struct {
    const char *source; // A column's path.
    bool descending;
} sort_term;

typedef VEC(sort_term) sort_terms;

MUST_USE status sort_terms_parse(const char *text, arena *mem, sort_terms *out, error *err);

// Null sorts as the least value. After a failure, *out still has the terms that could be bound.
// That of a missing column is of kind "NoSuchColumn".
MUST_USE status sort_terms_bind(const sort_terms *terms, const schema *s, arena *mem,
                                sort_order *out, error *err);

bool sort_orders_agree(const sort_order *a, const sort_order *b); // Whatever their ids.
