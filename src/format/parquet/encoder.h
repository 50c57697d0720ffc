/* encoder.h: the inside of writer.h's parquet_encoder, for the writer. */
#pragma once
#include "format/parquet/column_writer.h"
#include "format/parquet/writer.h"

struct parquet_encoder {
    const schema *schema;
    page_writer pages;
    size_t row_count;
    bool is_sealed;
    size_t column_count; // The stored leaves.
    column_writer *columns;
};

void parquet_encoder_restart(parquet_encoder *e);
