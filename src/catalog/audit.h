/* audit.h: the catalog's tables, for a check that runs without a server. */
#pragma once
#include "base/findings.h"
#include "catalog/catalog_client.h"
#include "store/meta/meta.h"

// Calls `check` with each live table. One whose metadata cannot be read is reported instead.
MUST_USE status catalog_audit(meta_store *meta, object_store *objects,
                              void (*check)(const loaded_table *table, findings *found),
                              findings *found, uint64_t *table_count, error *err);
