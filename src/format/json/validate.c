#include "format/json/validate.h"

#include "format/json/scan.h"
#include "format/json/text.h"

status json_validate(slice text, bool strict_aws, error *err) {
    SCOPED(buffer_release) buffer copy = {0};
    buffer_append(&copy, text);
    return json_validate_terminated(json_terminate(&copy), strict_aws, err);
}

status json_validate_terminated(slice text, bool strict_aws, error *err) {
    slice rest = text;
    if (!text_is_utf8(rest))
        return fail(err, ST_INVALID, "the text is not valid UTF-8");
    if (!strict_aws)
        slice_skip_prefix(&rest, UTF8_BOM);

    json_scanner scanner = {.strict_aws = strict_aws};
    const uint8_t *end = rest.ptr + rest.len;
    const uint8_t *at = json_skip_space(rest.ptr);
    do {
        json_value value;
        if (!json_scan(&scanner, at, 0, &value) || scanner.problem)
            return fail(err, ST_INVALID, "%s at byte %td", scanner.problem,
                        scanner.problem_at - text.ptr + 1);
        const uint8_t *value_end = at + value.text.len;
        at = json_skip_space(value_end);
        // Without this, 2026-09 would pass for two numbers.
        bool runs_on = at == value_end && value.kind < JSON_VALUE_STRING;
        if (at < end && (strict_aws || runs_on))
            return fail(err, ST_INVALID, "more follows the JSON value at byte %td",
                        at - text.ptr + 1);
    } while (at < end);
    return OK;
}
