/* origin.h: how a cluster's database began: with its first node, or with `calve migrate`.
 *
 * Promise   Nodes and a migration never have the database at once, and no node gets one whose
 *           migration has not finished.
 * Failure   A refusal is ST_IN_USE, and says what to do.
 */
#pragma once
#include "base/random.h"
#include "store/meta/meta.h"

// For each node, before it makes or reads any other table.
MUST_USE status origin_admit_node(meta_store *meta, error *err);

// Starts an attempt, in a database that is unused or holds an unfinished attempt from the same
// source. `source` is any name that tells sources apart.
MUST_USE status origin_begin_migration(meta_store *meta, const char *source, uuid_text *attempt,
                                       error *err);
// Lets nodes in, unless another attempt has begun meanwhile.
MUST_USE status origin_finish_migration(meta_store *meta, const uuid_text *attempt, error *err);
