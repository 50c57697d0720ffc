// OpenSSL's direct hash functions allocate nothing and need no provider look-up. That matters
// here: most inputs are short, and the look-up would cost more than the hash.
#define OPENSSL_SUPPRESS_DEPRECATED
#include "base/digest.h"

#include "base/bytes.h"
#include "base/cpu.h"

#include <libdeflate.h>
#include <openssl/crypto.h>
#include <openssl/md5.h>
#include <openssl/sha.h>
#include <pthread.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

_Static_assert(sizeof(SHA512_CTX) <= sizeof(((hasher *)0)->state), "a hasher holds any state");

enum { STRIPE_BYTES = 1024 };

// For CRCs that no library here offers: tables that take eight bytes at a step. Written once.
typedef uint64_t crc_table[8][256];
static crc_table crc32c_table;
static crc_table crc64nvme_table;
static uint32_t stripe_table[4][256]; // For each byte of a CRC-32C: see pass_stripe.
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

static void fill_table(crc_table table, uint64_t reflected_polynomial) {
    for (size_t byte = 0; byte < 256; byte++) {
        uint64_t crc = byte;
        for (size_t step = 0; step < 8; step++) {
            for (int bit = 0; bit < 8; bit++)
                crc = (crc >> 1) ^ (crc & 1 ? reflected_polynomial : 0);
            table[step][byte] = crc;
        }
    }
}

// A CRC is linear, so a byte's entry is the sum of those of its bits.
static void fill_stripe_table(void) {
    for (unsigned bit = 0; bit < 32; bit++) {
        uint64_t crc = UINT64_C(1) << bit;
        for (size_t i = 0; i < STRIPE_BYTES; i++)
            crc = (crc >> 8) ^ crc32c_table[0][crc & 0xff];
        for (unsigned byte = 0; byte < 256; byte++)
            stripe_table[bit / 8][byte] ^= (byte >> (bit % 8)) & 1 ? (uint32_t)crc : 0;
    }
}

static void fill_tables(void) {
    fill_table(crc32c_table, 0x82f63b78);
    fill_stripe_table();
    fill_table(crc64nvme_table, UINT64_C(0x9a6c9329ac4bc9b5));
}

static uint64_t crc_by_table(crc_table table, uint64_t crc, slice bytes) {
    pthread_once(&tables_once, fill_tables);
    size_t done = 0;
    for (; bytes.len - done >= 8; done += 8) {
        uint64_t word = crc ^ load_le64(bytes.ptr + done);
        crc = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++)
            crc ^= table[7 - i][(word >> (8 * i)) & 0xff];
    }
    for (; done < bytes.len; done++)
        crc = (crc >> 8) ^ table[0][(crc ^ bytes.ptr[done]) & 0xff];
    return crc;
}

#if defined(__x86_64__)
#define TARGET_CRC TARGET_AVX2
#define CRC32C_WORD _mm_crc32_u64
#define CRC32C_BYTE _mm_crc32_u8
#define HAS_CRC_INSTRUCTIONS (simd_level_in_use() == SIMD_AVX2)
#elif defined(__aarch64__) && !defined(__clang__)
#define TARGET_CRC __attribute__((target("+crc")))
#define CRC32C_WORD __builtin_aarch64_crc32cx
#define CRC32C_BYTE __builtin_aarch64_crc32cb
#define HAS_CRC_INSTRUCTIONS (simd_level_in_use() == SIMD_NEON && getauxval(AT_HWCAP) & HWCAP_CRC32)
#endif

#ifdef TARGET_CRC
// What the CRC would be after STRIPE_BYTES more zeros.
static uint32_t pass_stripe(uint64_t crc) {
    uint32_t passed = 0;
    for (size_t i = 0; i < 4; i++)
        passed ^= stripe_table[i][(crc >> (8 * i)) & 0xff];
    return passed;
}

// The instruction takes three cycles and can start in every one, so three stripes go side by side.
TARGET_CRC static uint32_t crc32c_of_stripes(uint32_t crc, const uint8_t *start) {
    uint64_t first = crc;
    uint64_t second = 0;
    uint64_t third = 0;
    for (const uint8_t *at = start; at < start + STRIPE_BYTES; at += 8) {
        first = CRC32C_WORD(first, load_le64(at));
        second = CRC32C_WORD(second, load_le64(at + STRIPE_BYTES));
        third = CRC32C_WORD(third, load_le64(at + (2 * STRIPE_BYTES)));
    }
    return pass_stripe(pass_stripe(first) ^ second) ^ (uint32_t)third;
}

TARGET_CRC static uint32_t crc32c_by_instruction(uint32_t crc, slice bytes) {
    pthread_once(&tables_once, fill_tables);
    size_t done = 0;
    for (; bytes.len - done >= 3 * STRIPE_BYTES; done += 3 * STRIPE_BYTES)
        crc = crc32c_of_stripes(crc, bytes.ptr + done);
    for (; bytes.len - done >= 8; done += 8)
        crc = (uint32_t)CRC32C_WORD(crc, load_le64(bytes.ptr + done));
    for (; done < bytes.len; done++)
        crc = CRC32C_BYTE(crc, bytes.ptr[done]);
    return crc;
}
#endif

uint32_t crc32c_add(uint32_t crc, slice bytes) {
#ifdef TARGET_CRC
    if (HAS_CRC_INSTRUCTIONS)
        return ~crc32c_by_instruction(~crc, bytes);
#endif
    return ~(uint32_t)crc_by_table(crc32c_table, (uint32_t)~crc, bytes);
}

uint32_t crc32_add(uint32_t crc, slice bytes) {
    return bytes.len ? libdeflate_crc32(crc, bytes.ptr, bytes.len) : crc;
}

hasher hasher_start(digest_kind kind) {
    hasher h = {.kind = kind};
    if (kind == DIGEST_MD5)
        MD5_Init((void *)h.state);
    else if (kind == DIGEST_SHA1)
        SHA1_Init((void *)h.state);
    else if (kind == DIGEST_SHA256)
        SHA256_Init((void *)h.state);
    else if (kind == DIGEST_SHA512)
        SHA512_Init((void *)h.state);
    return h;
}

void hasher_add(hasher *h, slice bytes) {
    switch (h->kind) {
    case DIGEST_MD5:
        MD5_Update((void *)h->state, bytes.ptr, bytes.len);
        break;
    case DIGEST_SHA1:
        SHA1_Update((void *)h->state, bytes.ptr, bytes.len);
        break;
    case DIGEST_SHA512:
        SHA512_Update((void *)h->state, bytes.ptr, bytes.len);
        break;
    case DIGEST_SHA256:
        SHA256_Update((void *)h->state, bytes.ptr, bytes.len);
        break;
    case DIGEST_CRC32:
        h->state[0] = crc32_add((uint32_t)h->state[0], bytes);
        break;
    case DIGEST_CRC32C:
        h->state[0] = crc32c_add((uint32_t)h->state[0], bytes);
        break;
    case DIGEST_CRC64NVME:
        h->state[0] = ~crc_by_table(crc64nvme_table, ~h->state[0], bytes);
        break;
    }
}

digest hasher_finish(hasher *h) {
    digest out = {0};
    switch (h->kind) {
    case DIGEST_MD5:
        MD5_Final(out.bytes, (void *)h->state);
        out.len = MD5_BYTES;
        break;
    case DIGEST_SHA1:
        SHA1_Final(out.bytes, (void *)h->state);
        out.len = SHA1_BYTES;
        break;
    case DIGEST_SHA512:
        SHA512_Final(out.bytes, (void *)h->state);
        out.len = SHA512_BYTES;
        break;
    case DIGEST_SHA256:
        SHA256_Final(out.bytes, (void *)h->state);
        out.len = SHA256_BYTES;
        break;
    case DIGEST_CRC32:
    case DIGEST_CRC32C:
        store_be32(out.bytes, (uint32_t)h->state[0]);
        out.len = sizeof(uint32_t);
        break;
    case DIGEST_CRC64NVME:
        store_be64(out.bytes, h->state[0]);
        out.len = sizeof(uint64_t);
        break;
    }
    return out;
}

digest digest_of(digest_kind kind, slice bytes) {
    hasher h = hasher_start(kind);
    hasher_add(&h, bytes);
    return hasher_finish(&h);
}

static digest keyed_sha256(slice key, uint8_t pad, slice message) {
    uint8_t block[SHA256_CBLOCK];
    memset(block, pad, sizeof block);
    for (size_t i = 0; i < key.len; i++)
        block[i] ^= key.ptr[i];
    hasher h = hasher_start(DIGEST_SHA256);
    hasher_add(&h, slice_of(block, sizeof block));
    hasher_add(&h, message);
    return hasher_finish(&h);
}

// RFC 2104.
digest hmac_sha256(slice key, slice message) {
    digest shortened;
    if (key.len > SHA256_CBLOCK) {
        shortened = digest_of(DIGEST_SHA256, key);
        key = digest_view(&shortened);
    }
    digest inner = keyed_sha256(key, 0x36, message);
    return keyed_sha256(key, 0x5c, digest_view(&inner));
}

static uint64_t mix(uint64_t state, uint64_t word) {
    uint128 product = (uint128)(state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(slice bytes) {
    // An address differs from run to run, so colliding keys cannot be prepared in advance.
    uint64_t state = mix((uintptr_t)&tables_once, bytes.len);
    size_t done = 0;
    for (; bytes.len - done >= 8; done += 8)
        state = mix(state, load_le64(bytes.ptr + done));
    uint64_t tail = 0;
    for (; done < bytes.len; done++)
        tail = (tail << 8) | bytes.ptr[done];
    return mix(state, tail);
}

bool secrets_equal(slice a, slice b) {
    return a.len == b.len && CRYPTO_memcmp(a.ptr, b.ptr, a.len) == 0;
}
