/* conversion.h: the work of `calve convert`: an input's rows into one Parquet writer, in order.
 *
 * Memory    Each thread holds a row group, and what row_parts.h says.
 */
#pragma once
#include "base/map.h"
#include "cli/row_input.h"
#include "format/json/shredder.h"
#include "format/parquet/writer.h"

typedef struct {
    row_input *input;
    const schema *schema;
    const filesystem *fs;
    const shred_plan *plan;
    const parquet_write_options *options;
    parquet_writer *writer;
    const byte_sink *bad_rows; // If null, the first bad row is an error.
    size_t thread_count;
} conversion;

typedef struct {
    uint64_t bad_row_count;
    text_vec dropped_keys; // Distinct paths. The empty one stands for those past the limit.
} conversion_report;

// The report lives in `mem`.
MUST_USE status conversion_run(const conversion *job, arena *mem, conversion_report *out,
                               error *err);
