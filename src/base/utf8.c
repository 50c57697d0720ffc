#include "base/utf8.h"

#include "base/bytes.h"

enum { REPLACEMENT_CHARACTER = 0xfffd, LAST_CODE_POINT = 0x10ffff };

static bool is_continuation(uint8_t byte) {
    return (byte & 0xc0) == 0x80;
}

static size_t encoded_length(uint32_t code_point) {
    return 1U + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
}

size_t utf8_decode(slice text, uint32_t *code_point) {
    if (text.len == 0)
        return 0;
    uint8_t lead = text.ptr[0];
    if (lead < 0x80) {
        *code_point = lead;
        return 1;
    }
    size_t length = 2U + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead < 0xc0 || lead >= 0xf8 || text.len < length)
        return 0;
    uint32_t value = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(text.ptr[i]))
            return 0;
        value = (value << 6) | (text.ptr[i] & 0x3fU);
    }
    bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    if (encoded_length(value) != length || is_surrogate || value > LAST_CODE_POINT)
        return 0;
    *code_point = value;
    return length;
}

size_t utf8_encode(uint8_t into[4], uint32_t code_point) {
    static const uint8_t lead_marks[] = {0, 0x00, 0xc0, 0xe0, 0xf0};
    size_t length = encoded_length(code_point);
    for (size_t i = length - 1; i > 0; i--, code_point >>= 6)
        into[i] = (uint8_t)(0x80 | (code_point & 0x3f));
    into[0] = (uint8_t)(lead_marks[length] | code_point);
    return length;
}

void utf8_append(buffer *out, uint32_t code_point) {
    uint8_t *into = buffer_reserve(out, 4);
    out->len += utf8_encode(into, code_point);
}

static size_t valid_prefix_length(slice text) {
    size_t done = 0;
    while (done < text.len) {
        if (text.len - done >= 8 && !(load_le64(text.ptr + done) & UINT64_C(0x8080808080808080))) {
            done += 8;
            continue;
        }
        uint32_t code_point;
        size_t length = utf8_decode(slice_drop(text, done), &code_point);
        if (length == 0)
            break;
        done += length;
    }
    return done;
}

bool utf8_is_valid(slice text) {
    return valid_prefix_length(text) == text.len;
}

void utf8_append_repaired(buffer *out, slice text) {
    while (text.len) {
        size_t valid = valid_prefix_length(text);
        buffer_append(out, slice_take(text, valid));
        if (valid < text.len)
            utf8_append(out, REPLACEMENT_CHARACTER);
        text = slice_drop(text, valid + 1);
    }
}

size_t utf8_length(slice text) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += !is_continuation(text.ptr[i]);
    return count;
}

slice utf8_take(slice text, size_t max_count) {
    for (size_t i = 0; i < text.len; i++) {
        if (!is_continuation(text.ptr[i]) && max_count-- == 0)
            return slice_take(text, i);
    }
    return text;
}
