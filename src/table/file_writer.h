/* file_writer.h: one Parquet data file of a table, and the manifest entry that describes it.
 *
 * Threads   One at a time for each writer.
 */
#pragma once
#include "catalog/catalog_client.h"
#include "format/iceberg/data_file.h"
#include "format/parquet/writer.h"

// How much a manifest says about one column.
typedef struct {
    bool has_counts;
    size_t bound_length; // 0 for no bounds.
} metrics_mode;

// What the table's properties ask of every file.
typedef struct {
    loaded_table table;
    const schema *schema;
    const char *folder;
    const char *name_suffix; // May be null.
    parquet_write_options parquet;
    const metrics_mode *modes; // One for each leaf.
} file_settings;

// ST_UNSUPPORTED or ST_INVALID, naming it, for a property that cannot be followed.
MUST_USE status file_settings_read(const loaded_table *table, const schema *s, arena *mem,
                                   file_settings *out, error *err);

typedef struct {
    parquet_writer *parquet; // Takes the rows. Null while no file is open.

    const file_settings *settings;
    char *location;
    object_writer *object;
} file_writer;

// Borrows the settings. Release the writer whether or not this succeeds.
MUST_USE status file_writer_open(file_writer *w, const file_settings *settings, error *err);

// Stores the file and describes it in `mem`, but for its partition and sort order.
MUST_USE status file_writer_finish(file_writer *w, arena *mem, data_file *out, error *err);
void file_writer_release(file_writer *w); // Leaves it zeroed, and accepts a zeroed one.
