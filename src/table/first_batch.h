/* first_batch.h: makes the table that a loader's first rows call for.
 *
 * Failure   A fatal bad row, or partitioning that does not suit the columns, makes nothing.
 */
#pragma once
#include "table/chunk_spool.h"
#include "table/loader.h"

// If someone else makes the table first, *made is false and *out is theirs. It lives in `mem`.
MUST_USE status table_make_for(const loader_options *options, chunk_spool *rows, arena *mem,
                               loaded_table *out, bool *made, error *err);
