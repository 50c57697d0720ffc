/* slice.h: borrowed bytes. A slice owns nothing and need not end in a NUL.
 *
 * Data travels as slices. Names, which never hold a NUL, travel as C strings.
 */
#pragma once
#include "base/status.h"

#include <string.h>

typedef struct {
    const uint8_t *ptr;
    size_t len;
} slice;

#define SLICE(literal) ((slice){(const uint8_t *)"" literal, sizeof(literal) - 1})
#define SLICE_NONE SIZE_MAX                              // What the searches return for no match.
#define SLICE_ARG(s) (int)(s).len, (const char *)(s).ptr // For "%.*s".

static inline slice slice_of(const void *ptr, size_t len) {
    return (slice){ptr, len};
}

// Empty for null.
static inline slice slice_text(const char *text) {
    return (slice){(const uint8_t *)text, text ? strlen(text) : 0};
}

static inline bool slice_equal(slice a, slice b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool slice_is(slice s, const char *text) {
    return slice_equal(s, slice_text(text));
}

// The first `count` bytes, or all of them if there are fewer.
static inline slice slice_take(slice s, size_t count) {
    return (slice){s.ptr, count < s.len ? count : s.len};
}

// What follows the first `count` bytes; empty if there are fewer.
static inline slice slice_drop(slice s, size_t count) {
    size_t dropped = count < s.len ? count : s.len;
    return dropped ? (slice){s.ptr + dropped, s.len - dropped} : s;
}

int slice_compare(slice a, slice b);       // By unsigned bytes.
bool slice_equal_folded(slice a, slice b); // Ignoring ASCII case.
bool slice_starts_with(slice s, slice prefix);
bool slice_ends_with(slice s, slice suffix);
bool slice_skip_prefix(slice *s, slice prefix); // Drops the prefix if it is there.
size_t slice_find_byte(slice s, uint8_t byte);
size_t slice_find(slice s, slice needle);
slice slice_trim(slice s); // Without ASCII white space at the ends.

// Removes and returns what precedes the first separator, or everything if there is none.
slice slice_cut(slice *rest, uint8_t separator);

// Strict decimal: digits alone, after a minus sign for the signed form. False on overflow.
MUST_USE bool slice_to_u64(slice digits, uint64_t *out);
MUST_USE bool slice_to_i64(slice digits, int64_t *out);

// The same for C strings. Null equals only null, and starts and ends with nothing.
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL}) // A null-terminated list.

// The place of `text` in such a list, or -1.
int text_index(const char *const *list, const char *text);

static inline bool ascii_is_upper(uint8_t c) {
    return c >= 'A' && c <= 'Z';
}

static inline bool ascii_is_lower(uint8_t c) {
    return c >= 'a' && c <= 'z';
}

static inline uint8_t ascii_lower(uint8_t c) {
    return ascii_is_upper(c) ? (uint8_t)(c + ('a' - 'A')) : c;
}

static inline uint8_t ascii_upper(uint8_t c) {
    return ascii_is_lower(c) ? (uint8_t)(c - ('a' - 'A')) : c;
}

static inline bool ascii_is_digit(uint8_t c) {
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_alnum(uint8_t c) {
    return ascii_is_digit(c) || ascii_is_lower(ascii_lower(c));
}
