/* shard_cursor.h: how far one shard has been read, and fetching what follows within AWS's rate.
 *
 * A mark is what a place stores. A cursor is what a session remembers about one mark, such as an
 * iterator for it, and costs only requests if it is lost.
 */
#pragma once
#include "stream/outside/kinesis/client.h"

typedef struct {
    sequence_number last; // Of the last record read. Empty if there was none.
    int64_t since_ms;     // Then, the time to start from; 0 for the oldest record.
    bool has_ended;
    int64_t read_to_ms; // No unread record is known to have arrived before this.
} shard_mark;

MUST_USE bool shard_mark_parse(slice text, shard_mark *out);
const char *shard_mark_text(const shard_mark *mark, arena *mem);
void shard_mark_pass(shard_mark *mark, const record_page *page, size_t index); // Past that record.

typedef struct {
    const kinesis_client *client;
    const clock_source *clock;
    char *shard_id;
    shard_mark at;
    char *iterator; // For `at`. May be null.
    int64_t tip_ms; // When `at` was last seen to be the shard's tip. 0 if it is not known to be.
    int64_t rests_to_ms; // Monotonic.
    size_t page_limit;
} shard_cursor;

shard_cursor *shard_cursor_open(const kinesis_client *client, const clock_source *clock,
                                const char *shard_id);
void shard_cursor_close(shard_cursor *c);
// Forgets nothing if it is there already.
void shard_cursor_move_to(shard_cursor *c, const shard_mark *mark);

// Each first waits until the cursor has rested. Only a fetch moves it past records or the end.
MUST_USE status shard_cursor_fetch(shard_cursor *c, arena *mem, record_page *out, error *err);
MUST_USE status shard_cursor_peek(shard_cursor *c, error *err); // Brings tip_ms up to date.
MUST_USE status shard_cursor_last_is_retained(shard_cursor *c, bool *out, error *err);
