/* backing_claim.h: which metadata and which store belong together.
 *
 * The metadata holds a random id and the store's location; the store holds a marker of that id.
 *
 * Promise   Of two deployments that start on one prefix, at most one goes on.
 * Failure   A refusal is ST_INVALID or ST_IN_USE, and says what to do.
 */
#pragma once
#include "store/meta/import.h"
#include "store/object/backing.h"

// Makes the tables. At the first start it takes the prefix, which must be unused; later it checks.
MUST_USE status backing_claim(backing_store *b, error *err);

// Only checks, and changes nothing.
MUST_USE status backing_check_claim(backing_store *b, error *err);

// For a cluster that takes over a prefix with its blobs. The first makes the tables, and checks
// that the prefix is the predecessor's or already `b`'s. After the second the predecessor cannot
// start.
MUST_USE status backing_check_succession(backing_store *b, backing_store *predecessor, error *err);
MUST_USE status backing_succeed(backing_store *b, backing_store *predecessor, error *err);

extern const meta_exclusions backing_metadata; // No deployment inherits this from another.

// Null if the metadata belongs to no store. Changes nothing.
MUST_USE status backing_claimed_location(meta_store *meta, arena *mem, const char **out,
                                         error *err);
// For a start without a store: fails if the metadata belongs to one.
MUST_USE status backing_check_unclaimed(meta_store *meta, error *err);
