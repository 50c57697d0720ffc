#include "format/json/chunker.h"

#include "base/memory.h"
#include "base/utf8.h"
#include "format/json/framing.h"
#include "format/json/text.h"

// While an unfinished row is longer than this, it is scanned again only when it has doubled.
#define PATIENCE_BYTES (64 * KIB)

typedef enum { ENCODING_UNDECIDED, ENCODING_UTF8, ENCODING_UTF16_LE, ENCODING_UTF16_BE } encoding;

struct json_chunker {
    encoding encoding;
    buffer encoded; // Input that is not known to be UTF-8.
    buffer pending; // UTF-8, from the start of a row.
    uint64_t line;  // Of the first pending byte.
    text_form form;
    bool inside_array;
    bool is_discarding; // The pending bytes continue a broken chunk.
    size_t wanted_bytes;
};

// A place in the pending text where a chunk may end.
typedef struct {
    size_t offset;
    bool inside_array;
} cut;

json_chunker *json_chunker_open(void) {
    json_chunker *c = NEW(json_chunker);
    c->line = 1;
    return c;
}

json_chunker *json_chunker_open_lines(void) {
    json_chunker *c = json_chunker_open();
    c->encoding = ENCODING_UTF8;
    c->form = FORM_LINES;
    return c;
}

void json_chunker_close(json_chunker **c) {
    if (!*c)
        return;
    buffer_release(&(*c)->encoded);
    buffer_release(&(*c)->pending);
    memory_free(*c);
    *c = NULL;
}

buffer *json_chunker_input(json_chunker *c) {
    return c->encoding == ENCODING_UTF8 ? &c->pending : &c->encoded;
}

static uint32_t utf16_unit(const json_chunker *c, size_t offset) {
    uint16_t unit = load_le16(c->encoded.ptr + offset);
    return c->encoding == ENCODING_UTF16_BE ? __builtin_bswap16(unit) : unit;
}

// What is malformed becomes a byte that is not UTF-8, so that its row is rejected.
static void decode_utf16(json_chunker *c, bool at_end) {
    const uint8_t malformed = 0xff;
    size_t done = 0;
    for (; done + 2 <= c->encoded.len; done += 2) {
        uint32_t unit = utf16_unit(c, done);
        bool is_high = unit >> 10 == 0xd800 >> 10;
        bool has_next = done + 4 <= c->encoded.len;
        if (is_high && !has_next && !at_end)
            break;
        if (is_high && has_next && utf16_unit(c, done + 2) >> 10 == 0xdc00 >> 10) {
            done += 2;
            utf8_append(&c->pending,
                        0x10000 + ((unit & 0x3ff) << 10) + (utf16_unit(c, done) & 0x3ff));
        } else if (unit >= 0xd800 && unit <= 0xdfff) {
            buffer_append_byte(&c->pending, malformed);
        } else {
            utf8_append(&c->pending, unit);
        }
    }
    if (at_end && done < c->encoded.len) {
        buffer_append_byte(&c->pending, malformed);
        done++;
    }
    buffer_consume(&c->encoded, done);
}

static void decode_input(json_chunker *c, bool at_end) {
    if (c->encoding == ENCODING_UNDECIDED) {
        slice start = buffer_view(&c->encoded);
        if (start.len < 2 && !at_end)
            return;
        if (slice_starts_with(start, SLICE("\xff\xfe"))) {
            c->encoding = ENCODING_UTF16_LE;
        } else if (slice_starts_with(start, SLICE("\xfe\xff"))) {
            c->encoding = ENCODING_UTF16_BE;
        } else {
            c->encoding = ENCODING_UTF8;
            buffer_release(&c->pending);
            c->pending = buffer_move(&c->encoded);
        }
    }
    if (c->encoding != ENCODING_UTF8)
        decode_utf16(c, at_end);
}

size_t json_find_line_between_objects(slice text) {
    const uint8_t *newline = text.ptr + text.len;
    while ((newline = memrchr(text.ptr, '\n', (size_t)(newline - text.ptr)))) {
        if (newline + 1 == text.ptr + text.len || newline[1] != '{')
            continue;
        slice before = slice_trim(slice_of(text.ptr, (size_t)(newline - text.ptr)));
        if (slice_ends_with(before, SLICE("}")))
            return (size_t)(newline + 1 - text.ptr);
    }
    return 0;
}

// The end of the last row that more input could not change.
static cut scan_for_cut(const json_chunker *c, slice text) {
    framing f = framing_of_text(text);
    f.form = c->form == FORM_LINES ? FORM_LINES : FORM_OTHER;
    f.inside_array = c->inside_array;
    f.ends_inside = true;
    const uint8_t *end = text.ptr + text.len;
    cut last = {0, c->inside_array};
    while (framing_next(&f)) {
        framed_row row = framing_take(&f);
        if (row.is_broken && !memchr(row.problem_at, '\n', (size_t)(end - row.problem_at)))
            return last;
        if (f.at == end && (row.is_broken || row.value.kind != JSON_VALUE_OBJECT))
            return last;
        last = (cut){(size_t)(f.at - text.ptr), f.inside_array};
    }
    return f.inside_array ? last : (cut){text.len};
}

static cut find_cut(json_chunker *c, slice text, bool at_end) {
    bool is_lines = c->form == FORM_UNDECIDED ? framing_is_lines(text) : c->form == FORM_LINES;
    if (is_lines)
        c->form = FORM_LINES;
    if (at_end)
        return (cut){text.len};
    size_t line_start = is_lines ? json_find_line_between_objects(text) : 0;
    return line_start ? (cut){line_start} : scan_for_cut(c, text);
}

// Hands over the pending buffer itself, and keeps a copy of what follows the cut.
static void hand_over(json_chunker *c, cut at, const char *broken, json_chunk *out) {
    buffer rest = buffer_move(&out->text);
    rest.len = 0;
    buffer_append(&rest, slice_drop(buffer_view(&c->pending), at.offset));
    c->pending.len = at.offset;
    *out = (json_chunk){.text = c->pending,
                        .first_line = c->line,
                        .is_lines = c->form == FORM_LINES,
                        .starts_inside = c->inside_array,
                        .ends_inside = at.inside_array,
                        .broken = broken};
    out->newline_count = text_count_newlines(json_terminate(&out->text));
    c->line += out->newline_count;
    c->pending = rest;
    c->inside_array = at.inside_array;
    c->wanted_bytes = 0;
}

// Hands over the rest of a broken line or file, or as much of it as may be held.
static bool discard(json_chunker *c, bool at_end, const char *reason, json_chunk *out) {
    slice text = buffer_view(&c->pending);
    size_t newline = c->form == FORM_LINES ? slice_find_byte(text, '\n') : SLICE_NONE;
    if (newline == SLICE_NONE && !at_end && text.len <= JSON_MAX_ROW_BYTES)
        return false;
    c->is_discarding = newline == SLICE_NONE;
    hand_over(c, (cut){c->is_discarding ? text.len : newline + 1}, reason, out);
    return true;
}

bool json_chunker_next(json_chunker *c, bool at_end, json_chunk *out) {
    decode_input(c, at_end);
    slice text = json_terminate(&c->pending);
    if (text.len == 0 && !(at_end && c->inside_array))
        return false;
    if (c->is_discarding)
        return discard(c, at_end, "this continues the bad row before it", out);
    if (text.len < c->wanted_bytes && !at_end)
        return false;

    cut at = find_cut(c, text, at_end);
    if (at.offset > 0 || at_end) {
        slice rows = slice_take(text, at.offset);
        slice_skip_prefix(&rows, UTF8_BOM);
        if (c->form == FORM_UNDECIDED && slice_trim(rows).len > 0)
            c->form = FORM_OTHER;
        hand_over(c, at, NULL, out);
        return true;
    }
    if (text.len > JSON_MAX_ROW_BYTES)
        return discard(c, at_end, "the JSON is broken, or a row is over the limit of 64 MiB", out);
    if (text.len > PATIENCE_BYTES)
        c->wanted_bytes = MIN(2 * text.len, JSON_MAX_ROW_BYTES + 1);
    return false;
}
