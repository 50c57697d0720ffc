/* table_access.h: reaching a channel's table, in this server's catalog or at a stored destination.
 *
 * Failure   ST_DENIED if the channel's role may not.
 */
#pragma once
#include "catalog/catalog.h"
#include "catalog/catalog_client.h"
#include "delivery/delivery.h"

// `mem` closes it, after all that is loaded later.
typedef struct {
    const delivery_dependencies *uses;
    const channel *channel;
    table_bucket bucket; // Unless the table is remote.
    catalog_client *client;
    table_name name;
} table_access;

// Only the server's own catalog heeds the guard.
MUST_USE status table_access_open(const delivery_dependencies *uses, const channel *c,
                                  commit_guard guard, arena *mem, table_access *out, error *err);

// Also checks that the table is still the one that the channel began with.
MUST_USE status table_access_load(const table_access *access, arena *mem, loaded_table *out,
                                  error *err);

// Makes the namespace too. That either exists already is no failure.
MUST_USE status table_access_create(const table_access *access, const table_definition *definition,
                                    arena *mem, error *err);
