/* flushes.h: the flushes that this node has been asked for, wherever their channels run.
 *
 * A flush takes a number from each channel's entry on the board, and waits until that number has
 * been answered there. So it outlasts the node that was running the channel.
 *
 * Threads   Any.
 */
#pragma once
#include "delivery/board.h"

// A zeroed list is empty and ready.
typedef struct {
    mutex lock;
    VEC(struct flush_ticket) tickets;
    bool is_closed;
} flush_list;

// As delivery_flush, but the caller announces the channels.
void flushes_ask(flush_list *list, board *b, const channel_vec *channels, flush_done done,
                 void *context);

// `entry` is null for a channel that will never deliver again.
void flushes_review(flush_list *list, const char *channel_id, const board_entry *entry);

void flushes_list_channels(flush_list *list, arena *mem, text_vec *ids); // Appends those awaited.
void flushes_close(flush_list *list); // Fails them all, and every later one.
