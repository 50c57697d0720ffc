/* version_cache.h: the parsed current metadata of the tables used most recently.
 *
 * A version is found only under the location and the ETag of its file, so the cache needs no
 * invalidation, not even between servers.
 *
 * Memory    Versions are shared by counting references. Past its limit the cache lets go of those
 *           used longest ago, but never of the last one.
 * Threads   Any.
 */
#pragma once
#include "base/map.h"
#include "base/sync.h"
#include "format/iceberg/metadata.h"

typedef struct cached_version {
    arena mem; // Holds the metadata.
    const table_metadata *table;

    // The cache's own.
    const char *table_id;
    const char *location;
    const char *etag;
    size_t size_bytes;
    _Atomic int references;
    struct cached_version *newer;
    struct cached_version *older;
} cached_version;

// A zeroed cache with a limit is ready.
typedef struct {
    size_t limit_bytes;
    size_t used_bytes;
    mutex lock;
    map by_table_id;
    cached_version *newest;
    cached_version *oldest;
} version_cache;

// An empty version, to be filled in. It lasts at least until `user` is released.
cached_version *cached_version_new(arena *user);

// Replaces the table's version. The new one must not change afterwards.
void version_cache_put(version_cache *cache, const char *table_id, const char *location,
                       const char *etag, cached_version *version);

// Null, or metadata that lasts until `user` is released.
const table_metadata *version_cache_get(version_cache *cache, const char *table_id,
                                        const char *location, const char *etag, arena *user);

void version_cache_forget(version_cache *cache, const char *table_id);
void version_cache_release(version_cache *cache);
