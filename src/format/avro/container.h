/* container.h: Avro's object container files, held in memory.
 *
 *     "Obj\1", a map of metadata, a 16-byte marker; then blocks: count, size, records, marker.
 *
 * Files are written with deflate. Null, deflate, snappy and zstandard are read.
 *
 * Failure   Damage is ST_CORRUPT; another codec is ST_UNSUPPORTED.
 * Threads   One at a time.
 */
#pragma once
#include "base/compress.h"
#include "format/avro/encoding.h"

enum { AVRO_MARKER_BYTES = 16 };

typedef struct {
    const char *key;
    slice value;
} avro_attribute;

typedef struct {
    const avro_type *schema;
    cursor record; // After avro_reader_next: at the record, which the caller reads to its end.

    arena mem;
    VEC(avro_attribute) attributes;
    cursor blocks;
    slice marker;
    codec packing;
    compressor codecs;
    buffer block;
    int64_t left_in_block;
} avro_reader;

// Borrows `bytes`. Release the reader whether or not this succeeds.
MUST_USE status avro_reader_open(avro_reader *r, slice bytes, error *err);
slice avro_reader_attribute(const avro_reader *r, const char *key); // Empty if absent.

// Also reports a failure of `record` since the last call. Bytes borrowed from it end here.
MUST_USE status avro_reader_next(avro_reader *r, bool *found, error *err);
void avro_reader_release(avro_reader *r); // Accepts a zeroed reader.

typedef struct {
    buffer record; // Append one record here, then call avro_writer_end_record.
    buffer output; // The file so far, without the records that wait in `record`.

    uint8_t marker[AVRO_MARKER_BYTES];
    compressor codecs;
    int64_t waiting_count;
} avro_writer;

void avro_writer_start(avro_writer *w, const char *schema_json, const avro_attribute *attributes,
                       size_t attribute_count);
void avro_writer_end_record(avro_writer *w);
slice avro_writer_finish(avro_writer *w); // The whole file, until the release.
void avro_writer_release(avro_writer *w); // Accepts a zeroed writer.
