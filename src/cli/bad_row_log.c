#include "cli/bad_row_log.h"

#include "base/memory.h"
#include "cli/bad_rows.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define HELD_BYTES MIB

struct bad_row_log {
    const runtime *rt;
    const char *path;
    int fd;
    off_t kept_bytes; // Negative for a pipe, which cannot take anything back.
    bool has_unkept;

    // Rows that are not yet certain.
    bad_rows rows;
    file_appender overflow;
    status trouble;
    error trouble_text;
};

status bad_row_log_open(const runtime *rt, const char *path, bad_row_log **out, error *err) {
    int fd = path ? rt->fs->open(rt->fs, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC) : -1;
    if (path && fd < 0)
        return fail_errno(err, -fd, "cannot open %s", path);
    *out = NEW(bad_row_log);
    **out = (bad_row_log){rt, path, fd, .rows.are_kept = path != NULL};
    bad_row_log_keep(*out);
    return OK;
}

void bad_row_log_keep(bad_row_log *log) {
    log->kept_bytes = log->path ? lseek(log->fd, 0, SEEK_END) : -1;
    log->has_unkept = false;
}

static status set_aside(bad_row_log *log, error *err) {
    if (!log->overflow.to)
        TRY(runtime_scratch_file(log->rt, &log->overflow.to, err));
    byte_sink sink = sink_to_file(&log->overflow);
    return bad_rows_drain(&log->rows, 0, &sink, err);
}

static void add(void *context, const char *source, const rejection *bad) {
    bad_row_log *log = context;
    if (failed(log->trouble) || bad_rows_are_fatal(&log->rows))
        return;
    log->rows.input_name = source;
    bad_rows_add(&log->rows, bad);
    if (log->path && log->rows.pending.len > HELD_BYTES)
        log->trouble = set_aside(log, &log->trouble_text);
}

// The filesystem's own writes take an offset, which a pipe does not have.
static status append(void *context, slice bytes, error *err) {
    bad_row_log *log = context;
    log->has_unkept = true;
    while (bytes.len > 0) {
        ssize_t count = TEMP_FAILURE_RETRY(write(log->fd, bytes.ptr, bytes.len));
        if (count < 0)
            return fail_errno(err, errno, "cannot write %s", log->path);
        bytes = slice_drop(bytes, (size_t)count);
    }
    return OK;
}

static status confirm(void *context, error *err) {
    bad_row_log *log = context;
    if (failed(log->trouble)) {
        *err = log->trouble_text;
        return log->trouble;
    }
    SCOPED(buffer_release) buffer piece = {0};
    for (uint64_t offset = 0; offset < log->overflow.offset; offset += piece.len) {
        piece.len = 0;
        TRY(file_read(log->overflow.to, offset, MIN(HELD_BYTES, log->overflow.offset - offset),
                      &piece, err));
        TRY(append(log, buffer_view(&piece), err));
    }
    TRY(bad_rows_drain(&log->rows, 0, &(byte_sink){append, log}, err));
    int synced = log->has_unkept ? log->rt->fs->sync(log->rt->fs, log->fd) : 0;
    if (synced < 0 && synced != -EINVAL) // A pipe or a terminal cannot be synced.
        return fail_errno(err, -synced, "cannot sync %s", log->path);
    return OK;
}

static status forget(void *context, error *err) {
    bad_row_log *log = context;
    log->rows.pending.len = 0;
    log->rows.count = 0;
    log->overflow.offset = 0;
    if (!log->has_unkept || log->kept_bytes < 0)
        return OK;
    int result = log->rt->fs->truncate(log->rt->fs, log->fd, (uint64_t)log->kept_bytes);
    if (result < 0 && result != -EINVAL)
        return fail_errno(err, -result, "cannot shorten %s", log->path);
    return OK;
}

bad_row_handler bad_row_log_handler(bad_row_log *log) {
    return (bad_row_handler){add, confirm, forget, log, .are_fatal = !log->path};
}

void bad_row_log_close(bad_row_log **log) {
    bad_row_log *closing = *log;
    if (!closing)
        return;
    if (closing->path)
        closing->rt->fs->close(closing->rt->fs, closing->fd);
    file_close(&closing->overflow.to);
    bad_rows_release(&closing->rows);
    memory_free(closing);
    *log = NULL;
}
