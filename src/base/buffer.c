#include "base/buffer.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <stdio.h>

enum { SMALLEST_CAPACITY = 64, VARINT_MAX_BYTES = 10 };

void buffer_grow(buffer *b, size_t extra) {
    INVARIANT(extra <= (SIZE_MAX / 4) - b->len);
    size_t grown = b->cap + (b->cap < MIB ? b->cap : b->cap / 2);
    b->cap = MAX(MAX(b->len + extra, grown), SMALLEST_CAPACITY);
    b->ptr = memory_resize(b->ptr, b->cap + BUFFER_PADDING, 1);
}

void buffer_append_le32(buffer *b, uint32_t value) {
    store_le32(buffer_extend(b, sizeof value), value);
}

void buffer_append_le64(buffer *b, uint64_t value) {
    store_le64(buffer_extend(b, sizeof value), value);
}

void buffer_append_be32(buffer *b, uint32_t value) {
    store_be32(buffer_extend(b, sizeof value), value);
}

void buffer_append_varint(buffer *b, uint64_t value) {
    uint8_t *out = buffer_reserve(b, VARINT_MAX_BYTES);
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        out[length++] = (uint8_t)(value | 0x80);
    out[length++] = (uint8_t)value;
    b->len += length;
}

void buffer_format_list(buffer *b, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *out = (char *)buffer_reserve(b, 0);
    size_t room = b->cap - b->len;
    // The NUL may fall into the padding.
    int length = vsnprintf(out, room + 1, format, arguments);
    INVARIANT(length >= 0);
    if ((size_t)length > room)
        vsnprintf((char *)buffer_reserve(b, (size_t)length), (size_t)length + 1, format, again);
    b->len += (size_t)length;
    va_end(again);
}

void buffer_format(buffer *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(b, format, arguments);
    va_end(arguments);
}

const char *buffer_text(buffer *b) {
    *buffer_reserve(b, 0) = '\0';
    return (const char *)b->ptr;
}

void buffer_consume(buffer *b, size_t count) {
    INVARIANT(count <= b->len);
    b->len -= count;
    if (count && b->len)
        memmove(b->ptr, b->ptr + count, b->len);
}

buffer buffer_move(buffer *b) {
    buffer moved = *b;
    *b = (buffer){0};
    return moved;
}

void buffer_release(buffer *b) {
    memory_free(b->ptr);
    *b = (buffer){0};
}
