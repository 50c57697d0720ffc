#include "base/slice.h"

int slice_compare(slice a, slice b) {
    size_t shared = a.len < b.len ? a.len : b.len;
    int order = shared ? memcmp(a.ptr, b.ptr, shared) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

bool slice_equal_folded(slice a, slice b) {
    if (a.len != b.len)
        return false;
    for (size_t i = 0; i < a.len; i++) {
        if (ascii_lower(a.ptr[i]) != ascii_lower(b.ptr[i]))
            return false;
    }
    return true;
}

bool slice_starts_with(slice s, slice prefix) {
    return slice_equal(slice_take(s, prefix.len), prefix);
}

bool slice_ends_with(slice s, slice suffix) {
    return s.len >= suffix.len && slice_equal(slice_drop(s, s.len - suffix.len), suffix);
}

bool slice_skip_prefix(slice *s, slice prefix) {
    if (!slice_starts_with(*s, prefix))
        return false;
    *s = slice_drop(*s, prefix.len);
    return true;
}

size_t slice_find_byte(slice s, uint8_t byte) {
    const uint8_t *found = s.len ? memchr(s.ptr, byte, s.len) : NULL;
    return found ? (size_t)(found - s.ptr) : SLICE_NONE;
}

size_t slice_find(slice s, slice needle) {
    if (needle.len == 0)
        return 0;
    const uint8_t *found = s.len ? memmem(s.ptr, s.len, needle.ptr, needle.len) : NULL;
    return found ? (size_t)(found - s.ptr) : SLICE_NONE;
}

static bool is_space(uint8_t c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

slice slice_trim(slice s) {
    while (s.len && is_space(s.ptr[0]))
        s = slice_drop(s, 1);
    while (s.len && is_space(s.ptr[s.len - 1]))
        s.len--;
    return s;
}

slice slice_cut(slice *rest, uint8_t separator) {
    slice before = slice_take(*rest, slice_find_byte(*rest, separator));
    *rest = slice_drop(*rest, before.len + 1);
    return before;
}

bool slice_to_u64(slice digits, uint64_t *out) {
    uint64_t value = 0;
    for (size_t i = 0; i < digits.len; i++) {
        if (!ascii_is_digit(digits.ptr[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, digits.ptr[i] - '0', &value))
            return false;
    }
    *out = value;
    return digits.len > 0;
}

bool slice_to_i64(slice digits, int64_t *out) {
    bool is_negative = slice_skip_prefix(&digits, SLICE("-"));
    uint64_t magnitude;
    if (!slice_to_u64(digits, &magnitude) || magnitude > (uint64_t)INT64_MAX + is_negative)
        return false;
    *out = (int64_t)(is_negative ? 0 - magnitude : magnitude);
    return true;
}

bool text_equal(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix) {
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    return text && slice_ends_with(slice_text(text), slice_text(suffix));
}

int text_index(const char *const *list, const char *text) {
    for (int i = 0; list[i]; i++) {
        if (text_equal(list[i], text))
            return i;
    }
    return -1;
}
