/* row_json.h: rows and values as JSON text.
 *
 * Floats are the shortest text that reads back the same, or "NaN", "Infinity" and "-Infinity" in
 * quotes. Decimals are exact numbers. Dates and times are RFC 3339, with a fraction only as long as
 * it needs to be and a "Z" on the zoned types. Binary, fixed and geometries are base64. A struct
 * is an object with every field, nulls too. A map is an object; a key that is not a string becomes
 * its JSON text. A variant is the JSON that it holds.
 */
#pragma once
#include "format/column/batch.h"

// Appends one line for each of the first `row_count` rows. A malformed variant is ST_CORRUPT.
MUST_USE status rows_to_json_lines(const batch *rows, size_t row_count, buffer *out, error *err);

void datum_to_json(data_type type, datum value, buffer *out); // Appends. For primitive types.
