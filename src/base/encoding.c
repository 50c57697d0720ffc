#include "base/encoding.h"

#include "base/utf8.h"

// One more than each digit's value, so that 0 is left for other bytes.
const uint8_t hex_digit_codes[256] = {
    ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
    ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
    ['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

void hex_write(char *into, slice bytes) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.len; i++) {
        *into++ = digits[bytes.ptr[i] >> 4];
        *into++ = digits[bytes.ptr[i] & 15];
    }
    *into = '\0';
}

void hex_encode(buffer *out, slice bytes) {
    hex_write((char *)buffer_extend(out, 2 * bytes.len), bytes); // The NUL lands past the end.
}

// The byte that the first two digits spell, or -1.
static int hex_pair(slice text) {
    int high = text.len >= 2 ? hex_digit_value(text.ptr[0]) : -1;
    int low = high >= 0 ? hex_digit_value(text.ptr[1]) : -1;
    return low >= 0 ? (high << 4) | low : -1;
}

bool hex_decode(buffer *out, slice text) {
    uint8_t *into = buffer_reserve(out, text.len / 2);
    size_t length = 0;
    for (; text.len; text = slice_drop(text, 2)) {
        int byte = hex_pair(text);
        if (byte < 0)
            return false;
        into[length++] = (uint8_t)byte;
    }
    out->len += length;
    return true;
}

void percent_encode(buffer *out, slice bytes, const char *keep) {
    for (size_t i = 0; i < bytes.len; i++) {
        uint8_t c = bytes.ptr[i];
        if (ascii_is_alnum(c) || (c && (strchr("-._~", c) || (keep && strchr(keep, c)))))
            buffer_append_byte(out, c);
        else
            buffer_format(out, "%%%02X", c);
    }
}

bool percent_decode(buffer *out, slice text) {
    uint8_t *into = buffer_reserve(out, text.len);
    size_t length = 0;
    while (text.len) {
        bool is_escape = text.ptr[0] == '%';
        int byte = is_escape ? hex_pair(slice_drop(text, 1)) : text.ptr[0];
        if (byte < 0)
            return false;
        into[length++] = (uint8_t)byte;
        text = slice_drop(text, is_escape ? 3 : 1);
    }
    out->len += length;
    return true;
}

// Copies runs of ordinary text, and lets `escape` spell control characters and the `special` ones.
static void append_escaped(buffer *out, slice text, const char *special,
                           void (*escape)(buffer *out, uint8_t c)) {
    bool needs_escape[256] = {0};
    memset(needs_escape, true, ' ');
    for (; *special; special++)
        needs_escape[(uint8_t)*special] = true;

    while (text.len) {
        size_t run = 0;
        while (run < text.len && !needs_escape[text.ptr[run]])
            run++;
        utf8_append_repaired(out, slice_take(text, run));
        if (run < text.len)
            escape(out, text.ptr[run]);
        text = slice_drop(text, run + 1);
    }
}

static void escape_json(buffer *out, uint8_t c) {
    static const char letters[128] = {
        ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
        ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't',
    };
    if (letters[c])
        buffer_append(out, slice_of((char[]){'\\', letters[c]}, 2));
    else
        buffer_format(out, "\\u%04x", c);
}

void json_quote(buffer *out, slice text) {
    buffer_append_byte(out, '"');
    append_escaped(out, text, "\"\\", escape_json);
    buffer_append_byte(out, '"');
}

static void escape_xml(buffer *out, uint8_t c) {
    static const char *const entities[128] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&apos;",
    };
    if (entities[c])
        buffer_append_text(out, entities[c]);
    else
        buffer_format(out, "&#x%X;", c);
}

void xml_escape(buffer *out, slice text) {
    append_escaped(out, text, "&<>\"'", escape_xml);
}
