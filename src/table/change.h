/* change.h: the requirements and updates with which a commit asks the catalog for its snapshot.
 *
 * Threads   Any.
 */
#pragma once
#include "table/commit.h"

// The schema that the table has after the commit, with the id that the catalog will give it.
const schema *change_schema(const table_metadata *m, const commit_request *request, arena *mem);

// `next` is the result of change_schema.
table_change change_build(const table_metadata *m, const commit_request *request,
                          const schema *next, const snapshot *added, const json_t *summary,
                          arena *mem);
