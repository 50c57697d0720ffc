/* local_private.h: what the files of the local backend share.
 *
 * Each version of an object has a random id. It is written to .staging/ID and synced there; its
 * row in the index, which names its id and its path, is committed; and only then is it renamed to
 * its path. So the index alone decides what exists, and a version's bytes are in .staging/ID if
 * that exists and at its path if not. The rename needs no sync: if a crash undoes it, recovery does
 * it again. A staged file that no row names is removed.
 *
 * Deleting moves the row to `object_leftovers`, removes the file, and then drops that row.
 */
#pragma once
#include "base/map.h"
#include "store/object/index.h"
#include "store/object/local.h"

#define STAGING_NAME ".staging"

enum { BUCKET_LOCK_COUNT = 64 };

typedef struct {
    indexed_store index;
    arena mem;
    const char *directory; // Entries' paths are relative to it.
    const char *staging;
    // Held from reading a row until the files agree with its change. Readers take none.
    mutex bucket_locks[BUCKET_LOCK_COUNT];

    mutex directories_lock;
    map durable_directories; // A set of some whose names this process has seen synced.
} local_store;

// local_paths.c

mutex *local_bucket_lock(local_store *store, const char *bucket);
const char *local_staged_path(const local_store *store, const char *id, arena *mem);
const char *local_full_path(const local_store *store, const char *path, arena *mem);

// These need the bucket's lock.

// A free path for a new key, whose directory exists: BUCKET/KEY where that is safe.
MUST_USE status local_choose_path(local_store *store, object_name name, const char *id, arena *mem,
                                  const char **path, error *err);
// Renames a committed version into place. If that fails it stays staged, and readable.
void local_place(local_store *store, const char *id, const char *path);
// Removes the empty directories above a removed file, and syncs the first one that stays.
MUST_USE status local_prune(local_store *store, const char *path, error *err);

// local_write.c

MUST_USE status local_create(object_store *base, object_name name, const object_options *options,
                             object_writer **out, error *err);
MUST_USE status local_commit(object_writer *base, const object_seal *seal, error *err);
void local_close_writer(object_writer *base);
