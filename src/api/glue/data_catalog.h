/* data_catalog.h: databases and tables in Glue's shapes, for Glue and for Athena.
 *
 * A table bucket appears as a catalog, with its namespaces as databases. These calls check the S3
 * Tables action that such a lookup needs; Glue's own action is the caller's to check.
 */
#pragma once
#include "api/core/service.h"
#include "query/definitions.h"
#include "query/sql/statement.h"

extern const api_operation glue_catalog_operations[];
extern const api_operation glue_table_operations[];

// The database or the table that `name` leads to. A database's name may be null, for the catalog.
access_resource data_catalog_resource(api_call *call, sql_name name);
definition_key data_catalog_key(const api_call *call, sql_name name);

// A Database or a Table, held by the call's arena.
MUST_USE status data_catalog_get(api_call *call, sql_name name, json_t **out, error *err);

// A page of the catalog's databases or the database's tables, by the input's MaxResults,
// NextToken and Expression. Sets the output's NextToken.
MUST_USE status data_catalog_list(api_call *call, sql_name parent, json_t **out, error *err);
