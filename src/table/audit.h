/* audit.h: whether every snapshot of a table can be read.
 *
 * Memory    The path of each manifest and file, so that one which snapshots share is read once.
 */
#pragma once
#include "base/findings.h"
#include "catalog/catalog_client.h"

// Reads each manifest list, each manifest and every page of each Parquet file. Other files are held
// to their lengths.
void table_audit(const loaded_table *table, findings *found);
