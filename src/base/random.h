/* random.h: unpredictable bytes, names and UUIDs, good enough for secrets. */
#pragma once
#include "base/slice.h"

enum { UUID_BYTES = 16, UUID_TEXT_LENGTH = 36 };

typedef struct {
    char text[UUID_TEXT_LENGTH + 1];
} uuid_text;

void random_bytes(void *into, size_t count);
uint64_t random_u64(void);
void random_text(char *into, size_t count, const char *alphabet); // And a NUL after them.

uuid_text uuid_random(void); // Version 4.
uuid_text uuid_to_text(const uint8_t bytes[UUID_BYTES]);
MUST_USE bool uuid_from_text(slice text, uint8_t bytes[UUID_BYTES]); // Hyphenated, either case.
