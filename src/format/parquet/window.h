/* window.h: a stretch of a source held in memory, to turn many small reads into few large ones. */
#pragma once
#include "base/stream_io.h"

// Start with {.source}, and perhaps `.shared`. Release `bytes` when done.
typedef struct file_window file_window;
struct file_window {
    const byte_source *source;
    const file_window *shared; // Looked in first. It must not move meanwhile.
    uint64_t offset;
    buffer bytes;
};

// Lends `count` padded bytes until the next call. If it has to read, it reads on to `ahead_end`.
// A range that is not inside the source is ST_CORRUPT.
MUST_USE status window_view(file_window *w, uint64_t offset, size_t count, uint64_t ahead_end,
                            slice *out, error *err);
