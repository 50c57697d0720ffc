#include "base/logger.h"

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/clock.h"

#include <stdio.h>

static const char *const level_names[] = {"debug", "info", "warning", "error", "silent", NULL};

void logger_write(const logger *log, log_level level, const char *format, ...) {
    if (level < log->threshold)
        return;
    SCOPED(buffer_release) buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&message, format, arguments);
    va_end(arguments);

    SCOPED(buffer_release) buffer line = {0};
    time_text now = time_to_text(system_time_ms(), TIME_RFC3339);
    buffer_format(&line, "%s %-7s ", now.text, level_names[level]);
    for (size_t i = 0; i < message.len; i++) {
        uint8_t c = message.ptr[i];
        if (c < ' ' || c == 0x7f)
            buffer_format(&line, "\\x%02x", c);
        else
            buffer_append_byte(&line, c);
    }
    buffer_append_byte(&line, '\n');
    fwrite(line.ptr, 1, line.len, stderr); // One call, so that threads' lines never mix.
}

bool log_level_from_name(const char *name, log_level *out) {
    int index = text_index(level_names, name);
    if (index >= 0)
        *out = (log_level)index;
    return index >= 0;
}
