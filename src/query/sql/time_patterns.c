#include "query/sql/time_patterns.h"

typedef struct {
    const char *from;
    const char *to;
} spelling;

static const spelling mysql_fields[] = {
    {"%a", "%a"},          {"%b", "%b"}, {"%c", "%-m"}, {"%d", "%d"},
    {"%e", "%-d"},         {"%f", "%f"}, {"%H", "%H"},  {"%h", "%I"},
    {"%I", "%I"},          {"%i", "%M"}, {"%j", "%j"},  {"%k", "%-H"},
    {"%l", "%-I"},         {"%M", "%B"}, {"%m", "%m"},  {"%p", "%p"},
    {"%r", "%I:%M:%S %p"}, {"%S", "%S"}, {"%s", "%S"},  {"%T", "%H:%M:%S"},
    {"%v", "%V"},          {"%W", "%A"}, {"%x", "%G"},  {"%Y", "%Y"},
    {"%y", "%y"},          {"%%", "%%"}, {0},
};

static const spelling joda_fields[] = {
    {"yyyy", "%Y"},   {"YYYY", "%Y"}, {"yy", "%y"},  {"MMMM", "%B"}, {"MMM", "%b"}, {"MM", "%m"},
    {"M", "%-m"},     {"dd", "%d"},   {"d", "%-d"},  {"HH", "%H"},   {"H", "%-H"},  {"hh", "%I"},
    {"h", "%-I"},     {"mm", "%M"},   {"m", "%-M"},  {"ss", "%S"},   {"s", "%-S"},  {"SSS", "%g"},
    {"SSSSSS", "%f"}, {"EEEE", "%A"}, {"EEE", "%a"}, {"E", "%a"},    {"a", "%p"},   {"Z", "%z"},
    {"ZZ", "%z"},     {"%", "%%"},    {0},
};

static bool is_joda(const token *function) {
    return token_is_any(function, TEXTS("format_datetime", "parse_datetime"));
}

bool takes_time_pattern(const token *function) {
    return is_joda(function) || token_is_any(function, TEXTS("date_format", "date_parse"));
}

static status append_field(const spelling *fields, slice field, buffer *out, error *err) {
    while (fields->from && !slice_is(field, fields->from))
        fields++;
    if (!fields->from)
        return fail(err, ST_UNSUPPORTED, "'%.*s' is not supported in a pattern for times",
                    SLICE_ARG(field));
    buffer_append_text(out, fields->to);
    return OK;
}

// 0 if the text starts with a character that stands for itself.
static size_t field_length(slice text, bool in_joda, bool is_quoted) {
    uint8_t first = text.ptr[0];
    if (first == '%')
        return in_joda ? 1 : 2;
    if (!in_joda || is_quoted || !ascii_is_alnum(first) || ascii_is_digit(first))
        return 0;
    size_t length = 1;
    while (length < text.len && text.ptr[length] == first)
        length++;
    return length;
}

status time_pattern_respell(const token *function, const char *pattern, buffer *out, error *err) {
    bool in_joda = is_joda(function);
    bool is_quoted = false;
    for (slice rest = slice_text(pattern); rest.len;) {
        size_t length = field_length(rest, in_joda, is_quoted);
        if (length)
            TRY(append_field(in_joda ? joda_fields : mysql_fields, slice_take(rest, length), out,
                             err));
        else if (in_joda && rest.ptr[0] == '\'')
            is_quoted = !is_quoted;
        else
            buffer_append_byte(out, rest.ptr[0]);
        rest = slice_drop(rest, length ?: 1);
    }
    return OK;
}
