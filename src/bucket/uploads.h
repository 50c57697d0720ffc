/* uploads.h: multipart uploads, to a bucket or to a table's warehouse.
 *
 * An upload is a row in the metadata and its parts are objects in a bucket that no client can name,
 * so uploads work over any object store and survive a restart. One that is left unfinished for
 * UPLOAD_DAYS_KEPT is aborted.
 *
 * Failure   A missing upload is ST_NOT_FOUND, of kind "NoSuchUpload".
 * Threads   Any.
 */
#pragma once
#include "bucket/buckets.h"

enum { UPLOAD_MAX_PARTS = 10000, UPLOAD_DAYS_KEPT = 7 };

typedef struct {
    const char *id; // Ids sort by when their uploads began.
    object_name name;
    int64_t created_ms;
    json_t *attributes; // Those that the object will have, and whatever else the caller keeps.
} upload;

// In the order of their keys, and then of their ids.
typedef struct {
    VEC(upload) uploads;
    text_vec prefixes;
    const char *next_key; // Where the next page starts after; null if this is the last.
    const char *next_id;  // Null after a common prefix.
} upload_page;

MUST_USE status upload_begin(bucket_service *buckets, object_name name, json_t *attributes,
                             arena *mem, upload *out, error *err);
MUST_USE status upload_find(bucket_service *buckets, object_name name, const char *id, arena *mem,
                            upload *out, error *err);

// Drops the upload and its parts: to abort it, or once its object is committed.
MUST_USE status upload_end(bucket_service *buckets, const upload *u, error *err);

// With `after_id`, which may be null, the later uploads of the key `query->after` are listed too.
MUST_USE status uploads_list(bucket_service *buckets, const object_query *query,
                             const char *after_id, arena *mem, upload_page *out, error *err);

// Where a part is kept in the object store. The number is from 1 to UPLOAD_MAX_PARTS.
object_name upload_part_name(const upload *u, int number, arena *mem);
int upload_part_number(const object_info *part);
MUST_USE status upload_list_parts(bucket_service *buckets, const upload *u, int after_number,
                                  size_t max_count, arena *mem, object_page *out, error *err);
