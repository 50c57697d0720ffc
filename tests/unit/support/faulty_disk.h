/* faulty_disk.h: a filesystem that fails on demand and loses power.
 *
 * Threads   One at a time.
 */
#pragma once
#include "base/filesystem.h"
#include "base/sync.h"

enum { DISK_MAX_DESCRIPTORS = 256 };

typedef struct {
    const char *path;
    uint64_t offset;
    size_t count; // 0: it is the file's name that has not been synced.
} unsynced_change;

// Passes calls on to the system, and remembers what a power cut could take back.
typedef struct {
    filesystem base;
    arena mem;
    const char *paths[DISK_MAX_DESCRIPTORS];
    VEC(unsynced_change) unsynced;
    int calls;
    int failing_call; // From 1; 0 for none.
    int fault;        // Its errno.
    bool stays_down;  // Every later call fails too.
    bool skips_syncs;
    int syncs;
    size_t bytes_read;
    int64_t free_bytes;
    mutex sync_gate; // A test holds it to keep a sync waiting.
} faulty_disk;

void faulty_disk_init(faulty_disk *d);

// Keeps, drops or tears each change that was not synced, and ends the faults.
void faulty_disk_cut_power(faulty_disk *d, unsigned seed);

// Behind any filesystem's back. It does nothing if there is no such file.
void overwrite_bytes(const char *path, uint64_t offset, size_t count, uint8_t value);
