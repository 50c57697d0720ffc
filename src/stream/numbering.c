#include "stream/numbering.h"

#include "base/digest.h"

#define SHARD_ID_PREFIX "shardId-"
#define FIELD_MASK ((UINT64_C(1) << 36) - 1) // Nine hex digits.

enum { WORDS = 3, CHUNK_DIGITS = 8, CHUNK_BASE = 100000000, SHARD_DIGITS = 12 };
enum { CHUNKS = SEQUENCE_DIGITS / CHUNK_DIGITS };

// 192 bits, the most significant word first.
typedef struct {
    uint64_t words[WORDS];
} wide_number;

// Splits the value into halves, quarters and digits, each step for all the parts at once.
static inline void write_chunk(char into[CHUNK_DIGITS], uint32_t value) {
    uint64_t halves = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (halves * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t quarters = hundreds | (halves - 100 * hundreds) << 16;
    uint64_t tens = (quarters * 103 >> 10) & 0x000f000f000f000f;
    store_le64(into, tens | (quarters - 10 * tens) << 8 | 0x3030303030303030);
}

// 2 to the power of 0, 32, 64 and so on, in chunks, the least significant first.
static const uint32_t half_word_weights[2 * WORDS][CHUNKS] = {
    {1},
    {94967296, 42},
    {9551616, 67440737, 1844},
    {43950336, 43375935, 16251426, 79228},
    {68211456, 46074317, 46346337, 66920938, 3402823},
    {32542976, 30196559, 83271628, 18203684, 73309029, 46150163, 1},
};

// All 56 digits, with leading zeros. Every record of a put gets one, so this multiplies as on
// paper: unlike the steps of a long division, the products do not wait for each other.
static number_text wide_to_text(wide_number number) {
    number_text out;
    uint64_t carry = 0;
#pragma GCC unroll 8
    for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
        uint64_t sum = 0;
#pragma GCC unroll 8
        for (size_t half = 0; half < 2 * WORDS; half++) {
            uint32_t value = (uint32_t)(number.words[WORDS - 1 - (half / 2)] >> (32 * (half % 2)));
            sum += (uint64_t)value * half_word_weights[half][chunk];
        }
        sum += carry;
        write_chunk(out.text + ((CHUNKS - 1 - chunk) * CHUNK_DIGITS), sum % CHUNK_BASE);
        carry = sum / CHUNK_BASE;
    }
    out.text[SEQUENCE_DIGITS] = '\0';
    return out;
}

static bool wide_parse(slice text, wide_number *out) {
    *out = (wide_number){0};
    if (text.len == 0 || text.len > SEQUENCE_DIGITS || (text.len > 1 && text.ptr[0] == '0'))
        return false;
    for (size_t at = 0; at < text.len; at++) {
        if (!ascii_is_digit(text.ptr[at]))
            return false;
        uint128 carry = text.ptr[at] - '0';
        for (size_t i = WORDS; i-- > 0; carry >>= 64) {
            carry += (uint128)out->words[i] * 10;
            out->words[i] = (uint64_t)carry;
        }
    }
    return true;
}

shard_id shard_id_of(uint32_t shard) {
    shard_id id = {SHARD_ID_PREFIX "00"};
    char *last_chunk = id.text + SHARD_ID_LENGTH - CHUNK_DIGITS;
    last_chunk[-2] = (char)('0' + shard / CHUNK_BASE / 10);
    last_chunk[-1] = (char)('0' + shard / CHUNK_BASE % 10);
    write_chunk(last_chunk, shard % CHUNK_BASE);
    return id;
}

bool shard_id_parse(const char *text, uint32_t *shard) {
    slice digits = slice_text(text);
    uint64_t value;
    if (!slice_skip_prefix(&digits, SLICE(SHARD_ID_PREFIX)) || digits.len != SHARD_DIGITS ||
        !slice_to_u64(digits, &value) || value >= UINT32_MAX)
        return false;
    *shard = (uint32_t)value;
    return true;
}

uint128 hash_key_from_md5(const uint8_t *md5) {
    return (uint128)load_be64(md5) << 64 | load_be64(md5 + 8);
}

uint128 hash_key_of(slice partition_key) {
    digest md5 = digest_of(DIGEST_MD5, partition_key);
    return hash_key_from_md5(md5.bytes);
}

number_text hash_key_to_text(uint128 key) {
    number_text out = wide_to_text((wide_number){{0, (uint64_t)(key >> 64), (uint64_t)key}});
    size_t zeros = MIN(strspn(out.text, "0"), SEQUENCE_DIGITS - 1);
    memmove(out.text, out.text + zeros, sizeof out.text - zeros);
    return out;
}

bool hash_key_parse(slice text, uint128 *out) {
    wide_number number;
    if (!wide_parse(text, &number) || number.words[0] != 0)
        return false;
    *out = (uint128)number.words[1] << 64 | number.words[2];
    return true;
}

static wide_number sequence_pack(const stream_identity *of, uint32_t shard, uint64_t counter) {
    uint64_t created = (uint64_t)(of->created_ms / SECOND_MS) & FIELD_MASK;
    uint64_t id = (uint64_t)of->id & FIELD_MASK;
    return (wide_number){{
        UINT64_C(2) << 56 | created << 20 | counter >> 48,
        counter << 16 | id >> 28,
        id << 36 | (uint64_t)shard << 4 | 2,
    }};
}

number_text sequence_of_record(const stream_identity *of, uint32_t shard, uint64_t position) {
    return wide_to_text(sequence_pack(of, shard, 2 * position + 1));
}

number_text sequence_of_place(const stream_identity *of, uint32_t shard, uint64_t position) {
    return wide_to_text(sequence_pack(of, shard, 2 * position));
}

bool sequence_parse(const stream_identity *of, const char *text, sequence_place *out) {
    wide_number number;
    if (!wide_parse(slice_text(text), &number))
        return false;
    uint64_t counter = number.words[0] << 48 | number.words[1] >> 16;
    *out = (sequence_place){
        .shard = (uint32_t)(number.words[2] >> 4),
        .at = counter / 2,
        .after = counter / 2 + counter % 2,
    };
    wide_number expected = sequence_pack(of, out->shard, counter);
    return memcmp(&number, &expected, sizeof number) == 0;
}
