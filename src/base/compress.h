/* compress.h: every compression format that Calve meets, behind one interface.
 *
 * Failure   Damaged or cut input is ST_CORRUPT. Output past `max_bytes` is ST_LIMIT, found without
 *           allocating much more than that. Either way `out` is left as it was.
 * Threads   A compressor keeps its libraries' working memory between calls: one thread at a time.
 */
#pragma once
#include "base/stream_io.h"

typedef enum {
    CODEC_NONE,
    CODEC_ZSTD,    // Any number of frames.
    CODEC_GZIP,    // Any number of members.
    CODEC_ZLIB,    // RFC 1950.
    CODEC_DEFLATE, // RFC 1951, as in Avro.
    CODEC_SNAPPY,  // One raw block.
    CODEC_LZ4,     // One raw block. It stores no length, so `max_bytes` is allocated.
    CODEC_BROTLI,  // Read only.
} codec;

// A zeroed compressor is ready, at each codec's fastest ordinary level.
typedef struct {
    int level; // For zstd. 0 means 1.
    struct ZSTD_CCtx_s *zstd_writer;
    struct ZSTD_DCtx_s *zstd_reader;
    struct libdeflate_compressor *deflate_writer;
} compressor;

// Both append to `out`. Outputs of CODEC_ZSTD or CODEC_GZIP may be joined end to end.
void compress_append(compressor *c, codec format, slice plain, buffer *out);
MUST_USE status decompress_append(compressor *c, codec format, slice packed, size_t max_bytes,
                                  buffer *out, error *err);
void compressor_release(compressor *c);

codec codec_sniff(slice start); // CODEC_GZIP or CODEC_ZSTD by their magic numbers, else CODEC_NONE.

// Unpacks gzip or zstd of any length, piece by piece, into a sink.
typedef struct unpacker unpacker;

unpacker *unpacker_open(codec format, byte_sink to);
MUST_USE status unpacker_write(unpacker *u, slice packed, error *err);
MUST_USE status unpacker_finish(unpacker *u, error *err); // ST_CORRUPT if the input stopped short.
void unpacker_close(unpacker **u);
