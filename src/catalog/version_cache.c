#include "catalog/version_cache.h"

#include "base/memory.h"

// About what jansson takes for a value and its place in a container.
enum { JSON_NODE_BYTES = 160 };

static void let_go(void *argument) {
    cached_version *version = argument;
    if (--version->references > 0)
        return;
    arena_release(&version->mem);
    memory_free(version);
}

static void lend(cached_version *version, arena *user) {
    version->references++;
    arena_defer(user, let_go, version);
}

cached_version *cached_version_new(arena *user) {
    cached_version *version = NEW(cached_version);
    lend(version, user);
    return version;
}

static size_t tree_bytes(const json_t *value) {
    size_t total = JSON_NODE_BYTES + json_string_length(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        total += tree_bytes(json_array_get(value, i));
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member)
        total += strlen(key) + tree_bytes(member);
    return total;
}

static void unlink_version(version_cache *cache, cached_version *version) {
    *(version->newer ? &version->newer->older : &cache->newest) = version->older;
    *(version->older ? &version->older->newer : &cache->oldest) = version->newer;
}

static void link_as_newest(version_cache *cache, cached_version *version) {
    version->newer = NULL;
    version->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = version;
    cache->newest = version;
}

static void evict(version_cache *cache, const char *table_id) {
    cached_version *version = map_remove(&cache->by_table_id, slice_text(table_id));
    if (!version)
        return;
    unlink_version(cache, version);
    cache->used_bytes -= version->size_bytes;
    let_go(version);
}

void version_cache_put(version_cache *cache, const char *table_id, const char *location,
                       const char *etag, cached_version *version) {
    version->table_id = arena_copy_text(&version->mem, table_id);
    version->location = arena_copy_text(&version->mem, location);
    version->etag = arena_copy_text(&version->mem, etag);
    version->size_bytes = version->mem.held_bytes + tree_bytes(version->table->head);
    version->references++;

    LOCK_SCOPE(&cache->lock);
    evict(cache, table_id);
    while (cache->oldest && cache->used_bytes + version->size_bytes > cache->limit_bytes)
        evict(cache, cache->oldest->table_id);
    map_put(&cache->by_table_id, slice_text(table_id), version);
    link_as_newest(cache, version);
    cache->used_bytes += version->size_bytes;
}

const table_metadata *version_cache_get(version_cache *cache, const char *table_id,
                                        const char *location, const char *etag, arena *user) {
    LOCK_SCOPE(&cache->lock);
    cached_version *version = map_get(&cache->by_table_id, slice_text(table_id));
    if (!version || !text_equal(version->location, location) || !text_equal(version->etag, etag))
        return NULL;
    unlink_version(cache, version);
    link_as_newest(cache, version);
    lend(version, user);
    return version->table;
}

void version_cache_forget(version_cache *cache, const char *table_id) {
    LOCK_SCOPE(&cache->lock);
    evict(cache, table_id);
}

void version_cache_release(version_cache *cache) {
    while (cache->oldest)
        evict(cache, cache->oldest->table_id);
    map_release(&cache->by_table_id);
}
