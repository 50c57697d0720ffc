/* utf8.h: UTF-8, strictly: no overlong forms, no surrogates, nothing above U+10FFFF. */
#pragma once
#include "base/buffer.h"

// The length of the character that `text` starts with, or 0 if that is malformed or missing.
size_t utf8_decode(slice text, uint32_t *code_point);
size_t utf8_encode(uint8_t into[4], uint32_t code_point); // Returns the length.
void utf8_append(buffer *out, uint32_t code_point);
void utf8_append_repaired(buffer *out, slice text); // Each malformed byte becomes U+FFFD.
bool utf8_is_valid(slice text);

// These two expect valid text.
size_t utf8_length(slice text);                // In code points.
slice utf8_take(slice text, size_t max_count); // The first code points.
