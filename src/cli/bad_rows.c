#include "cli/bad_rows.h"

#include "base/base64.h"
#include "base/encoding.h"
#include "base/utf8.h"

#include <inttypes.h>

static void append_member(buffer *out, const char *key, slice text) {
    buffer_format(out, ",\"%s\":", key);
    json_quote(out, text);
}

static void append_line(buffer *out, const char *input_name, const rejection *bad) {
    static const char *const causes[] = {
        [REJECT_MISSING_FIELD] = "missing field",
        [REJECT_MALFORMED_FIELD] = "malformed field",
        [REJECT_INVALID_PAYLOAD] = "invalid payload",
        [REJECT_NOT_AN_OBJECT] = "invalid payload",
    };
    buffer_format(out, "{\"line\":%" PRIu64, bad->line);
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

void bad_rows_add(bad_rows *rows, const rejection *bad) {
    if (rows->are_kept) {
        append_line(&rows->pending, rows->input_name, bad);
    } else if (rows->count == 0) {
        buffer_format(&rows->pending, "%s, line %" PRIu64, rows->input_name, bad->line);
        if (*bad->field)
            buffer_format(&rows->pending, ", field \"%s\"", bad->field);
        buffer_format(&rows->pending, ": %s", bad->detail);
    }
    rows->count++;
}

status bad_rows_drain(bad_rows *rows, const byte_sink *to, error *err) {
    if (bad_rows_are_fatal(rows))
        return fail(err, ST_INVALID, "%s. To set bad rows aside and go on, give --bad-rows FILE",
                    buffer_text(&rows->pending));
    if (rows->pending.len > 0)
        TRY(sink_write(to, buffer_view(&rows->pending), err));
    rows->pending.len = 0;
    return OK;
}

void bad_rows_release(bad_rows *rows) {
    buffer_release(&rows->pending);
}
