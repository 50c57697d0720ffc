#include "base/arn.h"

bool arn_parse(const char *text, arena *mem, arn *out) {
    slice rest = slice_text(text);
    if (!slice_skip_prefix(&rest, SLICE("arn:")))
        return false;
    out->partition = arena_text(mem, slice_cut(&rest, ':'));
    out->service = arena_text(mem, slice_cut(&rest, ':'));
    out->region = arena_text(mem, slice_cut(&rest, ':'));
    out->account = arena_text(mem, slice_cut(&rest, ':'));
    out->resource = arena_text(mem, rest);
    return *out->partition && *out->service && *out->resource;
}

static const char *partition_of(const char *region) {
    if (text_starts_with(region, "cn-"))
        return "aws-cn";
    return text_starts_with(region, "us-gov-") ? "aws-us-gov" : "aws";
}

const char *arn_format(arena *mem, const char *service, const char *region, const char *account,
                       const char *format, ...) {
    SCOPED(buffer_release) buffer text = {0};
    buffer_format(&text, "arn:%s:%s:%s:%s:", partition_of(region), service, region, account);
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    return arena_text(mem, buffer_view(&text));
}
