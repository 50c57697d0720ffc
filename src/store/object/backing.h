/* backing.h: the place in an S3-compatible store where one deployment keeps its bytes (--store).
 *
 * A blob is written once, under a path that is never used again, and has a row in the metadata from
 * before its upload until after its deletion:
 *
 *     backing_register    commit that, and then upload
 *     backing_keep        in the transaction that makes something refer to it
 *     backing_discard     in the transaction that ends the last reference
 *
 * Promise   Keeping a blob and sweeping it change the same row, so only one of them succeeds,
 *           whatever the nodes and their clocks do. A kept blob is never deleted. Any node sweeps
 *           a blob BACKING_GRACE_MS after it was registered and not kept, or was discarded.
 * Failure   Trouble with the store is ST_UNAVAILABLE, and a missing or short blob ST_CORRUPT.
 * Threads   Any. A transaction may be of either writing kind.
 *
 * Paths are relative to the prefix. docs/formats/store.md gives the layout.
 */
#pragma once
#include "base/runtime.h"
#include "net/sigv4.h"
#include "store/meta/meta.h"
#include "store/object/object_store.h"

#define BACKING_GRACE_MS HOUR_MS

typedef struct backing_store backing_store;

typedef struct {
    const char *location; // s3://BUCKET/PREFIX
    const char *endpoint; // Null for AWS's own, whatever the environment says.
    const char *region;
    aws_keys keys; // Zeroed for the AWS chain.
} backing_options;

// Reaches neither the store nor the metadata yet: see backing_claim.h.
MUST_USE status backing_open(runtime *rt, meta_store *meta, const backing_options *options,
                             backing_store **out, error *err);
void backing_start_sweeping(backing_store *b);
void backing_close(backing_store **store);

const char *backing_location(const backing_store *b); // With no slash at the end.

// Rows

// ST_EXISTS if the path is known to have been used.
MUST_USE status backing_register(backing_store *b, meta_txn *txn, const char *path, error *err);
// ST_UNAVAILABLE, of kind "Swept", if it is too late, or the blob was kept before.
MUST_USE status backing_keep(backing_store *b, meta_txn *txn, const char *path, error *err);
MUST_USE status backing_discard(backing_store *b, meta_txn *txn, const char *path, error *err);

// Has the blob swept soon, unless it was kept: so it is safe after an unknown outcome. Not while
// holding a transaction.
void backing_abandon(backing_store *b, const char *path);

// For a migration to PostgreSQL, before any node runs. The first drops every row, and the second
// abandons every blob in the store that has none.
MUST_USE status backing_forget_all(backing_store *b, error *err);
MUST_USE status backing_abandon_strays(backing_store *b, error *err);

// For slow writers and readers to call as they go: renews the grace when enough of it has passed.
// *renewed_ms starts as the time of day at which they began. Not while holding a transaction.
void backing_renew(backing_store *b, const char *path, int64_t *renewed_ms);

// Bytes

MUST_USE status backing_put(backing_store *b, const char *path, slice contents, error *err);

// For a blob of any length, through scratch files: write, backing_finish, object_writer_close.
MUST_USE status backing_create(backing_store *b, const char *path, object_writer **out, error *err);
MUST_USE status backing_write(object_writer *upload, slice bytes, error *err);
MUST_USE status backing_finish(object_writer *upload, error *err);

// Appends exactly `count` bytes to `out`, with one request.
MUST_USE status backing_read(backing_store *b, const char *path, uint64_t offset, size_t count,
                             buffer *out, error *err);

// One page of what the store holds under a folder such as "log/", by path. `after` may be null.
MUST_USE status backing_list(backing_store *b, const char *folder, const char *after, arena *mem,
                             object_page *out, error *err);
