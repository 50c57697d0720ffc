/* s3_private.h: what the files of the S3 backend share. */
#pragma once
#include "net/xml.h"
#include "store/object/s3.h"

typedef struct {
    object_store base;
    arena mem;
    http_client *http;
    http_signing signing;
    const char *endpoint;
    http_url endpoint_parts;
    const runtime *spool;
    int max_attempts;
    int64_t patience_ms;
} s3_store;

typedef struct {
    const char *method;
    object_name name;  // The key is null for a call on the bucket.
    const char *query; // Escaped. May be null.
    http_pairs headers;
    slice body;
    const byte_source *long_body; // These three as in http_request.
    const char *body_hash;
    int max_attempts;
} s3_call;

// Fails unless the answer is a success, naming the object. *out is filled in either way.
MUST_USE status s3_send(const s3_store *store, const s3_call *call, http_response *out, error *err);

// The same, for a call that answers in XML. The root element lives in the response.
MUST_USE status s3_send_for_xml(const s3_store *store, const s3_call *call, http_response *out,
                                const char *root_name, const json_t **root, error *err);

// Appends exactly `count` bytes, at least one. A shorter object is ST_CORRUPT.
MUST_USE status s3_get_range(const s3_store *store, object_name name, uint64_t offset, size_t count,
                             buffer *out, error *err);

// Ends the multipart uploads that a dead writer left open under a key.
MUST_USE status s3_abort_uploads(const s3_store *store, object_name name, error *err);

MUST_USE status s3_create(object_store *store, object_name name, const object_options *options,
                          object_writer **out, error *err);
MUST_USE status s3_commit(object_writer *writer, const object_seal *seal, error *err);
void s3_close_writer(object_writer *writer);
