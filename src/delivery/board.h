/* board.h: how each channel is doing, posted by the node that runs it for any node to read.
 *
 * Promise   None that delivery rests on: a node that dies just after a commit has not posted it.
 *           Nodes that share their metadata keep the board there. A node that is alone keeps it in
 *           memory, so that posting costs no sync, and a full disk can still be reported.
 * Threads   Any. Never call while holding a metadata write.
 */
#pragma once
#include "delivery/delivery.h"

typedef struct board board;

// Flushes of a channel are numbered from 1. An answer holds for all the earlier ones too.
typedef struct {
    int64_t asked;
    int64_t done;
    int64_t refused;
} flush_counts;

typedef struct {
    const char *pause_reason; // Null unless the channel is paused.
    int64_t oldest_ms;        // When the oldest waiting record arrived, or SOURCE_LATEST.
    int64_t last_commit_ms;
    uint64_t delivered_rows;
    uint64_t dead_letters;
    json_t *unknown_keys; // Counts by path.
    flush_counts flushes;
} board_entry;

MUST_USE status board_open(const delivery_dependencies *uses, board **out, error *err);
void board_close(board **b);

// The entries of these channels, in their order. One that has had no post is blank.
MUST_USE status board_read(board *b, const channel *channels, size_t count, arena *mem,
                           board_entry **out, error *err);

// Changes an entry in one step. `change` runs under a lock. ST_NOT_FOUND if the channel is gone.
typedef void (*board_change)(board_entry *entry, void *context);
MUST_USE status board_post(board *b, const char *channel_id, board_change change, void *context,
                           error *err);

void board_forget(board *b, const char *channel_id); // For a channel that is gone.

// Adds the counts of `more`, and takes its last commit if that is known.
void board_entry_add(board_entry *entry, const board_entry *more);
