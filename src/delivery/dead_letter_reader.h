/* dead_letter_reader.h: a channel's published dead letters, read back from their bucket.
 *
 * Threads   One at a time for a reader.
 * Memory    One line.
 */
#pragma once
#include "delivery/delivery.h"
#include "store/object/object_store.h"

// The keys of the channel's next objects after `after`, in order. None means that there are no
// more.
MUST_USE status dead_letter_keys(const delivery_dependencies *uses, const channel *c,
                                 const char *after, size_t max_count, arena *mem, text_vec *keys,
                                 error *err);

// Whether the caller may do `action` to one of those objects.
MUST_USE status dead_letter_authorize(const caller_rights *caller, const channel *c,
                                      const char *action, const char *key, error *err);

// A zeroed reader is closed.
typedef struct {
    uint64_t offset; // Of the next line.
    // The last line, until the next is read. `id` is null if it is not a dead letter.
    slice line;
    json_t *members;
    const char *id;
    buffer data; // Its rawData, decoded.

    object_reader *object;
    buffer unread;
    size_t taken_bytes; // Of `unread`.
    arena mem;
} letter_reader;

MUST_USE status letter_reader_open(letter_reader *r, const delivery_dependencies *uses,
                                   const channel *c, const char *key, uint64_t offset, error *err);
MUST_USE status letter_reader_next(letter_reader *r, bool *found, error *err);
void letter_reader_close(letter_reader *r);
