#include "format/json/framing.h"

framing framing_of_text(slice text) {
    return (framing){.text = text, .at = text.ptr};
}

framing framing_of_chunk(const json_chunk *chunk) {
    framing f = framing_of_text(buffer_view(&chunk->text));
    f.form = chunk->is_lines ? FORM_LINES : FORM_OTHER;
    f.inside_array = chunk->starts_inside;
    f.ends_inside = chunk->ends_inside;
    return f;
}

static const uint8_t *end_of(slice text) {
    return text.ptr + text.len;
}

// The next newline, or `end`.
static const uint8_t *line_end(const uint8_t *at, const uint8_t *end) {
    const uint8_t *newline = memchr(at, '\n', (size_t)(end - at));
    return newline ? newline : end;
}

static bool ends_line(const uint8_t *at, const uint8_t *end) {
    while (*at != '\n' && json_is_space(*at))
        at++;
    return *at == '\n' || at == end;
}

// Files that were joined end to end have BOMs in the middle.
static const uint8_t *skip_space_and_boms(const uint8_t *at) {
    at = json_skip_space(at);
    while (memcmp(at, UTF8_BOM.ptr, UTF8_BOM.len) == 0)
        at = json_skip_space(at + UTF8_BOM.len);
    return at;
}

static bool move_to_row(framing *f, const uint8_t *at, const char *problem) {
    f->at = at;
    f->start = at;
    f->problem = problem;
    return true;
}

bool framing_next_slowly(framing *f) {
    const uint8_t *end = end_of(f->text);
    for (;;) {
        f->gap = f->at;
        if (f->inside_array) {
            const uint8_t *at = json_skip_space(f->at);
            if (*at == ',')
                return move_to_row(f, json_skip_space(at + 1), NULL);
            if (at == end && f->ends_inside)
                return false;
            if (*at != ']')
                return move_to_row(f, at, "expected ',' or ']' after a row of the array");
            f->inside_array = false;
            f->at = at + 1;
        }
        f->at = skip_space_and_boms(f->at);
        if (f->at == end)
            return false;
        move_to_row(f, f->at, NULL);
        if (*f->at != '[')
            return true;
        f->at = json_skip_space(f->at + 1);
        f->inside_array = true;
        if (*f->at != ']')
            return true;
    }
}

static bool is_whole_object_line(const uint8_t *line, const uint8_t *end) {
    json_scanner scanner = {0};
    json_value value;
    return *line == '{' && json_scan(&scanner, line, 0, &value) &&
           !memchr(line, '\n', value.text.len) && ends_line(end_of(value.text), end);
}

bool framing_is_lines(slice text) {
    const uint8_t *end = end_of(text);
    const uint8_t *first = skip_space_and_boms(text.ptr);
    json_scanner scanner = {0};
    json_value value;
    if (json_scan(&scanner, first, 0, &value))
        return !memchr(first, '\n', value.text.len);
    if (*first == '[' && *json_skip_space(first + 1) == '{')
        return false;
    for (const uint8_t *at = line_end(first, end); at < end; at = line_end(at + 1, end)) {
        if (is_whole_object_line(at + 1, end))
            return true;
    }
    return false;
}

static framed_row take_broken(framing *f, const char *problem, const uint8_t *problem_at) {
    if (f->form == FORM_UNDECIDED)
        f->form = framing_is_lines(f->text) ? FORM_LINES : FORM_OTHER;
    const uint8_t *start = f->start;
    const uint8_t *end = end_of(f->text);
    if (f->form == FORM_LINES) {
        // A line that leaves its array open must not take the next line down with it.
        if (f->problem && line_end(f->gap, start) < start)
            start = f->gap;
        end = line_end(start, end);
    }
    f->at = end;
    f->inside_array = false;
    f->problem = NULL;
    while (end > start && json_is_space(end[-1]))
        end--;
    return (framed_row){.raw = {start, (size_t)(end - start)},
                        .problem = problem,
                        .problem_at = problem_at,
                        .is_broken = true};
}

framed_row framing_take(framing *f) {
    if (f->problem)
        return take_broken(f, f->problem, f->at);
    json_scanner scanner = {0};
    json_value value;
    if (!json_scan(&scanner, f->at, 0, &value))
        return take_broken(f, scanner.problem, scanner.problem_at);

    // A line of plain text may well start with a number.
    const uint8_t *end = end_of(value.text);
    if (value.kind != JSON_VALUE_OBJECT && !f->inside_array && !ends_line(end, end_of(f->text)))
        return take_broken(f, "expected a JSON object", f->at);
    uint8_t next = *json_skip_space(end);
    if (value.kind != JSON_VALUE_OBJECT && f->inside_array && next != ',' && next != ']' &&
        !(f->ends_inside && end == end_of(f->text)))
        return take_broken(f, "expected ',' or ']'", end);
    f->at = end;
    return (framed_row){value.text, value, scanner.problem, scanner.problem_at};
}
