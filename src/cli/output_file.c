#include "cli/output_file.h"

#include "base/memory.h"
#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define WRITE_BACK_BYTES MIB

struct output_file {
    arena mem;
    const filesystem *fs;
    const char *path;
    const char *temporary_path; // Null if it is written in place, or has been published.
    int fd;
    uint64_t size_bytes;
    uint64_t sent_bytes; // So much is on its way to the disk.
};

static mode_t mode_for_new_files(void) {
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static status open_beside(output_file *f, mode_t mode, error *err) {
    char *target = realpath(f->path, NULL); // So that a symbolic link stays one.
    if (target)
        f->path = arena_copy_text(&f->mem, target);
    free(target);
    char suffix[9];
    random_text(suffix, sizeof suffix - 1, "0123456789abcdef");
    const char *temporary = arena_format(&f->mem, "%s.%s.partial", f->path, suffix);
    f->fd = f->fs->open(f->fs, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC);
    if (f->fd < 0)
        return fail_errno(err, -f->fd, "cannot create %s", f->path);
    f->temporary_path = temporary;
    (void)fchmod(f->fd, mode); // Some file systems have no modes.
    return OK;
}

status output_file_open(const filesystem *fs, const char *path, output_file **out, error *err) {
    SCOPED(output_file_close) output_file *f = NEW(output_file);
    *f = (output_file){.fs = fs, .path = path, .fd = -1};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        f->fd = fs->open(fs, path, O_WRONLY | O_CLOEXEC);
        if (f->fd < 0)
            return fail_errno(err, -f->fd, "cannot write %s", path);
    } else {
        TRY(open_beside(f, exists ? old.st_mode & ACCESSPERMS : mode_for_new_files(), err));
    }
    *out = f;
    f = NULL;
    return OK;
}

static int64_t write_some(const output_file *f, slice bytes) {
    if (f->temporary_path)
        return f->fs->write(f->fs, f->fd, bytes, f->size_bytes);
    ssize_t count = write(f->fd, bytes.ptr, bytes.len); // A pipe takes no offset.
    return count < 0 ? -errno : count;
}

// Lets the disk work beside the processors, so that the final sync finds little left to do.
static void start_write_back(output_file *f) {
    uint64_t whole_bytes = f->size_bytes / WRITE_BACK_BYTES * WRITE_BACK_BYTES;
    if (!f->temporary_path || whole_bytes == f->sent_bytes)
        return;
    // Only a hint: the sync reports any failure.
    (void)sync_file_range(f->fd, (off_t)f->sent_bytes, (off_t)(whole_bytes - f->sent_bytes),
                          SYNC_FILE_RANGE_WRITE);
    f->sent_bytes = whole_bytes;
}

static status write_all(void *context, slice bytes, error *err) {
    output_file *f = context;
    while (bytes.len > 0) {
        int64_t count = write_some(f, bytes);
        if (count == -EINTR)
            continue;
        if (count < 0)
            return fail_errno(err, (int)-count, "cannot write %s", f->path);
        f->size_bytes += (uint64_t)count;
        bytes = slice_drop(bytes, (size_t)count);
    }
    start_write_back(f);
    return OK;
}

byte_sink output_file_sink(output_file *f) {
    return (byte_sink){write_all, f};
}

status output_file_publish(output_file *f, error *err) {
    if (!f->temporary_path)
        return OK;
    int result = f->fs->sync(f->fs, f->fd);
    if (result < 0)
        return fail_errno(err, -result, "cannot sync %s", f->path);
    TRY(fs_rename(f->fs, f->temporary_path, f->path, err));
    f->temporary_path = NULL;
    return fs_sync_parent(f->fs, f->path, err);
}

void output_file_close(output_file **f) {
    output_file *closing = *f;
    if (!closing)
        return;
    if (closing->fd >= 0)
        closing->fs->close(closing->fs, closing->fd);
    if (closing->temporary_path)
        closing->fs->remove(closing->fs, closing->temporary_path);
    arena_release(&closing->mem);
    memory_free(closing);
    *f = NULL;
}

bool paths_are_one_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    if (stat(a, &first) != 0 || stat(b, &second) != 0)
        return text_equal(a, b);
    return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
