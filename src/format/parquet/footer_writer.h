/* footer_writer.h: gathers what each row group adds to the end of a file, and then writes that end:
 * column indexes, offset indexes, footer, footer's length and magic. A zeroed one is ready.
 */
#pragma once
#include "format/parquet/encoder.h"

typedef struct {
    size_t metadata_bytes;
    size_t column_index_bytes;
    size_t offset_index_bytes;
} footer_chunk;

typedef struct {
    int64_t row_count;
    int64_t offset;
    int64_t size_bytes;
    int64_t uncompressed_bytes;
} footer_group;

typedef struct {
    VEC(footer_group) groups;
    VEC(footer_chunk) chunks;
    int64_t row_count;
    // For each chunk in turn, in Thrift.
    buffer metadata;
    buffer column_indexes;
    buffer offset_indexes;
} footer_writer;

// The sealed encoder's chunks lie end to end from `offset`, each with its dictionary first.
void footer_writer_add(footer_writer *f, const parquet_encoder *e, uint64_t offset);
size_t footer_writer_size_bytes(const footer_writer *f);

// Appends to `out` the rest of a file whose row groups end at `offset`.
void footer_writer_finish(const footer_writer *f, const schema *s,
                          const parquet_write_options *options, uint64_t offset, buffer *out);
void footer_writer_release(footer_writer *f);
