/* convert.h: from the values that a file stores to those of the Iceberg type that is wanted.
 *
 * "Raw" values are a column with no leaf, as wide as the physical type is.
 */
#pragma once
#include "format/parquet/file_schema.h"

// The Iceberg type that holds every value of a leaf. ST_CORRUPT if it has an impossible length.
MUST_USE status natural_type(const schema_element *leaf, data_type *out, error *err);
size_t raw_width(const schema_element *leaf); // 0 for PHYSICAL_BYTES.

bool can_read_as(const file_field *leaf, data_type wanted);
bool needs_conversion(const file_field *leaf, data_type wanted); // Else raw values will do.

// Appends. ST_INVALID for a value that the wanted type cannot hold.
MUST_USE status convert_values(const file_field *leaf, const column *raw, column *to, error *err);
