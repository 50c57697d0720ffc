/* column_reader.h: reads one wanted leaf's rows from a column chunk, by its plan. */
#pragma once
#include "format/parquet/page_reader.h"
#include "format/parquet/projection.h"
#include "format/parquet/value_decoder.h"

// One kind of level, for a stretch of the current page.
typedef struct {
    uint8_t max;
    hybrid_decoder decoder;
    bool is_highest_bit_first; // The old BIT_PACKED encoding, with `decoder` over its bits.
    buffer decoded;
} level_reader;

typedef struct {
    const leaf_plan *plan;
    bool keeps_levels; // Whether the plan's levels are the file's own.
    bool converts;
    page_reader pages;
    int64_t entries_left; // In the chunk's pages after this one.

    size_t page_entries_left; // Whose levels are not yet decoded.
    level_reader rep;
    level_reader def;
    size_t stretch_length;
    size_t stretch_position;

    bool has_dictionary;
    column dictionary; // Converted.
    size_t longest_entry;
    bool page_has_indexes;
    hybrid_decoder indexes;
    value_decoder values;
    size_t value_bytes; // What to expect of each of the page's values, at worst.
    column raw;
} column_reader;

void column_reader_init(column_reader *r, const leaf_plan *plan, page_source *source);
void column_reader_start(column_reader *r, const chunk_location *chunks); // Of a row group.

// Appends `max_rows` rows, or fewer but at least one if they take more than about `max_bytes`.
MUST_USE status column_reader_read(column_reader *r, size_t max_rows, size_t max_bytes, column *to,
                                   size_t *row_count, error *err);
bool column_reader_is_at_end(const column_reader *r);
void column_reader_release(column_reader *r);
