/* receipts.h: puts that may be repeated, under a key of the producer's choosing, and stored once.
 *
 * The log itself is the proof of a put. Before the put starts, a durable note ties the producer's
 * key to a random mark and to the log's end. The put's records have that mark as their partition
 * key, so a repeat looks for it from there. No crash can leave a put without its note.
 *
 * A repeat that finds no mark may have overtaken the first put on another node. So it takes the
 * note over and fences the log, and then looks again: the first put is there, or never will be.
 *
 * Promise   A key is remembered for RECEIPT_LIFE_MS.
 * Threads   Any.
 */
#pragma once
#include "stream/streams.h"

#define RECEIPT_LIFE_MS DAY_MS

enum { RECEIPT_MARK_LENGTH = 16 };

typedef struct {
    char mark[RECEIPT_MARK_LENGTH + 1]; // The partition key of every record of the put.
    bool is_stored;                     // An earlier put with this key is in the log.

    stream *stream;
    const char *key;
    int64_t token;    // In the note, while this is the claim that counts.
    int64_t revision; // The stream's, at a time when that was so.
} put_receipt;

MUST_USE status receipts_migrate(meta_store *meta, error *err);
MUST_USE status receipts_expire(meta_store *meta, int64_t now_ms, error *err);

// With a null `key` it only makes a mark. Otherwise it claims the key until receipt_release, and
// borrows it and the stream. ST_THROTTLED while another put has the claim; ST_CONFLICT if the key
// was used for other `contents`. Release *out whatever the result.
MUST_USE status receipt_claim(stream *s, const char *key, slice contents, put_receipt *out,
                              error *err);
// For a put that was fenced. ST_THROTTLED if a repeat has taken over.
MUST_USE status receipt_confirm(put_receipt *receipt, stream *current, error *err);
void receipt_release(put_receipt *receipt); // Once the put is done. Doing so twice is harmless.
