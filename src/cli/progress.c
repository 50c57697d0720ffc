#include "cli/progress.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/utf8.h"
#include "cli/report.h"
#include "cli/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WIPE_LINE "\r\x1b[K"

enum { QUIET_MS = 500, FRAME_MS = 100, BAR_WIDTH = 20, LABEL_WIDTH = 30, USUAL_COLUMNS = 80 };

struct progress {
    arena mem;
    slice label;
    progress_unit unit;
    uint64_t total;
    _Atomic uint64_t done;
    int64_t started_ms;
    bool is_drawn;
    ticker *painter;
};

// Past stderr, whose guard would escape the wipe. A frame that is lost does no harm.
static void show(slice text) {
    ssize_t written = write(STDERR_FILENO, text.ptr, text.len);
    (void)written;
}

static size_t column_count(void) {
    struct winsize size = {0};
    (void)ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    return size.ws_col ?: USUAL_COLUMNS;
}

static amount_text format_amount(const progress *bar, double amount) {
    return bar->unit == PROGRESS_BYTES ? format_bytes(amount) : format_number(amount, 0);
}

static void describe(const progress *bar, int64_t elapsed_ms, buffer *line) {
    double done = (double)bar->done;
    double share = bar->total ? MIN(done / (double)bar->total, 1) : 0;
    buffer_append(line, bar->label);
    if (bar->total) {
        buffer_append_text(line, " [");
        for (int i = 0; i < BAR_WIDTH; i++)
            buffer_append_byte(line, i < (int)(share * BAR_WIDTH) ? '#' : '.');
        buffer_format(line, "] %3d%%", (int)(share * 100));
    }
    if (bar->unit != PROGRESS_WAIT)
        buffer_format(line, "  %s  %s/s", format_amount(bar, done).text,
                      format_amount(bar, done * SECOND_MS / (double)elapsed_ms).text);
    if (share > 0)
        buffer_format(line, "  %s left",
                      format_duration((int64_t)((double)elapsed_ms * (1 - share) / share)).text);
    else
        buffer_format(line, "  %s", format_duration(elapsed_ms).text);
}

static int64_t paint(void *argument) {
    progress *bar = argument;
    int64_t elapsed_ms = monotonic_ms() - bar->started_ms;
    if (elapsed_ms < QUIET_MS)
        return QUIET_MS - elapsed_ms;
    SCOPED(buffer_release) buffer line = {0};
    describe(bar, elapsed_ms, &line);
    slice fitted = utf8_take(buffer_view(&line), column_count() - 1);
    SCOPED(buffer_release) buffer frame = {0};
    buffer_format(&frame, WIPE_LINE "%.*s", SLICE_ARG(fitted));
    show(buffer_view(&frame));
    bar->is_drawn = true;
    return FRAME_MS;
}

static bool may_draw(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    bool is_in_background = foreground > 0 && foreground != getpgrp();
    return isatty(STDERR_FILENO) && !is_in_background && !text_equal(getenv("TERM"), "dumb");
}

progress *progress_start(const char *label, progress_unit unit, uint64_t total) {
    if (!may_draw())
        return NULL;
    progress *bar = NEW(progress);
    bar->label = utf8_take(slice_text(one_line(&bar->mem, label)), LABEL_WIDTH);
    bar->unit = unit;
    bar->total = total;
    bar->started_ms = monotonic_ms();
    bar->painter = ticker_open("progress", paint, bar);
    return bar;
}

void progress_add(progress *bar, uint64_t amount) {
    if (bar)
        bar->done += amount;
}

void progress_end(progress **bar) {
    if (!*bar)
        return;
    ticker_close(&(*bar)->painter);
    if ((*bar)->is_drawn)
        show(SLICE(WIPE_LINE));
    arena_release(&(*bar)->mem);
    memory_free(*bar);
    *bar = NULL;
}
