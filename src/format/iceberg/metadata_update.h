/* metadata_update.h: a table's next metadata, from the REST specification's requirements and
 * updates.
 *
 * Failure   A requirement that does not hold, or a snapshot made for an earlier state, is
 *           ST_CONFLICT: the writer may reload and try again. Anything else wrong is ST_INVALID.
 * Memory    The result lives in `mem`, and borrows nothing from the base or the updates.
 * Threads   Any.
 */
#pragma once
#include "format/iceberg/metadata.h"

// `base` is null for a table that does not exist. `requirements` is an array, or null.
MUST_USE status requirements_check(const table_metadata *base, const json_t *requirements,
                                   error *err);
bool requirements_ask_to_create(const json_t *requirements);

typedef struct {
    const table_metadata *metadata; // Null for a new table, which the updates define.
    const char *metadata_location;  // Of the base, for the metadata log. May be null.
    const char *new_location;       // For a new table, unless an update sets another.
} update_base;

// *out is the base's own metadata if the updates change nothing. Times in the result never run
// backwards, whatever `now_ms` is, because readers refuse a file in which they do.
MUST_USE status metadata_apply(update_base base, const json_t *updates, int64_t now_ms, arena *mem,
                               const table_metadata **out, error *err);

// The first metadata of a table, from a CreateTableRequest's "schema", "partition-spec",
// "write-order" and "properties". Fields are numbered afresh.
MUST_USE status metadata_create(const json_t *request, const char *location, int64_t now_ms,
                                arena *mem, const table_metadata **out, error *err);
