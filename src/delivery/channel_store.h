/* channel_store.h: channels in the metadata. A call that takes a transaction joins it.
 *
 * Failure   A missing channel is ST_NOT_FOUND, in AWS's words.
 */
#pragma once
#include "delivery/delivery.h"
#include "store/meta/meta.h"

MUST_USE status channel_store_migrate(meta_store *meta, error *err);

// ST_EXISTS if the name is taken; ST_LIMIT if the stream has its quota of this kind.
MUST_USE status channel_insert(meta_txn *txn, const profile *account, const channel *c, error *err);
MUST_USE status channel_load(meta_txn *txn, const profile *account, const char *id, arena *mem,
                             channel *out, error *err);
MUST_USE status channel_read(const delivery_dependencies *uses, const char *id, arena *mem,
                             channel *out, error *err);

// Up to `limit` channels in order of name, after `after`. A null region means all regions.
MUST_USE status channel_read_page(const delivery_dependencies *uses, const char *region,
                                  const char *after, int64_t limit, arena *mem, channel_vec *out,
                                  error *err);

// ST_CANCELLED unless it is ACTIVE. A round's commit joins this, so none follows a deletion.
MUST_USE status channel_check_active(meta_txn *txn, const char *id, error *err);

MUST_USE status channel_save_settings(meta_txn *txn, const channel *c, error *err);
MUST_USE status channel_save_state(meta_txn *txn, const channel *c, error *err); // And the table.
// *is_swapped is false unless the stored position was still c->position.
MUST_USE status channel_swap_position(meta_txn *txn, const channel *c, const char *next,
                                      bool *is_swapped, error *err);
MUST_USE status channel_erase(meta_txn *txn, const channel *c, error *err);

const char *channel_arn(const profile *account, const char *region, const char *id, arena *mem);
MUST_USE status channel_not_found(const profile *account, const char *id, error *err);
