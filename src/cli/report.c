#include "cli/report.h"

#include "base/bytes.h"
#include "base/utf8.h"
#include "cli/terminal.h"

#include <stdio.h>

const flag report_flags[] = {{"json", NULL, "Print the result as JSON"}, {0}};

json_t *report_new(invocation *in) {
    return doc_keep(&in->mem, json_object());
}

void report_set_texts(json_t *result, const char *key, const text_vec *texts) {
    json_t *list = doc_set_array(result, key);
    VEC_EACH (text, texts)
        doc_append(list, doc_string(slice_text(*text)));
}

bool report_as_json(const invocation *in, const json_t *result) {
    if (!flag_is_set(in, "json"))
        return false;
    SCOPED(arena_release) arena mem = {0};
    puts(doc_dump(&mem, result));
    return true;
}

static const char *format_one_line(arena *mem, const char *format, va_list arguments) {
    SCOPED(buffer_release) buffer text = {0};
    buffer_format_list(&text, format, arguments);
    return one_line(mem, buffer_text(&text));
}

void report_line(const invocation *in, const json_t *result, const char *format, ...) {
    if (report_as_json(in, result))
        return;
    SCOPED(arena_release) arena mem = {0};
    va_list arguments;
    va_start(arguments, format);
    puts(format_one_line(&mem, format, arguments));
    va_end(arguments);
}

void table_add(text_table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH_IN(table->mem, &table->cells, format_one_line(table->mem, format, arguments));
    va_end(arguments);
}

void table_add_headings(text_table *table, const char *const *headings) {
    for (; *headings; headings++)
        table_add(table, "%s", *headings);
}

void table_print(const text_table *table) {
    size_t column_count = strlen(table->alignments);
    size_t *widths = ARENA_ARRAY(table->mem, size_t, column_count);
    for (size_t i = 0; i < table->cells.len; i++) {
        size_t *width = &widths[i % column_count];
        *width = MAX(*width, utf8_length(slice_text(table->cells.items[i])));
    }
    int owed = 0; // Spaces wait for text to follow them, so that no line ends in any.
    for (size_t i = 0; i < table->cells.len; i++) {
        const char *cell = table->cells.items[i];
        size_t column = i % column_count;
        int padding = (int)(widths[column] - utf8_length(slice_text(cell)));
        int before = table->alignments[column] == 'r' ? padding : 0;
        owed += before;
        if (*cell) {
            printf("%*s%s", owed, "", cell);
            owed = 0;
        }
        owed += padding - before + 2;
        if (column + 1 == column_count) {
            putchar('\n');
            owed = 0;
        }
    }
}

static amount_text with_unit(double amount, int digits, const char *unit) {
    amount_text out;
    (void)snprintf(out.text, sizeof out.text, "%.*f %s", digits, amount, unit);
    return out;
}

amount_text format_count(int64_t count, const char *noun) {
    amount_text out;
    (void)snprintf(out.text, sizeof out.text, "%jd %s%s", (intmax_t)count, noun,
                   count == 1 ? "" : "s");
    return out;
}

amount_text format_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t power = 0;
    for (; bytes >= 1024 && power + 1 < COUNT_OF(units); power++)
        bytes /= 1024;
    return with_unit(bytes, power > 0, units[power]);
}

amount_text format_duration(int64_t ms) {
    if (ms < 2 * MINUTE_MS)
        return with_unit((double)ms / SECOND_MS, ms < 10 * SECOND_MS, "s");
    if (ms < 2 * HOUR_MS)
        return with_unit((double)ms / MINUTE_MS, 0, "min");
    if (ms < 2 * DAY_MS)
        return with_unit((double)ms / HOUR_MS, 1, "h");
    return with_unit((double)ms / DAY_MS, 1, "days");
}

amount_text format_number(double n, int digits) {
    char plain[24]; // With its commas it still fits.
    (void)snprintf(plain, sizeof plain, "%.*f", digits, n);
    size_t whole_length = strcspn(plain, ".");
    amount_text out = {0};
    char *to = out.text;
    for (size_t i = 0; plain[i]; i++) {
        bool starts_group = i > 0 && i < whole_length && (whole_length - i) % 3 == 0;
        if (starts_group && ascii_is_digit((uint8_t)plain[i - 1]))
            *to++ = ',';
        *to++ = plain[i];
    }
    return out;
}
