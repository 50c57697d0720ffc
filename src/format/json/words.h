/* words.h: JSON text eight bytes at a time, in ordinary registers. The text must be padded. */
#pragma once
#include "base/bytes.h"
#include "base/status.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

extern const uint64_t powers_of_ten[20];

// The number of bytes before the first whose top bit is set; 8 if none is.
static inline unsigned word_first_marked(uint64_t marks) {
    marks &= EACH_BYTE(0x80);
    return marks ? (unsigned)__builtin_ctzll(marks) / 8 : 8;
}

// The number of bytes, up to 8, before the first quote, backslash or control character.
static inline unsigned word_plain_length(const uint8_t *at) {
    uint64_t word = load_le64(at);
    // Flipping bit 1 keeps the controls below 0x20 and puts the quote right after them. A borrow
    // can mark a wrong byte, but only after a right one.
    uint64_t quotes_and_controls = (word ^ EACH_BYTE(0x02)) - EACH_BYTE(0x21);
    uint64_t backslashes = (word ^ EACH_BYTE('\\')) - EACH_BYTE(0x01);
    return word_first_marked((quotes_and_controls | backslashes) & ~word);
}

// The number that eight digits spell, given as the bytes 0 to 9.
static inline uint64_t word_digits_value(uint64_t digits) {
    uint64_t pairs = ((digits * ((10 << 8) + 1)) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
    uint64_t fours = ((pairs * ((100 << 16) + 1)) >> 16) & UINT64_C(0x0000ffff0000ffff);
    return (fours * ((UINT64_C(10000) << 32) + 1)) >> 32;
}

// Appends the run of digits at `at` to *value, which wraps past 19 of them. Returns the run's end.
static inline const uint8_t *words_read_digits(const uint8_t *at, uint64_t *value) {
    for (;; at += 8) {
        uint64_t digits = load_le64(at) ^ EACH_BYTE('0');
        uint64_t others = ((digits + EACH_BYTE(0x80 - 10)) | digits) & EACH_BYTE(0x80);
        if (LIKELY(others)) {
            unsigned count = (unsigned)__builtin_ctzll(others) / 8;
            uint64_t aligned = (digits << 8) << (56 - (8 * count));
            *value = (*value * powers_of_ten[count]) + word_digits_value(aligned);
            return at + count;
        }
        *value = (*value * 100000000) + word_digits_value(digits);
    }
}
