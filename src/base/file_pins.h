/* file_pins.h: files caught at one moment, to be copied at leisure.
 *
 * Pinning is quick: it opens the file and notes its length. The copy then has that many bytes,
 * even if the file has since grown, been replaced or been removed.
 *
 * Threads   One at a time.
 * Memory    An open file for each pin. A zeroed set is empty and ready.
 */
#pragma once
#include "base/filesystem.h"

typedef struct {
    file *source;
    uint64_t size_bytes;
    char *destination;
} file_pin;

typedef VEC(file_pin) file_pins;

MUST_USE status pins_add(file_pins *pins, const filesystem *fs, const char *source,
                         const char *destination, error *err);
void pins_keep_first(file_pins *pins, size_t count);

// Copies each file durably, making its directory, and empties the set.
MUST_USE status pins_copy(file_pins *pins, const filesystem *fs, error *err);
void pins_release(file_pins *pins);
