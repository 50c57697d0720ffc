#include "cli/bad_rows.h"

#include "base/base64.h"
#include "base/cursor.h"
#include "base/encoding.h"
#include "base/utf8.h"

#include <inttypes.h>

static void append_member(buffer *out, const char *key, slice text) {
    buffer_format(out, ",\"%s\":", key);
    json_quote(out, text);
}

static void append_members(buffer *out, const char *input_name, const rejection *bad) {
    static const char *const causes[] = {
        [REJECT_MISSING_FIELD] = "missing field",
        [REJECT_MALFORMED_FIELD] = "malformed field",
        [REJECT_INVALID_PAYLOAD] = "invalid payload",
        [REJECT_NOT_AN_OBJECT] = "invalid payload",
    };
    append_member(out, "file", slice_text(input_name));
    append_member(out, "cause", slice_text(causes[bad->cause]));
    append_member(out, "field", slice_text(bad->field));
    append_member(out, "detail", slice_text(bad->detail));
    if (utf8_is_valid(bad->raw)) {
        append_member(out, "row", bad->raw);
    } else {
        buffer_append_text(out, ",\"rawData\":\"");
        base64_encode(out, bad->raw);
        buffer_append_byte(out, '"');
    }
    buffer_append_text(out, "}\n");
}

static void append_words(buffer *out, const rejection *bad) {
    if (*bad->field)
        buffer_format(out, ", field \"%s\"", bad->field);
    buffer_format(out, ": %s", bad->detail);
}

void bad_rows_add(bad_rows *rows, const rejection *bad) {
    if (rows->count++ > 0 && !rows->are_kept)
        return;
    buffer_append_le64(&rows->pending, bad->line);
    buffer_append_le64(&rows->pending, 0);
    size_t start = rows->pending.len;
    if (rows->are_kept)
        append_members(&rows->pending, rows->input_name, bad);
    else
        append_words(&rows->pending, bad);
    store_le64(rows->pending.ptr + start - sizeof(uint64_t), rows->pending.len - start);
}

status bad_rows_drain(bad_rows *rows, uint64_t lines_before, const byte_sink *to, error *err) {
    SCOPED(buffer_release) buffer lines = {0};
    cursor pending = cursor_over(buffer_view(&rows->pending));
    while (pending.rest.len > 0) {
        uint64_t line = lines_before + cursor_le64(&pending);
        slice rest = cursor_bytes(&pending, cursor_le64(&pending));
        if (!rows->are_kept)
            return fail(err, ST_INVALID,
                        "%s, line %" PRIu64
                        "%.*s. To set bad rows aside and go on, give --bad-rows FILE",
                        rows->input_name, line, SLICE_ARG(rest));
        buffer_format(&lines, "{\"line\":%" PRIu64, line);
        buffer_append(&lines, rest);
    }
    rows->pending.len = 0;
    return lines.len > 0 ? sink_write(to, buffer_view(&lines), err) : OK;
}

void bad_rows_release(bad_rows *rows) {
    buffer_release(&rows->pending);
}
