/* layout.h: a new table's partitioning, as people write it: "hour(ts), bucket(16, user.id), line".
 *
 * Failure   ST_INVALID names the term or the column.
 * Memory    Results live in `mem`.
 */
#pragma once
#include "base/vec.h"
#include "format/iceberg/partition_spec.h"

typedef struct {
    transform transform;
    const char *source; // A path, in lower case.
} partition_term;

typedef VEC(partition_term) partition_terms;

// Appends. A transform's number may come before or after the column.
MUST_USE status partition_terms_parse(const char *text, arena *mem, partition_terms *terms,
                                      error *err);

// The columns of a table that has no declared schema, before any is inferred: an optional
// timestamptz for the source of each time transform. There may be none.
MUST_USE status partition_terms_declare(const partition_terms *terms, arena *mem, schema **out,
                                        error *err);

MUST_USE status partition_terms_bind(const partition_terms *terms, const schema *s, arena *mem,
                                     partition_spec *out, error *err);

// Whether an existing table is partitioned as the terms say.
bool partition_terms_match(const partition_terms *terms, const partition_spec *spec,
                           const schema *s);
