/* plain.h: how Iceberg's types are stored in Parquet's, and the PLAIN encoding of them. */
#pragma once
#include "format/parquet/format.h"

physical_type physical_type_of(data_type type);
size_t stored_width(data_type type); // In bytes; 0 for PHYSICAL_BYTES.

void plain_encode(buffer *out, const column *values);            // Appends them all.
void plain_encode_one(buffer *out, data_type type, datum value); // With no length before it.
