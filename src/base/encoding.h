/* encoding.h: bytes as text: hex, percent escapes, and escapes for JSON and XML.
 *
 * Each function appends to `out`. A decoder returns false for malformed text and appends nothing.
 */
#pragma once
#include "base/buffer.h"

extern const uint8_t hex_digit_codes[256];

// -1 if it is not one. By table, since branches on random digits are mispredicted.
static inline int hex_digit_value(uint8_t c) {
    return hex_digit_codes[c] - 1;
}

void hex_write(char *into, slice bytes); // Lower case: 2 * len characters and a NUL.
void hex_encode(buffer *out, slice bytes);
MUST_USE bool hex_decode(buffer *out, slice text);

// Escapes all but RFC 3986's unreserved characters and those in `keep`, such as "/".
void percent_encode(buffer *out, slice bytes, const char *keep);
MUST_USE bool percent_decode(buffer *out, slice text); // A plus sign stays a plus sign.

// A JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
void json_quote(buffer *out, slice text);

// Safe as XML content and in quoted attributes. Bytes that are not UTF-8 become U+FFFD.
void xml_escape(buffer *out, slice text);
