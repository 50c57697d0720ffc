/* manifest.h: the Avro files that list data files or delete files, one entry at a time. V1 is read;
 * V2 and V3 are read and written.
 *
 * Failure   Damage is ST_CORRUPT. The caller adds the file's name.
 * Threads   One at a time for each reader and writer.
 */
#pragma once
#include "format/avro/container.h"
#include "format/iceberg/manifest_list.h"
#include "format/iceberg/partition.h"

// An added entry may leave its sequence numbers NOT_GIVEN, to inherit them from the manifest list.
// The reader fills in whatever is inherited, a live data file's first row id included.
typedef struct {
    entry_state state;
    int64_t snapshot_id;          // That added the file, or that deleted it.
    int64_t data_sequence_number; // Decides which deletes apply.
    int64_t file_sequence_number; // Of the commit that added the file. Old writers omit it.
    data_file file;
    const manifest_file *origin; // Where a reader found it.
} manifest_entry;

typedef struct {
    avro_reader avro;
    const manifest_file *listed;
    const partition_type *partition;
    int64_t next_row_id;
    int64_t live_count;
} manifest_reader;

// Borrows its arguments. Release the reader whether or not this succeeds.
MUST_USE status manifest_reader_open(manifest_reader *r, slice bytes, const manifest_file *listed,
                                     const partition_type *partition, error *err);

// *out lives in `mem`. A manifest that ends with fewer files than were listed is damaged.
MUST_USE status manifest_reader_next(manifest_reader *r, arena *mem, manifest_entry *out,
                                     bool *found, error *err);
void manifest_reader_release(manifest_reader *r); // Accepts a zeroed reader.

// All of it outlives the writer.
typedef struct {
    int format_version;
    const schema *schema;
    const partition_type *partition; // Not opaque.
    bool holds_deletes;
} manifest_layout;

typedef struct manifest_writer manifest_writer;

manifest_writer *manifest_writer_open(const manifest_layout *layout);
void manifest_writer_add(manifest_writer *w, const manifest_entry *entry);
size_t manifest_writer_size_bytes(const manifest_writer *w); // So far, about.

// Returns the file, which lasts until the close, and describes it in `mem`. The path, the sequence
// number and the snapshot are the caller's to add; so is the least sequence number, if NOT_GIVEN.
slice manifest_writer_finish(manifest_writer *w, arena *mem, manifest_file *out);
void manifest_writer_close(manifest_writer **w); // Clears *w and accepts a null one.
