#include "base/status.h"

#include "base/utf8.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// Messages quote users' bytes and may be cut, yet they travel in JSON and XML, which need UTF-8.
static void store_text(error *err, const char *text) {
    slice rest = slice_take(slice_text(text), sizeof err->text - 1);
    char *out = err->text;
    while (rest.len) {
        uint32_t code_point;
        size_t length = utf8_decode(rest, &code_point);
        if (length)
            memcpy(out, rest.ptr, length);
        else
            *out = '?';
        length = length ? length : 1;
        out += length;
        rest = slice_drop(rest, length);
    }
    *out = '\0';
}

static void store_joined(error *err, const char *format, va_list arguments, const char *cause) {
    char text[sizeof err->text];
    vsnprintf(text, sizeof text, format, arguments);
    if (cause) {
        size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, ": %.*s", (int)(sizeof text - used), cause);
    }
    store_text(err, text);
}

void error_set(error *err, const char *kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    store_joined(err, format, arguments, NULL);
    va_end(arguments);
    err->kind = kind;
}

void error_prefix(error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    store_joined(err, format, arguments, err->text);
    va_end(arguments);
}

bool error_is(const error *err, const char *kind) {
    return text_equal(err->kind, kind);
}

static status_code code_for_errno(int errno_value) {
    switch (errno_value) {
    case ENOENT:
        return ST_NOT_FOUND;
    case EEXIST:
        return ST_EXISTS;
    case ENOTEMPTY:
    case EADDRINUSE:
        return ST_IN_USE;
    case ENOSPC:
    case EDQUOT:
        return ST_NO_SPACE;
    default:
        return ST_IO;
    }
}

status fail_errno(error *err, int errno_value, const char *format, ...) {
    char scratch[128];
    va_list arguments;
    va_start(arguments, format);
    store_joined(err, format, arguments, strerror_r(errno_value, scratch, sizeof scratch));
    va_end(arguments);
    err->kind = NULL;
    return (status){code_for_errno(errno_value)};
}

void invariant_broken(const char *condition, const char *file, int line) {
    fprintf(stderr, "calve: bug: %s:%d: expected %s\n", file, line, condition);
    abort();
}
