/* digest.h: hashes and checksums. */
#pragma once
#include "base/slice.h"

enum {
    MD5_BYTES = 16,
    SHA1_BYTES = 20,
    SHA256_BYTES = 32,
    SHA512_BYTES = 64,
    DIGEST_MAX_BYTES = 64
};

typedef enum {
    DIGEST_MD5,
    DIGEST_SHA1,
    DIGEST_SHA256,
    DIGEST_SHA512,
    DIGEST_CRC32,
    DIGEST_CRC32C,
    DIGEST_CRC64NVME,
} digest_kind;

// Checksums are big-endian here, as AWS sends them.
typedef struct {
    uint8_t bytes[DIGEST_MAX_BYTES];
    size_t len;
} digest;

// A digest in progress. It holds no other memory, so it may be copied or abandoned.
typedef struct {
    digest_kind kind;
    uint64_t state[28];
} hasher;

hasher hasher_start(digest_kind kind);
void hasher_add(hasher *h, slice bytes);
digest hasher_finish(hasher *h);

digest digest_of(digest_kind kind, slice bytes);
digest hmac_sha256(slice key, slice message);

static inline slice digest_view(const digest *d) {
    return (slice){d->bytes, d->len};
}

// Start with 0, or continue from an earlier result.
uint32_t crc32_add(uint32_t crc, slice bytes);
uint32_t crc32c_add(uint32_t crc, slice bytes);

uint64_t hash_bytes(slice bytes);     // Fast, for hash tables. Never store it.
bool secrets_equal(slice a, slice b); // In a time that does not depend on the contents.
