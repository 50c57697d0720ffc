/* outbox.h: how objects reach a bucket exactly once, although a bucket has no transactions.
 *
 * An object is first staged, where no client can see it. The commit that moves the channel's
 * position names it and its final key. Publishing copies it there and then removes it, so it can be
 * repeated after a crash: the same bytes go to the same key, or there is nothing left to do.
 *
 * A copy takes effect only while the staged object is there. Otherwise a node that wakes from a
 * pause could bring back what has been published, and then replayed or consumed.
 *
 * Threads   Any, on several nodes at once.
 */
#pragma once
#include "base/packer.h"
#include "delivery/delivery.h"
#include "delivery/position.h"
#include "store/object/object_store.h"

// An object on its way to being staged. A zeroed parcel is closed.
typedef struct {
    const char *id;
    buffer pending; // Not yet written. A caller may append to it, and then calls parcel_drain.
    packer *packer;
    object_writer *writer;
} parcel;

MUST_USE status parcel_open(parcel *p, const delivery_dependencies *uses, const channel *c,
                            codec compression, arena *mem, error *err);
MUST_USE status parcel_drain(parcel *p, error *err); // Writes `pending` once it has grown large.
MUST_USE status parcel_write(parcel *p, slice bytes, error *err);
MUST_USE status parcel_stage(parcel *p, error *err);
void parcel_close(parcel *p);

// `published_bytes` is 0 if it had been published before.
MUST_USE status outbox_publish(const delivery_dependencies *uses, const channel *c,
                               const outbox_entry *entry, uint64_t *published_bytes, error *err);

// The ids of a channel's staged objects, and of the channels that have any: one page of each.
MUST_USE status outbox_list(const delivery_dependencies *uses, const char *channel_id, arena *mem,
                            text_vec *ids, error *err);
MUST_USE status outbox_list_channels(const delivery_dependencies *uses, arena *mem, text_vec *ids,
                                     error *err);

// Only for objects that no commit has named or ever can.
MUST_USE status outbox_discard(const delivery_dependencies *uses, const channel *c, const char *id,
                               error *err);
MUST_USE status outbox_discard_all(const delivery_dependencies *uses, const char *channel_id,
                                   error *err);
