/* load_progress.h: how much of a named load's input a table holds: docs/formats/writing.md.
 *
 * Threads   Any.
 */
#pragma once
#include "format/iceberg/metadata.h"

// Zeroed for a load that has committed nothing.
typedef struct {
    uint64_t input_bytes;   // As UTF-8 and unpacked, through all of its files.
    uint32_t checksum;      // Their CRC-32C.
    int64_t after_sequence; // The commit's sequence number is higher.
    bool made_table;
} load_progress;

// ST_INVALID for an id that is not 1 to 128 letters, digits and _.:/-
MUST_USE status load_property_name(const char *load_id, arena *mem, const char **out, error *err);

// ST_CONFLICT if the table was rolled back past the load's last commit.
MUST_USE status load_progress_read(const table_metadata *m, const char *property,
                                   load_progress *out, error *err);
const char *load_progress_text(const load_progress *progress, arena *mem);

// Only old snapshots show that a load was rolled back. Returns properties, often none, that go on
// saying so once those have expired.
json_t *load_progress_seal_undone(const table_metadata *m, arena *mem);
