/* buckets_private.h: what the files of bucket/ share. */
#pragma once
#include "base/pool.h"
#include "bucket/buckets.h"

struct bucket_service {
    runtime *rt;
    const profile *account;
    meta_store *meta;
    object_store *objects;
    ticker *upload_sweeper;
};

MUST_USE status uploads_migrate(meta_store *meta, error *err);
// Ends a bucket's uploads. Their parts go at the next sweep.
MUST_USE status uploads_forget_bucket(meta_txn *txn, const char *bucket, error *err);
// A ticker's job: ends abandoned uploads, and removes parts that no upload has.
int64_t uploads_sweep(void *buckets);
