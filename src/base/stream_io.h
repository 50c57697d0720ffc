/* stream_io.h: how formats read and write bytes without knowing where they live. */
#pragma once
#include "base/filesystem.h"

// Bytes that can be read at any offset: a file, an object, memory.
typedef struct {
    const char *name; // For error messages.
    uint64_t size_bytes;
    // Appends exactly `count` bytes to `out`. Called only with ranges inside the source.
    status (*read)(void *context, uint64_t offset, size_t count, buffer *out, error *err);
    void *context;
} byte_source;

// Takes bytes in order. The slice is borrowed for the call.
typedef struct {
    status (*write)(void *context, slice bytes, error *err);
    void *context;
} byte_sink;

// A range that is not inside the source is ST_CORRUPT.
MUST_USE status source_read(const byte_source *source, uint64_t offset, size_t count, buffer *out,
                            error *err);
MUST_USE status sink_write(const byte_sink *sink, slice bytes, error *err);

// Each borrows its argument for as long as the result is used.
byte_source source_of_memory(const char *name, const slice *bytes);
MUST_USE status source_of_file(file *f, byte_source *out, error *err);
byte_sink sink_to_buffer(buffer *out);

typedef struct {
    file *to;
    uint64_t offset;
} file_appender;

byte_sink sink_to_file(file_appender *appender);
