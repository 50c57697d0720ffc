/* scan.h: a table's live rows as batches: a whole snapshot's, or those of one planned file.
 *
 * Files written under older schemas and specs come out in the wanted schema. Position deletes,
 * equality deletes and deletion vectors are applied.
 *
 * Failure   Errors name the file. Data in ORC or Avro, or encrypted, is ST_UNSUPPORTED. After a
 *           failure, only close the scan.
 * Threads   One at a time for each scan.
 * Memory    A Parquet reader's, a bitmap of deleted rows, and up to 16 MiB of equality-delete keys.
 *           The table's arena outlives the scan. A batch lasts until the next call.
 */
#pragma once
#include "format/column/batch.h"
#include "table/plan.h"

// Zeroed options read every column of the current snapshot.
typedef struct {
    const snapshot *snapshot;   // If given, it is read in the schema that it was written with.
    const char *const *columns; // Paths such as "user.id". They come out in the schema's order.
    size_t column_count;
    bool with_lineage; // Adds the columns of schema_with_lineage. Naming one in `columns` does too.
} scan_options;

typedef struct table_scan table_scan;

// ST_INVALID for an unknown column, or for lineage in a table older than V3.
MUST_USE status table_scan_open(const loaded_table *table, const scan_options *options,
                                table_scan **out, error *err);

// The next rows, never none; *out is null after the last.
MUST_USE status table_scan_next(table_scan *scan, const batch **out, error *err);
void table_scan_close(table_scan **scan); // Clears *scan and accepts a null one.

// A copy that ends with "_row_id" and "_last_updated_sequence_number". A scan fills both in, and a
// writer given this schema stores them, as a rewrite of a V3 table must.
MUST_USE status schema_with_lineage(const schema *from, arena *mem, const schema **out, error *err);

typedef struct file_scan file_scan;

// The task and `wanted` outlive the scan.
MUST_USE status file_scan_open(const loaded_table *table, const scan_task *task,
                               const schema *wanted, file_scan **out, error *err);
MUST_USE status file_scan_next(file_scan *scan, const batch **out, error *err);
void file_scan_close(file_scan **scan); // Clears *scan and accepts a null one.
