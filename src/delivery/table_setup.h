/* table_setup.h: finding and making a channel's table. See `destination` in round.h. */
#pragma once
#include "catalog/catalog.h"
#include "catalog/catalog_client.h"
#include "delivery/delivery.h"

MUST_USE status table_admit(const delivery_dependencies *uses, channel *c, arena *mem, error *err);
MUST_USE status table_prepare(const delivery_dependencies *uses, channel *c, arena *mem,
                              error *err);

// The catalog that holds the channel's table. `mem` closes it, after all that is loaded later.
typedef struct {
    table_bucket bucket;
    catalog_client *client;
    table_name name;
} table_access;

MUST_USE status table_access_open(const delivery_dependencies *uses, const channel *c, arena *mem,
                                  table_access *out, error *err);

// Checks that the table is still the one that the channel made, and that the role may append to it.
MUST_USE status table_access_load(const delivery_dependencies *uses, const channel *c,
                                  const table_access *access, arena *mem, loaded_table *out,
                                  error *err);
