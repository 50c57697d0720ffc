/* single_value.h: Iceberg's binary form of one value, as used for bounds and partition summaries.
 *
 * Threads   Any.
 */
#pragma once
#include "format/column/schema.h"

void single_value_encode(buffer *out, type_kind kind, datum value); // Appends. Not for null.

// Also takes the narrower form that a column had before it was widened: an int for a long, a float
// for a double, a date for a timestamp. The result may borrow from `bytes`.
MUST_USE bool single_value_decode(slice bytes, type_kind kind, datum *out);

// Each appends a bound of at most `limit` characters (strings) or bytes (binary); other types are
// never cut. An upper bound is rounded up; false, with nothing appended, if there is none so short.
void lower_bound_encode(buffer *out, type_kind kind, datum value, size_t limit);
MUST_USE bool upper_bound_encode(buffer *out, type_kind kind, datum value, size_t limit);

enum { DECIMAL_MAX_BYTES = 16 };

// The fewest big-endian bytes that hold the value in two's complement: the end of `room`.
slice decimal_to_bytes(int128 value, uint8_t room[DECIMAL_MAX_BYTES]);
