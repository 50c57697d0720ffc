/* table_connection.h: how a client command reaches the table that its operand names.
 *
 * On a Calve server a table is BUCKET.NAMESPACE.TABLE. With --catalog or --table-bucket-arn it is
 * NAMESPACE.TABLE. Commands list both connection_flags and catalog_flags.
 *
 * Memory    The client lasts as long as the invocation.
 */
#pragma once
#include "catalog/catalog_client.h"
#include "cli/server_connection.h"

extern const flag catalog_flags[];

MUST_USE status table_connect(invocation *in, const char *operand, catalog_client **client,
                              table_name *name, error *err);
