/* channel_store.h: channels in the metadata. Each call joins the caller's transaction.
 *
 * Failure   A missing channel is ST_NOT_FOUND, in AWS's words.
 */
#pragma once
#include "delivery/channel.h"
#include "store/meta/meta.h"

MUST_USE status channel_store_migrate(meta_store *meta, error *err);

// ST_EXISTS if the name is taken; ST_LIMIT if the stream has its quota of this kind.
MUST_USE status channel_insert(meta_txn *txn, const profile *account, const channel *c, error *err);
MUST_USE status channel_load(meta_txn *txn, const profile *account, const char *id, arena *mem,
                             channel *out, error *err);

// Up to `limit` channels in order of name, after `after`. A null region means all regions.
MUST_USE status channel_load_page(meta_txn *txn, const profile *account, const char *region,
                                  const char *after, int64_t limit, arena *mem, channel_vec *out,
                                  error *err);

MUST_USE status channel_save_settings(meta_txn *txn, const channel *c, error *err);
MUST_USE status channel_save_state(meta_txn *txn, const channel *c, error *err); // And the table.
// ST_CONFLICT unless the stored position is still c->position.
MUST_USE status channel_swap_position(meta_txn *txn, const channel *c, const char *next,
                                      error *err);
MUST_USE status channel_erase(meta_txn *txn, const channel *c, error *err);

const char *channel_arn(const profile *account, const char *region, const char *id, arena *mem);
MUST_USE status channel_not_found(const profile *account, const char *id, error *err);
