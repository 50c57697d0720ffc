/* projection.h: works out, for each wanted leaf, where in a file its entries come from. */
#pragma once
#include "format/parquet/file_schema.h"
#include "format/parquet/reader.h"

enum { LEVEL_FORBIDDEN = UINT8_MAX }; // A null in a field that is wanted as required.

typedef struct {
    const field *leaf;
    // The file's leaf to read, or null if every row gets the same one entry.
    const file_field *source;
    // Whether the values come from `source`. If not, the file lacks the leaf and `source` is a
    // neighbour, which shows where the structs, lists and maps above both are empty or null.
    bool has_values;
    uint8_t max_rep_level; // The source's entries that repeat any deeper are dropped.
    uint8_t def_levels[FILE_MAX_DEPTH + 2]; // The wanted level for each of the source's.
    datum fill;                             // The value, if it does not come from the source.

    // For the "value" leaf of a variant that the file has shredded: its group. Nothing else is set.
    const file_field *shredded;
} leaf_plan;

// Fills in one plan for each of the schema's leaves. With `by_position`, it is the file's own.
MUST_USE status plan_projection(const file_schema *stored, const parquet_read_options *options,
                                bool by_position, arena *mem, leaf_plan *plans, error *err);
