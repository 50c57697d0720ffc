#include "support/faulty_disk.h"

#include "base/memory.h"
#include "support/check.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static faulty_disk *disk_of(const filesystem *fs) {
    return (faulty_disk *)fs;
}

static int next_fault(faulty_disk *d) {
    d->calls++;
    bool is_down = d->stays_down && d->calls > d->failing_call;
    return d->failing_call && (d->calls == d->failing_call || is_down) ? -d->fault : 0;
}

static void forget_unsynced(faulty_disk *d, const char *path) {
    size_t kept = 0;
    VEC_EACH (change, &d->unsynced) {
        bool is_synced = path ? change->count && text_equal(change->path, path) : !change->count;
        if (!is_synced)
            d->unsynced.items[kept++] = *change;
    }
    d->unsynced.len = kept;
}

static int disk_open(const filesystem *fs, const char *path, int flags) {
    faulty_disk *d = disk_of(fs);
    int fault = next_fault(d);
    int fd = fault ? fault : system_filesystem.open(fs, path, flags);
    if (fd >= 0)
        d->paths[fd] = arena_copy_text(&d->mem, path);
    return fd;
}

static int64_t disk_read(const filesystem *fs, int fd, void *into, size_t count, uint64_t offset) {
    disk_of(fs)->bytes_read += count;
    return system_filesystem.read(fs, fd, into, count, offset);
}

// A write that fails gets half way.
static int64_t disk_write(const filesystem *fs, int fd, slice bytes, uint64_t offset) {
    faulty_disk *d = disk_of(fs);
    int fault = next_fault(d);
    if (fault && d->calls > d->failing_call)
        return fault;
    VEC_PUSH_IN(&d->mem, &d->unsynced, (unsynced_change){d->paths[fd], offset, bytes.len});
    slice written = fault ? slice_take(bytes, bytes.len / 2) : bytes;
    int64_t result = system_filesystem.write(fs, fd, written, offset);
    return fault ? fault : result;
}

static int disk_truncate(const filesystem *fs, int fd, uint64_t size_bytes) {
    int fault = next_fault(disk_of(fs));
    return fault ? fault : system_filesystem.truncate(fs, fd, size_bytes);
}

static int disk_sync(const filesystem *fs, int fd) {
    faulty_disk *d = disk_of(fs);
    LOCK_SCOPE(&d->sync_gate);
    int fault = next_fault(d);
    d->syncs++;
    if (!fault && !d->skips_syncs)
        forget_unsynced(d, d->paths[fd]);
    return fault;
}

static int disk_sync_directory(const filesystem *fs, const char *path) {
    (void)path;
    int fault = next_fault(disk_of(fs));
    if (!fault)
        forget_unsynced(disk_of(fs), NULL);
    return fault;
}

static int disk_rename(const filesystem *fs, const char *from, const char *to) {
    faulty_disk *d = disk_of(fs);
    int fault = next_fault(d);
    if (fault)
        return fault;
    if (access(to, F_OK) != 0)
        VEC_PUSH_IN(&d->mem, &d->unsynced, (unsynced_change){arena_copy_text(&d->mem, to)});
    return system_filesystem.rename(fs, from, to);
}

static int64_t disk_free_bytes(const filesystem *fs, const char *path) {
    (void)path;
    return disk_of(fs)->free_bytes;
}

void overwrite_bytes(const char *path, uint64_t offset, size_t count, uint8_t value) {
    int fd = open(path, O_WRONLY);
    for (size_t i = 0; fd >= 0 && i < count; i++)
        assert_int_equal(pwrite(fd, &value, 1, (off_t)(offset + i)), 1);
    if (fd >= 0)
        close(fd);
}

void faulty_disk_cut_power(faulty_disk *d, unsigned seed) {
    VEC_EACH (change, &d->unsynced) {
        int fate = rand_r(&seed) % 3;
        if (fate == 0)
            continue;
        if (change->count == 0) {
            unlink(change->path);
            continue;
        }
        size_t kept = fate == 1 ? 0 : (size_t)rand_r(&seed) % change->count;
        overwrite_bytes(change->path, change->offset + kept, change->count - kept, 0);
    }
    d->unsynced.len = 0;
    d->failing_call = 0;
}

void faulty_disk_init(faulty_disk *d) {
    d->base = system_filesystem;
    d->base.open = disk_open;
    d->base.read = disk_read;
    d->base.write = disk_write;
    d->base.truncate = disk_truncate;
    d->base.sync = disk_sync;
    d->base.sync_directory = disk_sync_directory;
    d->base.rename = disk_rename;
    d->base.free_bytes = disk_free_bytes;
    d->free_bytes = GIB;
}
