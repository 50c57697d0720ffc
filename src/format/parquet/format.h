/* format.h: the numbers that the Parquet format assigns (parquet.thrift), for reader and writer. */
#pragma once
#include "format/column/batch.h"

#define PARQUET_MAGIC SLICE("PAR1")

// For the inner loops, which are written once and specialised by a constant argument.
#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef enum {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTES,
    PHYSICAL_FIXED,
} physical_type;

typedef enum { REPETITION_REQUIRED, REPETITION_OPTIONAL, REPETITION_REPEATED } repetition_type;

typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE = 3,
    ENCODING_BIT_PACKED = 4,
    ENCODING_DELTA = 5,
    ENCODING_DELTA_LENGTH_BYTES = 6,
    ENCODING_DELTA_BYTES = 7,
    ENCODING_RLE_DICTIONARY = 8,
    ENCODING_BYTE_STREAM_SPLIT = 9,
    ENCODING_COUNT,
} page_encoding;

typedef enum { PAGE_DATA = 0, PAGE_DICTIONARY = 2, PAGE_DATA_V2 = 3 } page_type;

typedef enum {
    COMPRESSION_NONE,
    COMPRESSION_SNAPPY,
    COMPRESSION_GZIP,
    COMPRESSION_LZO,
    COMPRESSION_BROTLI,
    COMPRESSION_LZ4_HADOOP,
    COMPRESSION_ZSTD,
    COMPRESSION_LZ4_RAW,
} page_compression;

// The members of the union LogicalType.
typedef enum {
    LOGICAL_NONE = 0,
    LOGICAL_STRING = 1,
    LOGICAL_MAP = 2,
    LOGICAL_LIST = 3,
    LOGICAL_ENUM = 4,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE = 6,
    LOGICAL_TIME = 7,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_INTEGER = 10,
    LOGICAL_UNKNOWN = 11,
    LOGICAL_JSON = 12,
    LOGICAL_UUID = 14,
    LOGICAL_FLOAT16 = 15,
    LOGICAL_VARIANT = 16,
    LOGICAL_GEOMETRY = 17,
    LOGICAL_GEOGRAPHY = 18,
} logical_type;

typedef enum { UNIT_MILLIS = 1, UNIT_MICROS = 2, UNIT_NANOS = 3 } parquet_time_unit;

// What came before LogicalType, and is still written beside it.
typedef enum {
    CONVERTED_NONE = -1,
    CONVERTED_UTF8 = 0,
    CONVERTED_MAP = 1,
    CONVERTED_MAP_KEY_VALUE = 2,
    CONVERTED_LIST = 3,
    CONVERTED_ENUM = 4,
    CONVERTED_DECIMAL = 5,
    CONVERTED_DATE = 6,
    CONVERTED_TIME_MILLIS = 7,
    CONVERTED_TIME_MICROS = 8,
    CONVERTED_TIMESTAMP_MILLIS = 9,
    CONVERTED_TIMESTAMP_MICROS = 10,
    CONVERTED_UINT_32 = 13,
    CONVERTED_UINT_64 = 14,
    CONVERTED_JSON = 19,
} converted_type;

// The bits that hold every number up to `max`.
static inline unsigned bit_width(uint64_t max) {
    return max ? 64 - (unsigned)__builtin_clzll(max) : 0;
}

// The lowest `count` bits set, up to 64.
static inline uint64_t low_bits(size_t count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

// Copies between padded buffers, short values without a call. Returns the end of the copy.
ALWAYS_INLINE uint8_t *copy_padded(uint8_t *to, const uint8_t *from, size_t len) {
    if (len <= BUFFER_PADDING / 2)
        memcpy(to, from, BUFFER_PADDING / 2);
    else if (len <= BUFFER_PADDING)
        memcpy(to, from, BUFFER_PADDING);
    else
        memcpy(to, from, len);
    return to + len;
}
