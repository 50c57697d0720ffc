/* reader.h: reads any writer's Parquet file as batches of a wanted schema.
 *
 * Fields are matched as Iceberg's specification says: by id; in a file with no ids, through the
 * name mapping, or else by name. Values are promoted where Iceberg allows it. A field that the file
 * lacks takes the caller's constant, else its initial default, else null.
 *
 * Failure   Every error names the source. Damage, a wrong page checksum included, is ST_CORRUPT; a
 *           column that cannot be read as its wanted type, or a required one that is missing, is
 *           ST_INVALID; encryption and LZO are ST_UNSUPPORTED; an oversized page or footer is
 *           ST_LIMIT. After a failure, only close the reader.
 * Threads   One at a time.
 * Memory    The source's context and all that the options point to outlive the reader. It holds the
 *           footer, one batch, the read-ahead, and a page and a dictionary for each wanted leaf.
 */
#pragma once
#include "base/stream_io.h"
#include "format/column/batch.h"

// The value of a primitive field that the file lacks, such as an identity partition's.
typedef struct {
    int32_t field_id;
    datum value;
} parquet_constant;

// Zeroed options read the whole file in its own schema.
typedef struct {
    const schema *schema;     // Null for the file's own, numbered afresh if it lacks ids.
    const char *name_mapping; // The JSON of "schema.name-mapping.default"; may be null.
    const parquet_constant *constants;
    size_t constant_count;
    size_t batch_rows;       // At most this many in a batch. 0 means 8,192.
    size_t batch_bytes;      // A batch aims to stay under this. 0 means 4 MiB.
    size_t read_ahead_bytes; // Shared by the wanted leaves, to save requests. 0 means 4 MiB.
} parquet_read_options;

typedef struct parquet_reader parquet_reader;

// Reads the footer and matches the schemas.
MUST_USE status parquet_reader_open(byte_source from, const parquet_read_options *options,
                                    parquet_reader **out, error *err);

const schema *parquet_reader_schema(const parquet_reader *r); // That of the batches.
int64_t parquet_reader_row_count(const parquet_reader *r);    // Of the whole file.

// The file's next rows, in order and never none; *out is null after the last. The batch is the
// reader's, and lasts until the next call. The caller may change it meanwhile.
MUST_USE status parquet_reader_next(parquet_reader *r, batch **out, error *err);

void parquet_reader_close(parquet_reader **r); // Clears *r and accepts a null one.
