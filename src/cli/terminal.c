#include "cli/terminal.h"

#include "base/sync.h"
#include "base/utf8.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { DELETE = 0x7f, LAST_CONTROL = 0x9f, LONGEST_CHARACTER = 4 };

static bool is_control(uint32_t code_point) {
    return code_point < ' ' || (code_point >= DELETE && code_point <= LAST_CONTROL);
}

// A byte that is not part of a character is taken as Latin-1, as some terminals would take it.
static void append_escaped(buffer *out, slice text, bool keeps_layout) {
    while (text.len) {
        uint32_t code_point;
        size_t length = utf8_decode(text, &code_point);
        if (length == 0) {
            code_point = text.ptr[0];
            length = 1;
        }
        if (is_control(code_point) && !(keeps_layout && (code_point == '\n' || code_point == '\t')))
            buffer_format(out, "\\u%04x", code_point);
        else
            utf8_append(out, code_point);
        text = slice_drop(text, length);
    }
}

const char *one_line(arena *mem, const char *text) {
    SCOPED(buffer_release) buffer line = {0};
    append_escaped(&line, slice_text(text), false);
    return arena_text(mem, buffer_view(&line));
}

// How many of the last bytes begin a character that the next write may finish.
static size_t unfinished_length(slice text) {
    for (size_t count = 1; count < LONGEST_CHARACTER && count <= text.len; count++) {
        slice last = slice_drop(text, text.len - count);
        uint32_t code_point;
        if (last.ptr[0] < 0x80)
            return 0;
        if (last.ptr[0] >= 0xc0)
            return utf8_decode(last, &code_point) ? 0 : count;
    }
    return 0;
}

typedef struct {
    int fd;
    mutex lock; // Stdio holds one too, but ThreadSanitizer cannot see that.
    uint8_t unfinished[LONGEST_CHARACTER];
    size_t unfinished_length;
} guarded_stream;

static ssize_t write_guarded(void *cookie, const char *bytes, size_t count) {
    guarded_stream *stream = cookie;
    LOCK_SCOPE(&stream->lock);
    SCOPED(buffer_release) buffer text = {0};
    buffer_append(&text, slice_of(stream->unfinished, stream->unfinished_length));
    buffer_append(&text, slice_of(bytes, count));
    stream->unfinished_length = unfinished_length(buffer_view(&text));
    text.len -= stream->unfinished_length;
    if (stream->unfinished_length)
        memcpy(stream->unfinished, text.ptr + text.len, stream->unfinished_length);

    SCOPED(buffer_release) buffer safe = {0};
    append_escaped(&safe, buffer_view(&text), true);
    for (slice rest = buffer_view(&safe); rest.len;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(stream->fd, rest.ptr, rest.len));
        if (written < 0)
            return 0;
        rest = slice_drop(rest, (size_t)written);
    }
    return (ssize_t)count;
}

static FILE *open_guarded(guarded_stream *stream, int buffering) {
    FILE *guarded = fopencookie(stream, "w", (cookie_io_functions_t){.write = write_guarded});
    INVARIANT(guarded && setvbuf(guarded, NULL, buffering, 0) == 0);
    return guarded;
}

void terminal_guard(void) {
    // Like the streams that they stand behind, these belong to the process.
    static guarded_stream output = {STDOUT_FILENO};
    static guarded_stream errors = {STDERR_FILENO};
    stderr = open_guarded(&errors, _IONBF);
    if (isatty(STDOUT_FILENO))
        stdout = open_guarded(&output, _IOLBF);
}
