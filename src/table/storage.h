/* storage.h: a table's files by their locations: where new ones go, and reading what metadata
 * names.
 *
 * Failure   Errors name the file.
 * Threads   Any; one at a time for each manifest_input.
 */
#pragma once
#include "catalog/catalog_client.h"
#include "format/iceberg/manifest.h"

// ST_UNSUPPORTED for a table that Calve can only read.
MUST_USE status storage_check_writable(const table_metadata *m, error *err);

// Where new files go, without a slash at the end. Always inside the table's location.
const char *storage_data_folder(const table_metadata *m, arena *mem);
const char *storage_metadata_folder(const table_metadata *m, arena *mem);

// The location holds a fresh UUID.
MUST_USE status storage_create(const loaded_table *table, const char *location, object_writer **out,
                               error *err);
MUST_USE status storage_put(const loaded_table *table, const char *location, slice contents,
                            error *err);
MUST_USE status storage_open(const loaded_table *table, const char *location, object_reader **out,
                             error *err);

// ST_CORRUPT if the table has no such spec. `current` may be null, as for partition_type_of.
MUST_USE status storage_partition_type(const table_metadata *m, const schema *current,
                                       int32_t spec_id, arena *mem, const partition_type **out,
                                       error *err);

// Puts a snapshot's manifests in an empty vec, in `mem`. A null snapshot has none.
MUST_USE status storage_list_manifests(const loaded_table *table, const snapshot *of, arena *mem,
                                       manifest_file_vec *out, error *err);

typedef struct {
    const partition_type *partition;

    const manifest_file *listed;
    arena mem;
    buffer bytes;
    manifest_reader reader;
} manifest_input;

// Borrows `listed`. Release the input whether or not this succeeds.
MUST_USE status manifest_input_open(manifest_input *in, const loaded_table *table,
                                    const manifest_file *listed, error *err);

// The next entry that is not deleted. *out lives in `mem`.
MUST_USE status manifest_input_next(manifest_input *in, arena *mem, manifest_entry *out,
                                    bool *found, error *err);
void manifest_input_release(manifest_input *in); // Leaves it zeroed, and accepts a zeroed one.
