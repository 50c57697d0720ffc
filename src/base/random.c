#include "base/random.h"

#include "base/encoding.h"

#include <errno.h>
#include <sys/random.h>

static const size_t uuid_group_bytes[] = {4, 2, 2, 2, 6};

void random_bytes(void *into, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t got = getrandom((uint8_t *)into + done, count - done, 0);
        INVARIANT(got > 0 || errno == EINTR);
        done += got > 0 ? (size_t)got : 0;
    }
}

uint64_t random_u64(void) {
    uint64_t value;
    random_bytes(&value, sizeof value);
    return value;
}

void random_text(char *into, size_t count, const char *alphabet) {
    size_t size = strlen(alphabet);
    size_t fair_limit = 256 - (256 % size); // Larger bytes would favour the first letters.
    for (size_t done = 0; done < count;) {
        uint8_t bytes[64];
        random_bytes(bytes, sizeof bytes);
        for (size_t i = 0; i < sizeof bytes && done < count; i++) {
            if (bytes[i] < fair_limit)
                into[done++] = alphabet[bytes[i] % size];
        }
    }
    into[count] = '\0';
}

uuid_text uuid_random(void) {
    uint8_t bytes[UUID_BYTES];
    random_bytes(bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0f) | 0x40; // The version.
    bytes[8] = (bytes[8] & 0x3f) | 0x80; // The variant.
    return uuid_to_text(bytes);
}

uuid_text uuid_to_text(const uint8_t bytes[UUID_BYTES]) {
    uuid_text out;
    char *into = out.text;
    for (size_t group = 0; group < COUNT_OF(uuid_group_bytes); group++) {
        if (group > 0)
            *into++ = '-';
        hex_write(into, slice_of(bytes, uuid_group_bytes[group]));
        into += 2 * uuid_group_bytes[group];
        bytes += uuid_group_bytes[group];
    }
    return out;
}

bool uuid_from_text(slice text, uint8_t bytes[UUID_BYTES]) {
    if (text.len != UUID_TEXT_LENGTH)
        return false;
    const uint8_t *from = text.ptr;
    for (size_t group = 0; group < COUNT_OF(uuid_group_bytes); group++) {
        if (group > 0 && *from++ != '-')
            return false;
        for (size_t i = 0; i < uuid_group_bytes[group]; i++, from += 2) {
            int high = hex_digit_value(from[0]);
            int low = hex_digit_value(from[1]);
            if (high < 0 || low < 0)
                return false;
            *bytes++ = (uint8_t)((high << 4) | low);
        }
    }
    return true;
}
