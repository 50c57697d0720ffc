/* filesystem.h: the one seam between Calve and the disk, where tests inject faults.
 *
 * Promise   Nothing is durable until it is synced: a file's bytes by file_sync, and its name, after
 *           a create, rename or removal, by fs_sync_directory on the directory that holds it.
 * Failure   Errors name the path. A missing path is ST_NOT_FOUND, a taken one ST_EXISTS, a full
 *           disk ST_NO_SPACE. After a failed sync, trust nothing unsynced in that file.
 * Threads   Any. Reads and writes carry their offset, so threads may share a file.
 * Memory    Files are made with mode 0600 and directories with 0700.
 */
#pragma once
#include "base/vec.h"

// Clients' records and uploads leave so much free, for delivery and for the metadata, without which
// a filling disk cannot empty.
#define DISK_RESERVE_BYTES (UINT64_C(128) << 20)

typedef enum {
    FILE_READ,    // Must exist.
    FILE_UPDATE,  // Must exist; read and write.
    FILE_CREATE,  // Must not exist; read and write.
    FILE_REPLACE, // Made if missing, emptied if not; read and write.
} file_mode;

typedef struct {
    bool is_directory;
    uint64_t size_bytes;
    int64_t modified_ms;
} file_info;

// The system calls underneath. Each returns a count or a descriptor, or else minus the errno value.
typedef struct filesystem filesystem;
struct filesystem {
    int (*open)(const filesystem *fs, const char *path, int flags);
    int (*close)(const filesystem *fs, int fd);
    int64_t (*read)(const filesystem *fs, int fd, void *into, size_t count, uint64_t offset);
    int64_t (*write)(const filesystem *fs, int fd, slice bytes, uint64_t offset);
    int (*truncate)(const filesystem *fs, int fd, uint64_t size_bytes);
    int (*sync)(const filesystem *fs, int fd);
    int (*sync_directory)(const filesystem *fs, const char *path);
    int (*rename)(const filesystem *fs, const char *from, const char *to);
    int (*remove)(const filesystem *fs, const char *path); // A file or an empty directory.
    int (*make_directory)(const filesystem *fs, const char *path);
    int64_t (*free_bytes)(const filesystem *fs, const char *path);
};

extern const filesystem system_filesystem;

// Keeps private the files that libraries make, and allows as many open files as the system will.
void fs_prepare_process(void);

typedef struct file file;

MUST_USE status file_open(const filesystem *fs, const char *path, file_mode mode, file **out,
                          error *err);
// Appends exactly `count` bytes to `out`. A file that ends before them is ST_CORRUPT.
MUST_USE status file_read(file *f, uint64_t offset, size_t count, buffer *out, error *err);
MUST_USE status file_write(file *f, uint64_t offset, slice bytes, error *err); // All of them.
MUST_USE status file_truncate(file *f, uint64_t size_bytes, error *err);
MUST_USE status file_sync(file *f, error *err);
MUST_USE status file_size(file *f, uint64_t *size_bytes, error *err);
// Held until the file is closed. ST_IN_USE if another process holds it.
MUST_USE status file_lock(file *f, error *err);
const char *file_path(const file *f);
void file_close(file **f); // Clears *f and accepts a null one.

MUST_USE status fs_rename(const filesystem *fs, const char *from, const char *to, error *err);
MUST_USE status fs_remove(const filesystem *fs, const char *path, error *err); // Missing is fine.
MUST_USE status fs_remove_tree(const filesystem *fs, const char *path, error *err);
MUST_USE status fs_sync_directory(const filesystem *fs, const char *path, error *err);
MUST_USE status fs_sync_parent(const filesystem *fs, const char *path, error *err);
// Makes the directory and its missing parents, durably.
MUST_USE status fs_make_directories(const filesystem *fs, const char *path, error *err);
MUST_USE status fs_inspect(const filesystem *fs, const char *path, file_info *out, error *err);
MUST_USE status fs_free_bytes(const filesystem *fs, const char *path, uint64_t *out, error *err);
// ST_NO_SPACE, in words for a client, if less than `reserve_bytes` is free.
MUST_USE status fs_check_room(const filesystem *fs, const char *path, uint64_t reserve_bytes,
                              error *err);
// The names in a directory, sorted by bytes, in `mem`.
MUST_USE status fs_list(const filesystem *fs, const char *path, arena *mem, text_vec *names,
                        error *err);
// Appends the whole file to `out`. ST_LIMIT if it is longer than `max_bytes`.
MUST_USE status fs_read_file(const filesystem *fs, const char *path, size_t max_bytes, buffer *out,
                             error *err);
// Atomic and durable: after a crash the path holds the old contents or the new.
MUST_USE status fs_write_file(const filesystem *fs, const char *path, slice contents, error *err);
