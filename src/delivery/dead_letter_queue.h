/* dead_letter_queue.h: looking at a channel's dead letters, trying them again, and removing them.
 *
 * A letter's id is its record's sequence number, a colon, and its row's index. The caller needs the
 * rights that it would need to do the same through S3.
 *
 * Promise   A replay's commit names the objects that it has used up, which are then removed, and
 *           the new ones with the letters that are left. So each letter becomes rows at most once.
 * Threads   Any. A replay runs on the caller's thread, whichever node runs the channel.
 */
#pragma once
#include "base/map.h"
#include "delivery/delivery.h"

typedef struct {
    json_t *members; // As stored, with "id" and without "rawData".
    slice data;
} dead_letter;

typedef struct {
    VEC(dead_letter) letters;
    const char *next; // The `from` of the next page, or null if this is the last.
} dead_letter_page;

// `from` is empty for the first page.
MUST_USE status dead_letters_read(delivery_service *service, const caller_rights *caller,
                                  const channel *c, const char *from, arena *mem,
                                  dead_letter_page *out, error *err);

MUST_USE status dead_letters_purge(delivery_service *service, const caller_rights *caller,
                                   const channel *c, int64_t *object_count, error *err);

typedef struct {
    bool is_corrected;
    slice data; // In place of the letter's own.
} replay_choice;

// Set even after a failure: what had been committed by then.
typedef struct {
    uint64_t letters; // Those that were tried.
    uint64_t good_rows;
    uint64_t bad_rows; // They are dead letters again.
} replay_tally;

// `choices` maps ids to replay_choice; null means every letter, as it is.
MUST_USE status dead_letters_replay(delivery_service *service, const caller_rights *caller,
                                    const channel *c, const map *choices, replay_tally *out,
                                    error *err);
