/* footer_reader.h: finds a file's footer and parses the parts that reading needs.
 *
 * Row groups are parsed one at a time, so that a footer never takes much more than its own size.
 */
#pragma once
#include "base/cursor.h"
#include "format/parquet/format.h"
#include "format/parquet/window.h"

// A node of the file's schema. A converted type has been turned into its logical type.
typedef struct {
    const char *name;
    bool has_id;
    int32_t id;
    repetition_type repetition;
    int32_t child_count;
    bool is_leaf;
    physical_type physical;
    int32_t length; // For PHYSICAL_FIXED.

    logical_type logical;
    parquet_time_unit unit;
    bool is_utc;
    bool is_unsigned;
    int32_t int_bits;
    data_type details; // The precision and scale, or the CRS and algorithm.
} schema_element;

typedef struct {
    const schema_element *elements; // Depth first.
    size_t element_count;
    cursor row_groups; // Those not yet taken.
    size_t row_groups_left;
    int64_t row_count;
} parquet_footer;

typedef struct {
    uint64_t offset;
    uint64_t size_bytes;
    int64_t entry_count;
    page_compression compression;
} chunk_location;

// The footer borrows from `tail`, which comes to hold the whole file if that is no longer than
// `read_ahead_bytes`.
MUST_USE status footer_read(file_window *tail, size_t read_ahead_bytes, arena *mem,
                            parquet_footer *out, error *err);

MUST_USE status footer_next_row_group(parquet_footer *footer, chunk_location *chunks,
                                      size_t column_count, int64_t *row_count, error *err);
