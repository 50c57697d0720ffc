/* buffer.h: owned, growing bytes. A zeroed buffer is empty and ready.
 *
 * Once allocated, a buffer has BUFFER_PADDING bytes past its capacity that vector code may read or
 * overwrite, so any slice of a buffer is "padded". Their contents mean nothing.
 */
#pragma once
#include "base/slice.h"

#include <stdarg.h>

enum { BUFFER_PADDING = 64 };

typedef struct {
    uint8_t *ptr;
    size_t len;
    size_t cap;
} buffer;

void buffer_grow(buffer *b, size_t extra); // The slow half of buffer_reserve.

// Makes room for `extra` more bytes and returns where they start. The caller then adds to `len`.
static inline uint8_t *buffer_reserve(buffer *b, size_t extra) {
    if (UNLIKELY(b->cap - b->len < extra || !b->ptr))
        buffer_grow(b, extra);
    return b->ptr + b->len;
}

// Lengthens the buffer by `extra` bytes for the caller to fill.
static inline uint8_t *buffer_extend(buffer *b, size_t extra) {
    uint8_t *start = buffer_reserve(b, extra);
    b->len += extra;
    return start;
}

static inline void buffer_append(buffer *b, slice bytes) {
    if (bytes.len)
        memcpy(buffer_extend(b, bytes.len), bytes.ptr, bytes.len);
}

static inline void buffer_append_byte(buffer *b, uint8_t byte) {
    *buffer_extend(b, 1) = byte;
}

static inline void buffer_append_text(buffer *b, const char *text) {
    buffer_append(b, slice_text(text));
}

static inline slice buffer_view(const buffer *b) {
    return (slice){b->ptr, b->len};
}

void buffer_append_le32(buffer *b, uint32_t value);
void buffer_append_le64(buffer *b, uint64_t value);
void buffer_append_be32(buffer *b, uint32_t value);
void buffer_append_varint(buffer *b, uint64_t value); // LEB128.
void buffer_format(buffer *b, const char *format, ...) PRINTF_LIKE(2);
void buffer_format_list(buffer *b, const char *format, va_list arguments);

const char *buffer_text(buffer *b);           // The contents as a C string, until the next change.
void buffer_consume(buffer *b, size_t count); // Removes the first `count` bytes.
buffer buffer_move(buffer *b);                // Hands the bytes over and leaves *b empty.
void buffer_release(buffer *b);               // Frees the bytes and leaves *b empty.
