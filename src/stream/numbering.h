/* numbering.h: shard ids, hash keys and sequence numbers, as the text that clients see.
 *
 * A sequence number has AWS's length, 56 digits, and keeps the shard where AWS does. In hex:
 *
 *     2 | stream's creation, seconds (9) | 0 | counter (16) | 00 | stream's id (9) | shard (8) | 2
 *
 * So numbers rise through a stream's whole life, across resharding. The record at log position p
 * has the counter 2p + 1; the even counter 2p names the place just before it.
 */
#pragma once
#include "base/bytes.h"
#include "stream/streams.h"

enum { SEQUENCE_DIGITS = 56, SHARD_ID_LENGTH = 20 };

#define HASH_KEY_MAX (~(uint128)0)

typedef struct {
    char text[SEQUENCE_DIGITS + 1];
} number_text;

typedef struct {
    char text[SHARD_ID_LENGTH + 1];
} shard_id;

shard_id shard_id_of(uint32_t shard);
MUST_USE bool shard_id_parse(const char *text, uint32_t *shard);

uint128 hash_key_of(slice partition_key);
uint128 hash_key_from_md5(const uint8_t *md5);
number_text hash_key_to_text(uint128 key);
MUST_USE bool hash_key_parse(slice text, uint128 *out);

number_text sequence_of_record(const stream_identity *of, uint32_t shard, uint64_t position);
number_text sequence_of_place(const stream_identity *of, uint32_t shard, uint64_t position);

typedef struct {
    uint32_t shard;
    uint64_t at;    // The position from which to read to get the numbered record,
    uint64_t after; // and to get what follows it. For a place they are the same.
} sequence_place;

// False if it is malformed or another stream's.
MUST_USE bool sequence_parse(const stream_identity *of, const char *text, sequence_place *out);
