#include "base/filesystem.h"

#include "base/memory.h"
#include "base/random.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

struct file {
    const filesystem *fs;
    int fd;
    char *path;
};

static status check(int64_t result, const char *verb, const char *path, error *err) {
    return result < 0 ? fail_errno(err, (int)-result, "cannot %s %s", verb, path) : OK;
}

status file_open(const filesystem *fs, const char *path, file_mode mode, file **out, error *err) {
    static const int flags[] = {
        [FILE_READ] = O_RDONLY,
        [FILE_UPDATE] = O_RDWR,
        [FILE_CREATE] = O_RDWR | O_CREAT | O_EXCL,
        [FILE_REPLACE] = O_RDWR | O_CREAT | O_TRUNC,
    };
    int fd = fs->open(fs, path, flags[mode]);
    TRY(check(fd, flags[mode] & O_CREAT ? "create" : "open", path, err));
    *out = NEW(file);
    **out = (file){fs, fd, memory_copy_text(path)};
    return OK;
}

status file_read(file *f, uint64_t offset, size_t count, buffer *out, error *err) {
    uint8_t *into = buffer_reserve(out, count);
    for (size_t done = 0; done < count;) {
        int64_t got = f->fs->read(f->fs, f->fd, into + done, count - done, offset + done);
        if (got == -EINTR)
            continue;
        TRY(check(got, "read", f->path, err));
        if (got == 0)
            return fail(err, ST_CORRUPT, "%s ends at offset %" PRIu64 ", %zu bytes early", f->path,
                        offset + done, count - done);
        done += (size_t)got;
    }
    out->len += count;
    return OK;
}

status file_write(file *f, uint64_t offset, slice bytes, error *err) {
    while (bytes.len) {
        int64_t written = f->fs->write(f->fs, f->fd, bytes, offset);
        if (written == -EINTR)
            continue;
        TRY(check(written, "write", f->path, err));
        bytes = slice_drop(bytes, (size_t)written);
        offset += (uint64_t)written;
    }
    return OK;
}

status file_truncate(file *f, uint64_t size_bytes, error *err) {
    return check(f->fs->truncate(f->fs, f->fd, size_bytes), "truncate", f->path, err);
}

status file_sync(file *f, error *err) {
    return check(f->fs->sync(f->fs, f->fd), "sync", f->path, err);
}

status file_size(file *f, uint64_t *size_bytes, error *err) {
    struct stat info;
    if (fstat(f->fd, &info) < 0)
        return check(-errno, "inspect", f->path, err);
    *size_bytes = (uint64_t)info.st_size;
    return OK;
}

status file_lock(file *f, error *err) {
    if (flock(f->fd, LOCK_EX | LOCK_NB) == 0)
        return OK;
    if (errno == EWOULDBLOCK)
        return fail(err, ST_IN_USE, "another process has locked %s", f->path);
    return check(-errno, "lock", f->path, err);
}

const char *file_path(const file *f) {
    return f->path;
}

void file_close(file **f) {
    if (!*f)
        return;
    (*f)->fs->close((*f)->fs, (*f)->fd);
    memory_free((*f)->path);
    memory_release(f);
}

status fs_rename(const filesystem *fs, const char *from, const char *to, error *err) {
    int result = fs->rename(fs, from, to);
    return result < 0 ? fail_errno(err, -result, "cannot rename %s to %s", from, to) : OK;
}

status fs_remove(const filesystem *fs, const char *path, error *err) {
    int result = fs->remove(fs, path);
    return result == -ENOENT ? OK : check(result, "remove", path, err);
}

// Removal is tried first, so a symbolic link goes without being followed.
status fs_remove_tree(const filesystem *fs, const char *path, error *err) {
    status removed = fs_remove(fs, path, err);
    if (removed.code != ST_IN_USE)
        return removed;
    SCOPED(arena_release) arena mem = {0};
    text_vec names = {0};
    TRY(fs_list(fs, path, &mem, &names, err));
    VEC_EACH (name, &names)
        TRY(fs_remove_tree(fs, arena_format(&mem, "%s/%s", path, *name), err));
    return fs_remove(fs, path, err);
}

status fs_sync_directory(const filesystem *fs, const char *path, error *err) {
    return check(fs->sync_directory(fs, path), "sync", path, err);
}

static const char *parent_of(const char *path, arena *mem) {
    slice parent = slice_text(path);
    while (parent.len > 1 && parent.ptr[parent.len - 1] == '/')
        parent.len--;
    while (parent.len && parent.ptr[parent.len - 1] != '/')
        parent.len--;
    if (parent.len > 1)
        parent.len--;
    return parent.len ? arena_text(mem, parent) : ".";
}

status fs_sync_parent(const filesystem *fs, const char *path, error *err) {
    SCOPED(arena_release) arena mem = {0};
    return fs_sync_directory(fs, parent_of(path, &mem), err);
}

status fs_make_directories(const filesystem *fs, const char *path, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *parent = parent_of(path, &mem);
    int result = fs->make_directory(fs, path);
    if (result == -ENOENT && !text_equal(parent, path)) {
        TRY(fs_make_directories(fs, parent, err));
        result = fs->make_directory(fs, path);
    }
    if (result != -EEXIST)
        TRY(check(result, "make the directory", path, err));
    // One that exists is synced too: whoever made it may not have got that far. A parent that this
    // user cannot open is not one that Calve has written to.
    int synced = fs->sync_directory(fs, parent);
    return synced == -EACCES && result == -EEXIST ? OK : check(synced, "sync", parent, err);
}

status fs_inspect(const filesystem *fs, const char *path, file_info *out, error *err) {
    (void)fs;
    struct stat info;
    if (stat(path, &info) < 0)
        return check(-errno, "find", path, err);
    *out = (file_info){
        .is_directory = S_ISDIR(info.st_mode),
        .size_bytes = (uint64_t)info.st_size,
        .modified_ms = (info.st_mtim.tv_sec * 1000) + (info.st_mtim.tv_nsec / 1000000),
    };
    return OK;
}

status fs_free_bytes(const filesystem *fs, const char *path, uint64_t *out, error *err) {
    int64_t free_bytes = fs->free_bytes(fs, path);
    TRY(check(free_bytes, "measure the disk of", path, err));
    *out = (uint64_t)free_bytes;
    return OK;
}

status fs_check_room(const filesystem *fs, const char *path, uint64_t reserve_bytes, error *err) {
    uint64_t free_bytes = 0;
    TRY(fs_free_bytes(fs, path, &free_bytes, err));
    if (free_bytes < reserve_bytes)
        return fail(err, ST_NO_SPACE,
                    "The server's disk has only %" PRIu64 " MiB free. Puts resume at %" PRIu64
                    " MiB.",
                    free_bytes / MIB, reserve_bytes / MIB);
    return OK;
}

status fs_list(const filesystem *fs, const char *path, arena *mem, text_vec *names, error *err) {
    (void)fs;
    DIR *directory = opendir(path);
    if (!directory)
        return check(-errno, "list", path, err);
    *names = (text_vec){0};
    const struct dirent *entry;
    for (errno = 0; (entry = readdir(directory)); errno = 0) {
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            VEC_PUSH_IN(mem, names, arena_copy_text(mem, entry->d_name));
    }
    int result = -errno;
    closedir(directory);
    VEC_SORT(names, compare_texts);
    return check(result, "list", path, err);
}

status fs_read_file(const filesystem *fs, const char *path, size_t max_bytes, buffer *out,
                    error *err) {
    SCOPED(file_close) file *f = NULL;
    uint64_t size_bytes = 0;
    TRY(file_open(fs, path, FILE_READ, &f, err));
    TRY(file_size(f, &size_bytes, err));
    if (size_bytes > max_bytes)
        return fail(err, ST_LIMIT, "%s is longer than the limit of %zu bytes", path, max_bytes);
    return file_read(f, 0, size_bytes, out, err);
}

static status write_and_rename(const filesystem *fs, const char *draft, const char *path,
                               slice contents, error *err) {
    SCOPED(file_close) file *f = NULL;
    TRY(file_open(fs, draft, FILE_CREATE, &f, err));
    TRY(file_write(f, 0, contents, err));
    TRY(file_sync(f, err));
    return fs_rename(fs, draft, path, err);
}

status fs_write_file(const filesystem *fs, const char *path, slice contents, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *draft = arena_format(&mem, "%s.%016" PRIx64 ".tmp", path, random_u64());
    status written = write_and_rename(fs, draft, path, contents, err);
    if (failed(written)) {
        fs->remove(fs, draft);
        return written;
    }
    return fs_sync_parent(fs, path, err);
}
