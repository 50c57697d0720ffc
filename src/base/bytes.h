/* bytes.h: unaligned loads and stores, and small integer helpers. Unchecked: the caller has made
 * sure of the bounds. For untrusted input use cursor.h. Calve runs on little-endian machines.
 */
#pragma once
#include <stdint.h>
#include <string.h>
#include <sys/param.h> // MIN and MAX

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Calve needs a little-endian machine");

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

static inline uint16_t load_le16(const void *from) {
    uint16_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint32_t load_le32(const void *from) {
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t load_le64(const void *from) {
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t load_be64(const void *from) {
    return __builtin_bswap64(load_le64(from));
}

static inline void store_le16(void *to, uint16_t value) {
    memcpy(to, &value, sizeof value);
}

static inline void store_le32(void *to, uint32_t value) {
    memcpy(to, &value, sizeof value);
}

static inline void store_le64(void *to, uint64_t value) {
    memcpy(to, &value, sizeof value);
}

static inline void store_be32(void *to, uint32_t value) {
    store_le32(to, __builtin_bswap32(value));
}

static inline void store_be64(void *to, uint64_t value) {
    store_le64(to, __builtin_bswap64(value));
}

static inline uint64_t zigzag_encode(int64_t value) {
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t zigzag_decode(uint64_t value) {
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

// Rounds toward negative infinity. The divisor is positive.
static inline int64_t floor_divide(int64_t value, int64_t divisor) {
    return (value / divisor) - (value % divisor < 0);
}
