/* table_reading.h: the table that a call has located, opened so that its files can be read. */
#pragma once
#include "api/admin/tables.h"
#include "table/plan.h"

typedef struct {
    reservation memory;
    catalog_client *catalog;
    arena mem;
    loaded_table table;
    scan_plan *plan; // Of the current snapshot.
} table_reading;

// Starts from a zeroed reading. Release it whether or not this succeeds.
MUST_USE status table_reading_open(api_call *call, table_reading *r, error *err);
void table_reading_release(table_reading *r);
