/* table_connection.h: how a client command reaches the table that its operand names.
 *
 * On a Calve server a table is BUCKET.NAMESPACE.TABLE. With --catalog or --table-bucket-arn it is
 * NAMESPACE.TABLE. Commands list both connection_flags and catalog_flags.
 *
 * Memory    The client lasts as long as the invocation.
 */
#pragma once
#include "catalog/remote.h"
#include "cli/server_connection.h"

extern const flag catalog_flags[];

json_t *catalog_settings(invocation *in); // Those flags and --region, as settings for remote.h.
bool names_other_catalog(const invocation *in);

// Completes the settings of a place that is not the Calve server, and finds what they fall back on.
MUST_USE status remote_connect(invocation *in, json_t *settings, remote_defaults *out, error *err);

MUST_USE status table_connect(invocation *in, const char *operand, catalog_client **client,
                              table_name *name, error *err);
