/* writer.h: batches in, a table's data files out. Committing them (commit.h) is a separate step.
 *
 * Promise   Rows keep their order within a partition. However they are mixed, a partition gets at
 *           most one file more than the target size calls for, unless a footer outgrows the memory.
 * Failure   After a failure, only abandon or close the writer.
 * Threads   One at a time.
 * Memory    About `memory_bytes`, which the caller reserves, and a manifest entry for each file;
 *           rows that do not fit wait in a scratch file. The runtime, the table's arena and the
 *           options' schema outlive the writer. Batches are borrowed for the call.
 */
#pragma once
#include "base/runtime.h"
#include "catalog/catalog_client.h"
#include "format/column/batch.h"
#include "format/iceberg/data_file.h"

// Zeroed options suit an append. The codec and the metrics follow the table's properties.
typedef struct {
    const schema *schema;       // Of the batches. Null for the table's current one.
    const partition_spec *spec; // Null for the table's default.
    size_t memory_bytes;        // 0 means 32 MiB.
    uint64_t target_file_bytes; // 0 for the table's "write.target-file-size-bytes".
    int32_t sort_order_id;      // If the rows come in that order.
    const char *name_suffix;    // May be null. Comes before ".parquet" in each file's name.
} table_write_options;

typedef struct table_writer table_writer;

// ST_UNSUPPORTED for a table that Calve cannot write: format version 1, an unknown transform.
MUST_USE status table_writer_open(const runtime *rt, const loaded_table *table,
                                  const table_write_options *options, table_writer **out,
                                  error *err);
MUST_USE status table_writer_write(table_writer *w, const batch *rows, error *err);

// How many partitions the rows so far have touched: each will cost a file and its entry.
size_t table_writer_partition_count(const table_writer *w);

// Stores the last files and appends all of them to `files`, in `mem`. No rows make no files.
MUST_USE status table_writer_finish(table_writer *w, arena *mem, data_file_vec *files, error *err);

// Tries to delete the files stored so far. Only for files that no commit can have named.
void table_writer_abandon(table_writer *w);
void table_writer_close(table_writer **w); // Clears *w and accepts a null one. Deletes nothing.
