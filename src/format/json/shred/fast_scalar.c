#include "format/json/shred/node.h"
#include "format/json/words.h"

#define FAST_READ fast_read_scalar
#define VECTOR_TARGET

enum { BLOCK_BYTES = 8 };

static inline size_t block_plain_length(const uint8_t *at) {
    return word_plain_length(at);
}

static inline size_t block_copy_plain(const uint8_t *at, uint8_t *into) {
    memcpy(into, at, BLOCK_BYTES);
    return word_plain_length(at);
}

static inline bool guess_matches(const key_guess *guess, const uint8_t *at) {
    return guess->length <= GUESS_BYTES && memcmp(guess->text, at, guess->length) == 0;
}

#include "format/json/shred/fast.inc"
