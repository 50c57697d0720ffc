/* sort_key.h: turns rows into bytes that compare as the rows do in a table's sort order, or along a
 * Z curve through that order's fields.
 *
 * The curve interleaves each value's rank in a sample, not its bits, so every field counts for the
 * same whatever its type and range.
 *
 * Threads   One at a time.
 */
#pragma once
#include "format/column/batch.h"
#include "format/iceberg/partition_spec.h"

typedef struct sort_keys sort_keys;

// The order has passed sort_order_check for every batch that follows. The result lives in `mem`.
sort_keys *sort_keys_new(const sort_order *order, bool is_z_order, arena *mem);

// For a Z curve, pass all of the rows through this first. Their other columns may be left out.
void sort_keys_sample(sort_keys *keys, const batch *rows);

// Appends a key for each row to a required binary column.
void sort_keys_append(sort_keys *keys, const batch *rows, column *out);
