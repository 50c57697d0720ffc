/* buckets.h: general purpose buckets. Their objects are in the object store, under their names.
 *
 * Names are unique across regions. Tables' warehouses are not buckets: the catalog knows those.
 *
 * Failure   A missing bucket is ST_NOT_FOUND, of kind "NoSuchBucket".
 * Threads   Any.
 */
#pragma once
#include "base/profile.h"
#include "base/runtime.h"
#include "store/meta/meta.h"
#include "store/object/object_store.h"

#define WAREHOUSE_SUFFIX "--table-s3"

typedef struct bucket_service bucket_service;

typedef struct {
    const char *name;
    const char *region;
    const char *owner; // An account's id.
    int64_t created_ms;
} bucket_info;

typedef VEC(bucket_info) bucket_info_vec;

MUST_USE status buckets_open(runtime *rt, const profile *account, meta_store *meta,
                             object_store *objects, bucket_service **out, error *err);
void buckets_close(bucket_service **buckets);

// `tags` may be null. Fails with ST_INVALID, of kind "InvalidBucketName"; ST_EXISTS, of kind
// "BucketAlreadyOwnedByYou"; or ST_LIMIT, of kind "TooManyBuckets".
MUST_USE status buckets_create(bucket_service *buckets, const char *name, const char *region,
                               const json_t *tags, error *err);
MUST_USE status buckets_find(bucket_service *buckets, const char *name, arena *mem,
                             bucket_info *out, error *err);
MUST_USE status buckets_list(bucket_service *buckets, arena *mem, bucket_info_vec *out,
                             error *err); // By name.

// ST_IN_USE, of kind "BucketNotEmpty", while it holds an object.
MUST_USE status buckets_delete(bucket_service *buckets, const char *name, error *err);

// Commits an object of a bucket unless the bucket has gone, in step with buckets_delete.
// `seal` may be null.
MUST_USE status buckets_commit(const char *name, object_writer *writer, const object_seal *seal,
                               error *err);

MUST_USE status buckets_get_tags(bucket_service *buckets, const char *name, arena *mem,
                                 json_t **out, error *err);
// Replaces them all; null leaves none.
MUST_USE status buckets_set_tags(bucket_service *buckets, const char *name, const json_t *tags,
                                 error *err);

// arn:aws:s3:::NAME, or arn:aws:s3:::NAME/KEY if `key` is not null.
const char *bucket_arn(arena *mem, const char *name, const char *key);
