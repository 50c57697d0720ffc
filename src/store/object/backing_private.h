/* backing_private.h: what the files behind backing.h share. */
#pragma once
#include "base/pool.h"
#include "store/object/backing.h"

struct backing_store {
    runtime *rt;
    meta_store *meta;
    arena mem;
    const char *location;
    const char *bucket;
    const char *prefix; // Empty, or ends with a slash.
    struct http_client *http;
    struct credentials *keys;
    object_store *s3;
    ticker *sweeper;
};

#define BLOB_FOLDERS {"objects/", "log/"}

// For its length, and to read it. It is the store's own reader, whose failures are the store's too.
MUST_USE status backing_open_blob(backing_store *b, const char *path, object_reader **out,
                                  error *err);
MUST_USE status backing_delete(backing_store *b, const text_vec *paths, error *err);
MUST_USE status backing_abort_uploads(backing_store *b, const char *path, error *err);
