// The real disk behind the filesystem seam.
#include "base/filesystem.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))

static int64_t or_errno(int64_t result) {
    return result < 0 ? -errno : result;
}

static int system_open(UNUSED const filesystem *fs, const char *path, int flags) {
    return (int)or_errno(open(path, flags | O_CLOEXEC, 0600));
}

static int system_close(UNUSED const filesystem *fs, int fd) {
    return (int)or_errno(close(fd));
}

static int64_t system_read(UNUSED const filesystem *fs, int fd, void *into, size_t count,
                           uint64_t offset) {
    return or_errno(pread(fd, into, count, (off_t)offset));
}

static int64_t system_write(UNUSED const filesystem *fs, int fd, slice bytes, uint64_t offset) {
    return or_errno(pwrite(fd, bytes.ptr, bytes.len, (off_t)offset));
}

static int system_truncate(UNUSED const filesystem *fs, int fd, uint64_t size_bytes) {
    return (int)or_errno(ftruncate(fd, (off_t)size_bytes));
}

static int system_sync(UNUSED const filesystem *fs, int fd) {
    return (int)or_errno(fdatasync(fd));
}

static int system_sync_directory(const filesystem *fs, const char *path) {
    int fd = system_open(fs, path, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return fd;
    int result = (int)or_errno(fsync(fd));
    close(fd);
    return result;
}

static int system_rename(UNUSED const filesystem *fs, const char *from, const char *to) {
    return (int)or_errno(rename(from, to));
}

static int system_remove(UNUSED const filesystem *fs, const char *path) {
    return (int)or_errno(remove(path));
}

static int system_make_directory(UNUSED const filesystem *fs, const char *path) {
    return (int)or_errno(mkdir(path, 0700));
}

static int64_t system_free_bytes(UNUSED const filesystem *fs, const char *path) {
    struct statvfs disk;
    return statvfs(path, &disk) < 0 ? -errno : (int64_t)(disk.f_bavail * disk.f_frsize);
}

const filesystem system_filesystem = {
    .open = system_open,
    .close = system_close,
    .read = system_read,
    .write = system_write,
    .truncate = system_truncate,
    .sync = system_sync,
    .sync_directory = system_sync_directory,
    .rename = system_rename,
    .remove = system_remove,
    .make_directory = system_make_directory,
    .free_bytes = system_free_bytes,
};

void fs_prepare_process(void) {
    umask(0077); // SQLite makes its own files, and they hold secrets.
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}
