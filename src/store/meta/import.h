/* import.h: copying one machine's metadata into a cluster's database.
 *
 * Tables are made from the source's own definitions, and its components' versions go with them. So
 * this knows no component, and nodes bring an older one up to date as they would at home.
 */
#pragma once
#include "store/meta/meta.h"

// What the target keeps for itself. Both lists end with null.
typedef struct {
    const char *const *tables;
    const char *const *components;
} meta_exclusions;

// From SQLite to PostgreSQL, which nothing else may be using. It first drops what an earlier call
// made, and nothing else. Each row is compared with what the target has stored.
MUST_USE status meta_import(meta_store *source, meta_store *target, const meta_exclusions *except,
                            uint64_t *row_count, error *err);
