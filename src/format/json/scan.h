/* scan.h: JSON's grammar, over text that is read in place.
 *
 * Scanning takes a pointer and no length. Instead the text must be "terminated": followed by a NUL,
 * which is valid nowhere in JSON, and then by a buffer's padding. UTF-8 is not checked here.
 */
#pragma once
#include "base/buffer.h"
#include "base/bytes.h"
#include "format/json/validate.h"

#define UTF8_BOM SLICE("\xef\xbb\xbf")

typedef enum {
    JSON_VALUE_NULL,
    JSON_VALUE_BOOLEAN,
    JSON_VALUE_NUMBER,
    JSON_VALUE_NONFINITE, // A bare NaN, Infinity or -Infinity.
    JSON_VALUE_STRING,
    JSON_VALUE_ARRAY,
    JSON_VALUE_OBJECT,
} json_kind;

// A value that has been scanned, and so is well formed.
typedef struct {
    json_kind kind;
    slice text; // As written, with its quotes or brackets.
} json_value;

typedef struct {
    bool strict_aws;     // Bare NaN and Infinity are problems.
    const char *problem; // Null until there is one.
    const uint8_t *problem_at;
} json_scanner;

// Terminates the buffer's contents, without changing its length.
static inline slice json_terminate(buffer *text) {
    *buffer_reserve(text, 0) = 0;
    return buffer_view(text);
}

static inline bool json_is_space(uint8_t c) {
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

static inline const uint8_t *json_skip_space(const uint8_t *at) {
    while (json_is_space(*at))
        at++;
    return at;
}

// Scans the value that starts at `at`, inside `depth` containers. False if its end cannot be found.
// A lone surrogate hides no end, so there may be a problem even if the result is true.
MUST_USE bool json_scan(json_scanner *s, const uint8_t *at, unsigned depth, json_value *out);

// Decodes the escape whose backslash is at `at` into up to four bytes at *into, and moves *into on.
// Returns the escape's end, or null if it is malformed or a lone surrogate.
const uint8_t *json_unescape(const uint8_t *at, uint8_t **into);

// The value of NaN, Infinity or -Infinity; 0 for any other text.
double json_nonfinite_value(slice text);

// The rest take values that were scanned with no problem.

// A string's characters: part of the value's text, or else the new contents of `scratch`.
slice json_string_text(json_value string, buffer *scratch);
void json_append_compact(buffer *out, json_value value); // Its text, less the space between tokens.
bool json_holds_nothing(json_value value);  // Null, or containers with only such values in them.
const char *json_kind_name(json_kind kind); // With its article: "an object".

typedef struct {
    const uint8_t *at;
} json_items;

static inline json_items json_items_of(json_value container) {
    return (json_items){container.text.ptr + 1};
}

MUST_USE bool json_next_element(json_items *items, json_value *element);
MUST_USE bool json_next_member(json_items *items, json_value *key, json_value *value);
