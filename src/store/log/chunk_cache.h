/* chunk_cache.h: the bytes of the chunks that this node has lately written or read.
 *
 * Promise   Readers that want the same chunk at once share one request to the store.
 * Memory    Chunks that nobody has asked for are dropped, oldest first, to stay within the limit.
 * Threads   Any.
 */
#pragma once
#include "store/log/chunk.h"
#include "store/object/backing.h"

enum { CHUNK_FETCHES = 16 }; // At once, on a node.

typedef struct chunk_cache chunk_cache;
typedef struct cached_chunk cached_chunk;

chunk_cache *chunk_cache_open(backing_store *backing, size_t limit_bytes);
void chunk_cache_close(chunk_cache **cache);

void chunk_cache_offer(chunk_cache *cache, const log_chunk *chunk, slice bytes); // Copies them.

// Returns at once, so that several can be on their way. Release each.
cached_chunk *chunk_cache_ask(chunk_cache *cache, const log_chunk *chunk);
// The bytes last until the release.
MUST_USE status cached_chunk_await(cached_chunk *cached, slice *out, error *err);
void cached_chunk_distrust(cached_chunk *cached); // The next reader fetches it anew.
void cached_chunk_release(cached_chunk *cached);
