/* local_client.h: the Catalog interface over one table bucket of the server's own catalog.
 *
 * It checks no permissions. The object store of a table that it loads refuses every location
 * outside that table's own, so metadata that a user wrote cannot lead a reader to other files.
 */
#pragma once
#include "catalog/catalog.h"
#include "catalog/catalog_client.h"

// Copies its arguments. Close it with catalog_client_close, before the catalog.
catalog_client *local_client_open(catalog_service *catalog, const table_bucket *bucket,
                                  table_writer_identity writer);
