/* request.h: an S3 request, and the steps that S3's operations share.
 *
 * call->input holds the query parameters and, under its root element's name, an XML body. A handler
 * puts its reply in call->output under the name of the reply's root element, or leaves that empty.
 */
#pragma once
#include "api/core/service.h"
#include "store/object/object_store.h"

#define S3_ROOT "/"
#define S3_BUCKET "/{Bucket}"
#define S3_OBJECT "/{Bucket}/{Key+}"

#define S3_PUT_MAX_BYTES (UINT64_C(5) << 30) // Of one put, part or copy.

// Buckets keep no versions, and S3 calls the only version of such an object "null".
#define S3_VERSION_ID_RULE {"versionId", SHAPE_STRING, .choices = TEXTS("null")}

// A bucket or an object, and what it takes to do one thing to it.
typedef struct {
    object_name name; // The key is null for a bucket; the bucket too for the account.
    const char *region;
    bool is_warehouse;
    const char *action;
    access_resource resource;
} s3_target;

typedef struct {
    s3_target target;
    http_pairs headers; // With those that a presigned URL carries in its query.
} s3_request;

static inline s3_request *s3_request_of(const api_call *call) {
    return call->state;
}

static inline object_name s3_name(const api_call *call) {
    return s3_request_of(call)->target.name;
}

static inline const char *s3_header(const api_call *call, const char *name) {
    return http_find(&s3_request_of(call)->headers, name);
}

extern const api_operation s3_bucket_operations[], s3_list_operations[], s3_get_operations[],
    s3_put_operations[], s3_copy_operations[], s3_delete_operations[], s3_multipart_operations[],
    s3_tagging_operations[], s3_policy_operations[], s3_refused_operations[];

// route.c

MUST_USE status s3_find_operation(api_call *call, error *err);
// Decodes one part of a path, which must be UTF-8.
MUST_USE status s3_decode_path(slice encoded, arena *mem, const char **out, error *err);

// protocol.c

// Appends a body that is not streamed, without its chunks, once its checksums hold.
MUST_USE status s3_unwrap_body(api_call *call, buffer *out, error *err);
// Appends call->output, or the error, as XML without its declaration.
void s3_write_result(api_call *call, status result, const error *err, buffer *out);
const char *s3_error_code(status result, const error *err);
const char *s3_quote_etag(arena *mem, const char *etag);
const char *s3_unquote_etag(arena *mem, slice etag);
void s3_set_owner(const api_call *call, json_t *object, const char *key);

// locate.c

// The `locate` of every operation on an existing bucket or its objects.
MUST_USE status s3_locate(api_call *call, error *err);
// Finds and authorises the object that x-amz-copy-source names.
MUST_USE status s3_locate_copy_source(api_call *call, s3_target *out, error *err);
// Checks the `s3:` action, or what stands for it in a warehouse, on a key of the call's bucket.
MUST_USE status s3_authorize_key(api_call *call, const char *action, const char *key, error *err);
// Commits the call's object, unless its bucket or table has gone meanwhile.
MUST_USE status s3_commit_object(api_call *call, object_writer *writer, const object_seal *seal,
                                 error *err);

// attributes.c

// Refuses the headers that ask for what Calve does not deliver.
MUST_USE status s3_check_headers(api_call *call, error *err);
// What the request's headers say of a new object: content type, metadata, class and tags.
MUST_USE status s3_read_attributes(api_call *call, json_t **out, error *err);
bool s3_is_metadata(const char *attribute); // A content header, or x-amz-meta-*.
const char *s3_storage_class(const json_t *attributes);

// tagging.c

#define S3_TAGGING "x-amz-tagging" // The attribute that holds an object's tags, as a query string.

MUST_USE status s3_decode_tags(const char *encoded, arena *mem, json_t **out, error *err);
// From an element that holds <Tag>s.
MUST_USE status s3_read_tag_set(const json_t *tag_set, arena *mem, json_t **out, error *err);

// conditions.c

// The If- headers, whose names follow `prefix`. ST_CONFLICT, of kind "PreconditionFailed".
MUST_USE status s3_check_read_conditions(api_call *call, const char *prefix,
                                         const object_info *object, bool *is_modified, error *err);
// Puts If-Match and If-None-Match in `options`, and fails early if they do not hold even now.
MUST_USE status s3_read_write_conditions(api_call *call, object_options *options, error *err);

typedef struct {
    uint64_t offset;
    uint64_t size_bytes;
} s3_range;

typedef enum { RANGE_MALFORMED, RANGE_OUTSIDE, RANGE_CLIPPED, RANGE_EXACT } s3_range_fit;

// One range of bytes: "bytes=0-9", which alone can be exact, "bytes=5-" or "bytes=-5".
s3_range_fit s3_parse_range(const char *header, uint64_t object_bytes, s3_range *out);
