/* file_reader.h: every stored row of one Parquet file of a table, data or deletes, in a wanted
 * schema. Columns that the file lacks come from its partition or from their defaults.
 *
 * Failure   Errors name the file.
 * Threads   One at a time.
 */
#pragma once
#include "catalog/catalog_client.h"
#include "format/iceberg/data_file.h"
#include "format/parquet/reader.h"

typedef struct {
    parquet_reader *parquet; // Gives the rows.

    arena mem;
    object_reader *object;
} file_reader;

// `f` and `wanted` outlive the reader. Release it whether or not this succeeds.
MUST_USE status file_reader_open(file_reader *r, const loaded_table *table, const data_file *f,
                                 const schema *wanted, error *err);
void file_reader_release(file_reader *r); // Accepts a zeroed reader.
