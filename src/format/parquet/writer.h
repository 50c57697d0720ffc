/* writer.h: turns batches into one Parquet file, as Iceberg wants it (docs/formats/parquet.md).
 *
 * Rows are encoded and compressed page by page as they come. A row group's pages are held until it
 * is full or flushed, and then go to the sink.
 *
 * Failure   Only the sink fails. After that the file is useless: close the writer.
 * Threads   One at a time for each writer and each encoder. For more, see parquet_encoder.
 * Memory    The schema, the sink's context and the options' properties outlive the writer. Batches
 *           are borrowed for the call. Beside the row group, each leaf holds up to a page and a
 *           dictionary; parquet_writer_held_bytes counts it all.
 */
#pragma once
#include "base/compress.h"
#include "format/column/batch.h"

typedef struct {
    const char *key;
    const char *value;
} parquet_property;

typedef struct {
    codec codec;            // CODEC_ZSTD, CODEC_SNAPPY, CODEC_GZIP or CODEC_NONE.
    int level;              // For zstd. 0 means 1.
    size_t row_group_bytes; // As stored. 0 means 32 MiB.
    // Only PLAIN and dictionary pages, for readers that lack the delta encodings.
    bool classic_encodings;
    const parquet_property *properties; // For the footer, such as "iceberg.schema".
    size_t property_count;
} parquet_write_options;

// What a manifest records about one leaf.
typedef struct {
    const field *leaf;
    bool is_stored;      // False for TYPE_UNKNOWN, which has no metrics.
    int64_t size_bytes;  // As stored.
    int64_t value_count; // Entries: nulls and NaNs included.
    int64_t null_count;
    int64_t nan_count;
    // Whole, never NaN, in datum_compare's order. Null if there is no such value, and for geometry,
    // geography and the children of a variant.
    datum min;
    datum max;
} parquet_leaf_metrics;

typedef struct {
    int64_t row_count;
    int64_t size_bytes;
    const parquet_leaf_metrics *leaves; // In the order of schema->leaves.
    size_t leaf_count;
    const int64_t *split_offsets; // Where each row group starts.
    size_t split_count;
} parquet_summary;

typedef struct parquet_writer parquet_writer;

// Writes nothing yet. ST_UNSUPPORTED for another codec, or for a struct that has no fields.
MUST_USE status parquet_writer_open(const schema *s, const parquet_write_options *options,
                                    byte_sink to, parquet_writer **out, error *err);

// `rows` has the same leaves as the writer's schema. Then ends the row group, if it is full.
MUST_USE status parquet_writer_write(parquet_writer *w, const batch *rows, error *err);

// Tries to free a good part of the memory without ending the row group, and returns whether it did.
// That works for many columns, whose open pages and dictionaries outweigh their finished pages.
MUST_USE bool parquet_writer_tighten(parquet_writer *w);

// Ends the row group now, if it has rows, and frees the memory that it held.
MUST_USE status parquet_writer_flush(parquet_writer *w, error *err);

size_t parquet_writer_held_bytes(const parquet_writer *w);
uint64_t parquet_writer_size_bytes(const parquet_writer *w); // About, if it were finished now.

// Writes the last row group, the page index and the footer. *out lives in `mem`.
MUST_USE status parquet_writer_finish(parquet_writer *w, arena *mem, parquet_summary *out,
                                      error *err);
void parquet_writer_close(parquet_writer **w); // Clears *w and accepts a null one.

// Builds row groups away from the writer, so that several threads can feed one file. Each thread
// fills and seals an encoder of its own; then, one at a time and in order, they are appended.
typedef struct parquet_encoder parquet_encoder;

// With the schema and the options of the writer that will take its row groups.
parquet_encoder *parquet_encoder_open(const schema *s, const parquet_write_options *options);
void parquet_encoder_write(parquet_encoder *e, const batch *rows);
size_t parquet_encoder_size_bytes(const parquet_encoder *e); // About, as stored.
size_t parquet_encoder_held_bytes(const parquet_encoder *e);
void parquet_encoder_seal(parquet_encoder *e); // Does the last of the encoding. No writes follow.
void parquet_encoder_close(parquet_encoder **e);

// Adds the encoder's rows, if any, as one row group, sealing it first if need be. The encoder is
// then empty, and ready for its next row group.
MUST_USE status parquet_writer_append(parquet_writer *w, parquet_encoder *e, error *err);
