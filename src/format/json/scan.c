#include "format/json/scan.h"

#include "base/encoding.h"
#include "base/utf8.h"
#include "format/json/words.h"

#include <math.h>

enum { HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00, SURROGATE_MASK = 0xfc00 };

static const uint8_t short_escapes[256] = {
    ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
    ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
};

// The UTF-16 unit of the \uXXXX at `at`, or more than 0xffff if there is none.
static inline uint32_t escaped_unit(const uint8_t *at) {
    if (at[0] != '\\' || at[1] != 'u')
        return UINT32_MAX;
    return (uint32_t)hex_digit_value(at[2]) << 12 | (uint32_t)hex_digit_value(at[3]) << 8 |
           (uint32_t)hex_digit_value(at[4]) << 4 | (uint32_t)hex_digit_value(at[5]);
}

const uint8_t *json_unescape(const uint8_t *at, uint8_t **into) {
    if (short_escapes[at[1]]) {
        *(*into)++ = short_escapes[at[1]];
        return at + 2;
    }
    uint32_t code_point = escaped_unit(at);
    if (code_point > 0xffff || (code_point & SURROGATE_MASK) == LOW_SURROGATES)
        return NULL;
    at += 6;
    if ((code_point & SURROGATE_MASK) == HIGH_SURROGATES) {
        uint32_t low = escaped_unit(at);
        if (low > 0xffff || (low & SURROGATE_MASK) != LOW_SURROGATES)
            return NULL;
        code_point = 0x10000 + ((code_point - HIGH_SURROGATES) << 10) + (low - LOW_SURROGATES);
        at += 6;
    }
    *into += utf8_encode(*into, code_point);
    return at;
}

// Returns null, as each skip function does when it fails.
static const uint8_t *note_problem(json_scanner *s, const uint8_t *at, const char *problem) {
    s->problem = problem;
    s->problem_at = at;
    return NULL;
}

static const uint8_t *skip_escape(json_scanner *s, const uint8_t *at) {
    uint8_t decoded[4];
    uint8_t *into = decoded;
    const uint8_t *end = json_unescape(at, &into);
    if (end)
        return end;
    if (escaped_unit(at) > 0xffff)
        return note_problem(s, at, "a string has a malformed escape");
    note_problem(s, at, "a string has a lone surrogate escape");
    return at + 6;
}

static const uint8_t *skip_string(json_scanner *s, const uint8_t *at) {
    at++;
    while (at) {
        unsigned plain;
        while ((plain = word_plain_length(at)) == 8)
            at += 8;
        at += plain;
        if (*at == '"')
            return at + 1;
        if (*at != '\\')
            return note_problem(s, at, "a string is not closed, or has a raw control character");
        at = skip_escape(s, at);
    }
    return NULL;
}

static const uint8_t *skip_digits(json_scanner *s, const uint8_t *at) {
    if (!ascii_is_digit(*at))
        return note_problem(s, at, "expected a digit");
    while (ascii_is_digit(*at))
        at++;
    return at;
}

static const uint8_t *skip_number(json_scanner *s, const uint8_t *at) {
    at += *at == '-';
    if (at[0] == '0' && ascii_is_digit(at[1]))
        return note_problem(s, at, "a number has a leading zero");
    at = skip_digits(s, at);
    if (at && *at == '.')
        at = skip_digits(s, at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = skip_digits(s, at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

// Names the usual slips of JSON written by hand, which say more than what was expected.
static const uint8_t *note_unexpected(json_scanner *s, const uint8_t *at, const char *expected) {
    if (*at == '#' || (at[0] == '/' && (at[1] == '/' || at[1] == '*')))
        return note_problem(s, at, "JSON has no comments");
    if (*at == '\'')
        return note_problem(s, at, "JSON's strings are in double quotes");
    if (*at == ']' || *at == '}')
        return note_problem(s, at, "a value is missing, or there is a comma too many");
    return note_problem(s, at, expected);
}

static const uint8_t *skip_word(json_scanner *s, const uint8_t *at, slice word) {
    if (memcmp(at, word.ptr, word.len) != 0)
        return note_unexpected(s, at, "expected a JSON value");
    return at + word.len;
}

static const uint8_t *skip_nonfinite(json_scanner *s, const uint8_t *at) {
    if (s->strict_aws)
        return note_unexpected(s, at, "expected a JSON value");
    if (*at == 'N')
        return skip_word(s, at, SLICE("NaN"));
    return skip_word(s, at + (*at == '-'), SLICE("Infinity"));
}

// Skips a member's key and colon, and the space after them.
static const uint8_t *skip_key(json_scanner *s, const uint8_t *at) {
    if (*at != '"')
        return note_unexpected(s, at, "expected a key in double quotes");
    at = skip_string(s, at);
    if (!at)
        return NULL;
    at = json_skip_space(at);
    return *at == ':' ? json_skip_space(at + 1) : note_problem(s, at, "expected ':' after a key");
}

static const uint8_t *skip_value(json_scanner *s, const uint8_t *at, unsigned depth);

static const uint8_t *skip_container(json_scanner *s, const uint8_t *at, unsigned depth) {
    if (depth >= JSON_MAX_DEPTH)
        return note_problem(s, at, "nested deeper than the limit of 128");
    bool is_object = *at == '{';
    uint8_t closer = is_object ? '}' : ']';
    at = json_skip_space(at + 1);
    if (*at == closer)
        return at + 1;
    for (;;) {
        if (is_object)
            at = skip_key(s, at);
        if (at)
            at = skip_value(s, at, depth + 1);
        if (!at)
            return NULL;
        at = json_skip_space(at);
        if (*at == closer)
            return at + 1;
        if (*at != ',')
            return note_problem(s, at, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
        at = json_skip_space(at + 1);
    }
}

// What the value at `at` is, if it is anything.
static json_kind kind_at(const uint8_t *at) {
    switch (*at) {
    case '"':
        return JSON_VALUE_STRING;
    case '{':
        return JSON_VALUE_OBJECT;
    case '[':
        return JSON_VALUE_ARRAY;
    case 't':
    case 'f':
        return JSON_VALUE_BOOLEAN;
    case 'N':
    case 'I':
        return JSON_VALUE_NONFINITE;
    case '-':
        return at[1] == 'I' ? JSON_VALUE_NONFINITE : JSON_VALUE_NUMBER;
    default:
        return ascii_is_digit(*at) ? JSON_VALUE_NUMBER : JSON_VALUE_NULL;
    }
}

static const uint8_t *skip_value(json_scanner *s, const uint8_t *at, unsigned depth) {
    switch (kind_at(at)) {
    case JSON_VALUE_STRING:
        return skip_string(s, at);
    case JSON_VALUE_NUMBER:
        return skip_number(s, at);
    case JSON_VALUE_OBJECT:
    case JSON_VALUE_ARRAY:
        return skip_container(s, at, depth);
    case JSON_VALUE_BOOLEAN:
        return *at == 't' ? skip_word(s, at, SLICE("true")) : skip_word(s, at, SLICE("false"));
    case JSON_VALUE_NONFINITE:
        return skip_nonfinite(s, at);
    default:
        return skip_word(s, at, SLICE("null"));
    }
}

bool json_scan(json_scanner *s, const uint8_t *at, unsigned depth, json_value *out) {
    const uint8_t *end = skip_value(s, at, depth);
    if (!end)
        return false;
    *out = (json_value){kind_at(at), {at, (size_t)(end - at)}};
    return true;
}

double json_nonfinite_value(slice text) {
    if (slice_is(text, "NaN"))
        return NAN;
    double infinity = slice_skip_prefix(&text, SLICE("-")) ? -INFINITY : INFINITY;
    return slice_is(text, "Infinity") ? infinity : 0;
}

slice json_string_text(json_value string, buffer *scratch) {
    slice inside = {string.text.ptr + 1, string.text.len - 2};
    if (!memchr(inside.ptr, '\\', inside.len))
        return inside;
    scratch->len = 0;
    uint8_t *into = buffer_reserve(scratch, inside.len); // No escape decodes to more bytes.
    for (const uint8_t *at = inside.ptr; at < inside.ptr + inside.len;) {
        if (*at == '\\')
            at = json_unescape(at, &into);
        else
            *into++ = *at++;
    }
    scratch->len = (size_t)(into - scratch->ptr);
    return buffer_view(scratch);
}

void json_append_compact(buffer *out, json_value value) {
    json_scanner scanner = {0};
    uint8_t *into = buffer_reserve(out, value.text.len);
    for (const uint8_t *at = value.text.ptr; at < value.text.ptr + value.text.len;) {
        if (*at == '"') {
            size_t length = (size_t)(skip_string(&scanner, at) - at);
            into = mempcpy(into, at, length);
            at += length;
        } else {
            *into = *at;
            into += !json_is_space(*at++);
        }
    }
    out->len = (size_t)(into - out->ptr);
}

bool json_holds_nothing(json_value value) {
    json_scanner scanner = {0};
    for (const uint8_t *at = value.text.ptr; at < value.text.ptr + value.text.len; at++) {
        if (*at == '"') {
            at = json_skip_space(skip_string(&scanner, at));
            if (*at != ':' || value.kind == JSON_VALUE_STRING)
                return false;
        } else if (!json_is_space(*at) && !strchr("{}[],null", *at)) {
            return false;
        }
    }
    return true;
}

const char *json_kind_name(json_kind kind) {
    static const char *const names[] = {
        [JSON_VALUE_NULL] = "null",        [JSON_VALUE_BOOLEAN] = "a boolean",
        [JSON_VALUE_NUMBER] = "a number",  [JSON_VALUE_NONFINITE] = "a number",
        [JSON_VALUE_STRING] = "a string",  [JSON_VALUE_ARRAY] = "an array",
        [JSON_VALUE_OBJECT] = "an object",
    };
    return names[kind];
}

bool json_next_element(json_items *items, json_value *element) {
    const uint8_t *at = json_skip_space(items->at);
    if (*at == ',' || *at == ':')
        at = json_skip_space(at + 1);
    json_scanner scanner = {0};
    if (*at == ']' || *at == '}' || !json_scan(&scanner, at, 0, element))
        return false;
    items->at = at + element->text.len;
    return true;
}

bool json_next_member(json_items *items, json_value *key, json_value *value) {
    return json_next_element(items, key) && json_next_element(items, value);
}
