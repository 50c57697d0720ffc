#include "delivery/key_template.h"

#include "base/calendar.h"

enum { MAX_EXPANDED_BYTES = 986 }; // Which leaves 38 of a key's 1,024 for the suffix.

typedef struct {
    const channel *owner;
    civil_time time;
    buffer stem;
    slice extension;
    bool has_extension;
} expansion;

static bool is_literal(uint8_t c) {
    return ascii_is_alnum(c) || strchr("!-_'.*()/=", c);
}

static bool is_extension(slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] != '.' && (text.ptr[i] < 'a' || text.ptr[i] > 'z'))
            return false;
    }
    return text.len > 1 && text.ptr[0] == '.';
}

static bool expand_extension(expansion *e, slice name) {
    const char *compression = e->owner->settings.compression;
    if (slice_is(name, "extension")) {
        if (!text_equal(compression, "NONE"))
            e->extension = slice_text(text_equal(compression, "GZIP") ? ".gz" : ".zst");
    } else if (slice_skip_prefix(&name, SLICE("extension:")) && is_extension(name)) {
        e->extension = name;
    } else {
        return false;
    }
    e->has_extension = true;
    return true;
}

static bool expand_variable(expansion *e, slice name) {
    const struct {
        const char *name;
        const char *text;
        int number;
    } variables[] = {
        {"channel-name", e->owner->settings.name},
        {"channel-id", e->owner->id},
        {"stream-name", strrchr(e->owner->settings.stream_arn, '/') + 1},
        {"yyyy", .number = e->time.year},
        {"yy", .number = e->time.year % 100},
        {"MM", .number = e->time.month},
        {"dd", .number = e->time.day},
        {"HH", .number = e->time.hour},
        {"mm", .number = e->time.minute},
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (!slice_is(name, variables[i].name))
            continue;
        if (variables[i].text)
            buffer_append_text(&e->stem, variables[i].text);
        else
            buffer_format(&e->stem, "%0*d", (int)name.len, variables[i].number);
        return true;
    }
    return expand_extension(e, name);
}

static status expand_next(expansion *e, slice *rest, error *err) {
    if (e->has_extension)
        return refuse(err, "OutputKeyTemplate may have one extension placeholder, at its end");
    if (!slice_skip_prefix(rest, SLICE("!{"))) {
        if (!is_literal(rest->ptr[0]))
            return refuse(err, "OutputKeyTemplate may contain only letters, digits and "
                               "! - _ ' . * ( ) / = outside its placeholders");
        buffer_append_byte(&e->stem, rest->ptr[0]);
        *rest = slice_drop(*rest, 1);
        return OK;
    }
    size_t end = slice_find_byte(*rest, '}');
    if (end == SLICE_NONE || slice_find_byte(*rest, '{') < end)
        return refuse(err, "OutputKeyTemplate contains an unclosed variable placeholder");
    slice name = slice_cut(rest, '}');
    if (!expand_variable(e, name))
        return refuse(err, "OutputKeyTemplate contains invalid variable: !{%.*s}", SLICE_ARG(name));
    return OK;
}

static status check_segments(const char *template, error *err) {
    if (strstr(template, "//"))
        return refuse(err, "OutputKeyTemplate must not contain consecutive slashes (//)");
    bool is_unsafe = template[0] == '/' || strstr(template, "..");
    for (slice rest = slice_text(template); rest.len && !is_unsafe;)
        is_unsafe = slice_is(slice_cut(&rest, '/'), ".");
    if (is_unsafe)
        return refuse(err, "OutputKeyTemplate must not contain consecutive periods, period-only "
                           "path segments, or start with /");
    return OK;
}

static status expand(expansion *e, error *err) {
    const channel_settings *s = &e->owner->settings;
    TRY(check_segments(s->key_template, err));
    for (slice rest = slice_text(s->key_template); rest.len;)
        TRY(expand_next(e, &rest, err));
    if (!e->has_extension && !text_equal(s->compression, "NONE"))
        return refuse(err,
                      "OutputKeyTemplate must end with !{extension} when CompressionType is %s",
                      s->compression);
    if (e->stem.len + e->extension.len > MAX_EXPANDED_BYTES)
        return refuse(err, "OutputKeyTemplate must expand to at most %d characters",
                      MAX_EXPANDED_BYTES);
    return OK;
}

status key_template_expand(const channel *c, int64_t time_ms, const char *suffix, arena *mem,
                           const char **key, error *err) {
    expansion e = {.owner = c, .time = civil_from_ms(time_ms)};
    status result = expand(&e, err);
    if (e.stem.len && !slice_ends_with(buffer_view(&e.stem), SLICE("/")))
        buffer_append_byte(&e.stem, '-');
    buffer_append_text(&e.stem, suffix);
    buffer_append(&e.stem, e.extension);
    *key = arena_text(mem, buffer_view(&e.stem));
    buffer_release(&e.stem);
    return result;
}
