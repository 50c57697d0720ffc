/* tables.h: what Calve's own operations on a table share. */
#pragma once
#include "api/admin/admin.h"

#define ADMIN_TABLE_ROUTE "/_calve/v1/tables/{bucket}/{namespace}/{name}"

// A `locate` for a path under that route. The table is then target_of(call)->entry.
MUST_USE status admin_locate_table(api_call *call, error *err);
