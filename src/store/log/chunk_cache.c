#include "store/log/chunk_cache.h"

#include "base/map.h"
#include "base/pool.h"
#include "base/sync.h"

#include <sys/queue.h>

struct cached_chunk {
    chunk_cache *cache;
    log_chunk chunk;
    task fetch;
    buffer bytes;
    status result;
    error *failure; // Null unless the fetch failed.

    // Under the cache's lock.
    size_t users;
    bool is_ready;
    bool is_listed;
    TAILQ_ENTRY(cached_chunk) idle; // While it has no users.
};

struct chunk_cache {
    backing_store *backing;
    pool *fetchers;
    size_t limit_bytes;

    mutex lock;
    condition fetched;
    map by_salt;
    TAILQ_HEAD(, cached_chunk) idle; // Oldest first.
    size_t used_bytes;
};

static slice key_of(const log_chunk *chunk) {
    return slice_of(&chunk->salt, sizeof chunk->salt);
}

static size_t cost_of(const log_chunk *chunk) {
    return chunk->size_bytes + 2 * sizeof(cached_chunk);
}

static void unlist(cached_chunk *cached) {
    if (cached->is_listed)
        map_remove(&cached->cache->by_salt, key_of(&cached->chunk));
    cached->is_listed = false;
}

static void destroy(cached_chunk *cached) {
    unlist(cached);
    cached->cache->used_bytes -= cost_of(&cached->chunk);
    buffer_release(&cached->bytes);
    memory_free(cached->failure);
    memory_free(cached);
}

static void shrink(chunk_cache *cache, size_t limit_bytes) {
    cached_chunk *oldest = TAILQ_FIRST(&cache->idle);
    while (oldest && cache->used_bytes > limit_bytes) {
        cached_chunk *next = TAILQ_NEXT(oldest, idle);
        TAILQ_REMOVE(&cache->idle, oldest, idle);
        destroy(oldest);
        oldest = next;
    }
}

// Its one user is whoever fills it.
static cached_chunk *add(chunk_cache *cache, const log_chunk *chunk) {
    cached_chunk *cached = NEW(cached_chunk);
    *cached = (cached_chunk){.cache = cache, .chunk = *chunk, .users = 1, .is_listed = true};
    map_put(&cache->by_salt, key_of(chunk), cached);
    cache->used_bytes += cost_of(chunk);
    shrink(cache, cache->limit_bytes);
    return cached;
}

static void leave(cached_chunk *cached) {
    chunk_cache *cache = cached->cache;
    if (--cached->users > 0)
        return;
    if (!cached->is_listed) {
        destroy(cached);
        return;
    }
    TAILQ_INSERT_TAIL(&cache->idle, cached, idle);
    shrink(cache, cache->limit_bytes);
}

static void finish_filling(cached_chunk *cached) {
    chunk_cache *cache = cached->cache;
    LOCK_SCOPE(&cache->lock);
    cached->is_ready = true;
    if (cached->failure)
        unlist(cached);
    condition_broadcast(&cache->fetched);
    leave(cached);
}

static void fetch(void *argument) {
    cached_chunk *cached = argument;
    const log_chunk *chunk = &cached->chunk;
    error err;
    cached->result = backing_read(cached->cache->backing, chunk->object.text, chunk->offset,
                                  chunk->size_bytes, &cached->bytes, &err);
    if (failed(cached->result)) {
        cached->failure = NEW(error);
        *cached->failure = err;
    }
    finish_filling(cached);
}

void chunk_cache_offer(chunk_cache *cache, const log_chunk *chunk, slice bytes) {
    mutex_lock(&cache->lock);
    cached_chunk *cached = map_get(&cache->by_salt, key_of(chunk)) ? NULL : add(cache, chunk);
    mutex_unlock(&cache->lock);
    if (!cached)
        return;
    buffer_append(&cached->bytes, bytes);
    finish_filling(cached);
}

cached_chunk *chunk_cache_ask(chunk_cache *cache, const log_chunk *chunk) {
    LOCK_SCOPE(&cache->lock);
    cached_chunk *cached = map_get(&cache->by_salt, key_of(chunk));
    if (!cached) {
        cached = add(cache, chunk);
        cached->fetch = (task){.run = fetch, .argument = cached};
        pool_submit(cache->fetchers, &cached->fetch);
    }
    if (cached->users++ == 0)
        TAILQ_REMOVE(&cache->idle, cached, idle);
    return cached;
}

status cached_chunk_await(cached_chunk *cached, slice *out, error *err) {
    chunk_cache *cache = cached->cache;
    LOCK_SCOPE(&cache->lock);
    while (!cached->is_ready)
        condition_wait(&cache->fetched, &cache->lock);
    if (cached->failure)
        *err = *cached->failure;
    *out = buffer_view(&cached->bytes);
    return cached->result;
}

void cached_chunk_distrust(cached_chunk *cached) {
    LOCK_SCOPE(&cached->cache->lock);
    unlist(cached);
}

void cached_chunk_release(cached_chunk *cached) {
    LOCK_SCOPE(&cached->cache->lock);
    leave(cached);
}

chunk_cache *chunk_cache_open(backing_store *backing, size_t limit_bytes) {
    chunk_cache *cache = NEW(chunk_cache);
    cache->backing = backing;
    cache->limit_bytes = limit_bytes;
    cache->fetchers = pool_open("log-fetch", CHUNK_FETCHES);
    TAILQ_INIT(&cache->idle);
    return cache;
}

void chunk_cache_close(chunk_cache **cache) {
    chunk_cache *closing = *cache;
    if (!closing)
        return;
    pool_close(&closing->fetchers);
    shrink(closing, 0);
    map_release(&closing->by_salt);
    memory_free(closing);
    *cache = NULL;
}
