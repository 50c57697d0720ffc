/* manifests.h: writes the manifests of a new snapshot: those of its own files, and its parent's
 * where they lose files or have piled up.
 *
 * Manifests are merged in tiers. Eight of about the same size become one, so a list stays short
 * while an entry is copied at most four times, and no commit does much more work than another.
 *
 * Threads   Any.
 */
#pragma once
#include "table/removals.h"
#include "table/summary.h"

typedef struct {
    const loaded_table *table;
    const schema *schema; // The current one once the snapshot is in.
    int64_t snapshot_id;
    arena *mem; // For the descriptions of the manifests.
} manifest_target;

// Both append to `out`, newest first. The sequence number of a manifest that they write is left
// NOT_GIVEN, as is its least one if that is inherited, so that it can serve any attempt.

// `data_sequence_number` is NOT_GIVEN for files that take the snapshot's.
MUST_USE status manifests_add(const manifest_target *target, const data_file_vec *files,
                              int64_t data_sequence_number, manifest_file_vec *out, error *err);
MUST_USE status manifests_carry_over(const manifest_target *target, const removals *removed,
                                     tally *counts, manifest_file_vec *out, error *err);
