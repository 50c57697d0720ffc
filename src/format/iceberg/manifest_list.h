/* manifest_list.h: the Avro file that names a snapshot's manifests. V1 is read; V2 and V3 are read
 * and written.
 *
 * Failure   Damage is ST_CORRUPT. The caller adds the file's name.
 * Threads   Any.
 */
#pragma once
#include "format/iceberg/data_file.h"
#include "format/iceberg/snapshot.h"

typedef enum { ENTRY_EXISTING, ENTRY_ADDED, ENTRY_DELETED, ENTRY_STATE_COUNT } entry_state;

// What one partition field holds throughout a manifest. A bound with a null `ptr` is absent.
typedef struct {
    bool contains_null;
    int64_t contains_nan; // 0, 1 or NOT_GIVEN.
    slice lower_bound;
    slice upper_bound;
} field_summary;

typedef struct {
    const char *path;
    int64_t size_bytes;
    int32_t spec_id;
    bool holds_deletes;
    int64_t sequence_number;     // Of the commit that added the manifest.
    int64_t min_sequence_number; // The least data sequence number of its live files.
    int64_t added_snapshot_id;
    int64_t file_counts[ENTRY_STATE_COUNT]; // V1 may leave these two NOT_GIVEN.
    int64_t row_counts[ENTRY_STATE_COUNT];
    VEC(field_summary) partitions;
    slice key_metadata;
    int64_t first_row_id; // V3; may be NOT_GIVEN.
} manifest_file;

typedef VEC(manifest_file) manifest_file_vec;

manifest_file manifest_file_blank(void); // Zeroed, with NOT_GIVEN where that is allowed.
bool manifest_has_counts(const manifest_file *manifest);

// Appends to `out`, in `mem`.
MUST_USE status manifest_list_decode(slice bytes, arena *mem, manifest_file_vec *out, error *err);

// Appends the file to `out`. Every manifest has its counts.
void manifest_list_encode(buffer *out, int format_version, const snapshot *owner,
                          const manifest_file_vec *manifests);
