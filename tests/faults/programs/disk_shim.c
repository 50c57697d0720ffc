// Loaded into an unchanged server with LD_PRELOAD, this stands between it and the disk. It sees
// SQLite's calls as well as Calve's own. For every change under $DISK_SHIM_ROOT it
//   - counts the call, and fails it or kills the process if $DISK_SHIM_CONTROL says so;
//   - appends the change to $DISK_SHIM_JOURNAL, from which tests/support/disk.py works out what a
//     power cut could leave.
// Syncs are journaled and never made, since the power cuts are simulated.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define ALSO_NAMED(other, name)                                                                    \
    EXPORTED extern __typeof__(other) other __attribute__((alias(#name)))
#define HOLD_LOCK __attribute__((cleanup(unlock), unused)) int held = pthread_mutex_lock(&shim.lock)

enum { MAX_DESCRIPTORS = 1 << 16 };

// These and `controls` are mirrored in disk.py.
typedef enum { OPEN, WRITE, TRUNCATE, SYNC, FAILED_SYNC, RENAME, REMOVE, MAKE_DIRECTORY } event;

// Shared with the test, which may change them at any moment.
typedef struct {
    _Atomic int64_t calls;
    _Atomic int64_t first_failing_call;
    _Atomic int64_t last_failing_call;
    _Atomic int64_t fault; // An errno value, or 0 to be killed.
    _Atomic int64_t free_bytes;
} controls;

static struct {
    pthread_mutex_t lock;
    const char *root;
    controls *control;
    int journal;
    _Atomic bool is_watched[MAX_DESCRIPTORS];
    bool is_writable[MAX_DESCRIPTORS];
} shim = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void unlock(const int *held) {
    (void)held;
    pthread_mutex_unlock(&shim.lock);
}

static int system_open(const char *path, int flags, mode_t mode) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

__attribute__((constructor)) static void start(void) {
    const char *control_path = getenv("DISK_SHIM_CONTROL");
    const char *journal_path = getenv("DISK_SHIM_JOURNAL");
    if (!control_path || !journal_path)
        abort();
    int control = system_open(control_path, O_RDWR | O_CLOEXEC, 0);
    shim.control = mmap(NULL, sizeof(controls), PROT_READ | PROT_WRITE, MAP_SHARED, control, 0);
    shim.journal = system_open(journal_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (shim.control == MAP_FAILED || shim.journal < 0)
        abort();
    shim.root = getenv("DISK_SHIM_ROOT");
    unsetenv("LD_PRELOAD");
}

// SQLite's -shm file is shared memory, which it rebuilds after a crash.
static bool watches_path(const char *path) {
    return shim.root && strncmp(path, shim.root, strlen(shim.root)) == 0 && !strstr(path, "-shm");
}

static bool watches(int fd) {
    return fd >= 0 && fd < MAX_DESCRIPTORS && shim.is_watched[fd];
}

static void record(event kind, int fd, int64_t number, const void *bytes, size_t count) {
    int64_t header[] = {kind, fd, number, (int64_t)count};
    struct iovec parts[] = {{header, sizeof header}, {(void *)bytes, count}};
    if (writev(shim.journal, parts, 2) != (ssize_t)(sizeof header + count))
        abort();
}

// Counts a call, and sets errno if it is to fail.
static bool call_fails(void) {
    int64_t call = ++shim.control->calls;
    if (call < shim.control->first_failing_call || call > shim.control->last_failing_call)
        return false;
    if (shim.control->fault == 0)
        raise(SIGKILL);
    errno = (int)shim.control->fault;
    return true;
}

static int64_t size_of_descriptor(int fd) {
    struct stat info;
    return fstat(fd, &info) == 0 ? info.st_size : 0;
}

static int64_t size_of_path(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : 0;
}

EXPORTED int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (!watches_path(path))
        return system_open(path, flags, mode);

    HOLD_LOCK;
    if ((flags & O_CREAT) && call_fails())
        return -1;
    int fd = system_open(path, flags, mode);
    if (fd >= MAX_DESCRIPTORS)
        abort();
    if (fd >= 0) {
        shim.is_watched[fd] = true;
        shim.is_writable[fd] = (flags & O_ACCMODE) != O_RDONLY;
        record(OPEN, fd, flags, path, strlen(path));
    }
    return fd;
}

EXPORTED int close(int fd) {
    if (watches(fd)) {
        HOLD_LOCK;
        struct stat info;
        if (shim.is_writable[fd] && fstat(fd, &info) == 0 && info.st_nlink == 0)
            shim.control->free_bytes += info.st_size;
        shim.is_watched[fd] = false;
    }
    return (int)syscall(SYS_close, fd);
}

static ssize_t write_through(int fd, const void *bytes, size_t count, off_t offset) {
    int64_t size_before = size_of_descriptor(fd);
    if (offset + (int64_t)count > size_before &&
        offset + (int64_t)count - size_before > shim.control->free_bytes) {
        errno = ENOSPC;
        return -1;
    }
    ssize_t written = syscall(SYS_pwrite64, fd, bytes, count, offset);
    if (written > 0) {
        shim.control->free_bytes -= size_of_descriptor(fd) - size_before;
        record(WRITE, fd, offset, bytes, (size_t)written);
    }
    return written;
}

// A write that fails has still stored its first half.
EXPORTED ssize_t pwrite(int fd, const void *bytes, size_t count, off_t offset) {
    if (!watches(fd))
        return syscall(SYS_pwrite64, fd, bytes, count, offset);
    HOLD_LOCK;
    if (!call_fails())
        return write_through(fd, bytes, count, offset);
    int fault = errno;
    write_through(fd, bytes, count / 2, offset);
    errno = fault;
    return -1;
}

EXPORTED int ftruncate(int fd, off_t size_bytes) {
    if (!watches(fd))
        return (int)syscall(SYS_ftruncate, fd, size_bytes);
    HOLD_LOCK;
    int64_t size_before = size_of_descriptor(fd);
    if (call_fails() || syscall(SYS_ftruncate, fd, size_bytes) < 0)
        return -1;
    shim.control->free_bytes += size_before - size_bytes;
    record(TRUNCATE, fd, size_bytes, NULL, 0);
    return 0;
}

EXPORTED int fsync(int fd) {
    if (!watches(fd))
        return (int)syscall(SYS_fsync, fd);
    HOLD_LOCK;
    bool fails = call_fails();
    record(fails ? FAILED_SYNC : SYNC, fd, 0, NULL, 0);
    return fails ? -1 : 0;
}

EXPORTED int rename(const char *from, const char *to) {
    if (!watches_path(from))
        return renameat(AT_FDCWD, from, AT_FDCWD, to);
    HOLD_LOCK;
    int64_t replaced_bytes = size_of_path(to);
    if (call_fails() || renameat(AT_FDCWD, from, AT_FDCWD, to) < 0)
        return -1;
    shim.control->free_bytes += replaced_bytes;
    char *both;
    int length = asprintf(&both, "%s%s", from, to);
    if (length < 0)
        abort();
    record(RENAME, -1, (int64_t)strlen(from), both, (size_t)length);
    free(both);
    return 0;
}

static int remove_either(const char *path) {
    int result = unlinkat(AT_FDCWD, path, 0);
    return result < 0 && errno == EISDIR ? unlinkat(AT_FDCWD, path, AT_REMOVEDIR) : result;
}

EXPORTED int remove(const char *path) {
    if (!watches_path(path))
        return remove_either(path);
    HOLD_LOCK;
    int64_t freed_bytes = size_of_path(path);
    if (call_fails() || remove_either(path) < 0)
        return -1;
    shim.control->free_bytes += freed_bytes;
    record(REMOVE, -1, 0, path, strlen(path));
    return 0;
}

EXPORTED int mkdir(const char *path, mode_t mode) {
    if (!watches_path(path))
        return mkdirat(AT_FDCWD, path, mode);
    HOLD_LOCK;
    if (call_fails() || mkdirat(AT_FDCWD, path, mode) < 0)
        return -1;
    record(MAKE_DIRECTORY, -1, 0, path, strlen(path));
    return 0;
}

EXPORTED int statvfs(const char *path, struct statvfs *out) {
    int (*system_statvfs)(const char *, struct statvfs *) = dlsym(RTLD_NEXT, "statvfs");
    int result = system_statvfs(path, out);
    if (result == 0 && watches_path(path)) {
        int64_t free_bytes = shim.control->free_bytes;
        out->f_bavail = free_bytes > 0 ? (uint64_t)free_bytes / out->f_frsize : 0;
    }
    return result;
}

ALSO_NAMED(open64, open);
ALSO_NAMED(pwrite64, pwrite);
ALSO_NAMED(ftruncate64, ftruncate);
ALSO_NAMED(fdatasync, fsync);
ALSO_NAMED(unlink, remove);
