/* statistics.h: the least and greatest values of a page, a column chunk or a file. */
#pragma once
#include "format/parquet/format.h"

// Bounds leave NaNs out, and are null if nothing else was seen. They borrow their bytes.
typedef struct {
    datum min;
    datum max;
} value_range;

#define EMPTY_RANGE ((value_range){.min.is_null = true, .max.is_null = true})

bool has_sort_order(const field *leaf); // Whether bounds mean anything for its values.

// Of the column's values, or with `chosen` of those whose byte in it is set.
value_range range_of_values(const column *c, const uint8_t *chosen);
size_t count_nans(const column *c, size_t first, size_t count);

// A range that owns its bytes. Start with {EMPTY_RANGE}.
typedef struct {
    value_range range;
    buffer min_bytes;
    buffer max_bytes;
} kept_range;

void kept_range_widen(kept_range *kept, type_kind kind, value_range more);
void kept_range_release(kept_range *kept); // Leaves it empty.

// Appends a bound as the footer holds it. Long strings are cut, and an upper bound is then raised
// so that it still is one. Returns whether the bound is exactly the value.
bool append_bound(buffer *out, const field *leaf, datum value, bool is_upper);
