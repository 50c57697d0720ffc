/* sigv4.h: AWS Signature Version 4: checking requests that arrive, and signing those that leave.
 *
 * Failure   ST_UNAUTHENTICATED, of kind "MalformedAuthorization", "SignatureMismatch" or
 *           "RequestExpired"; or ST_INVALID, of kind "PayloadMismatch", when an S3 body is not the
 *           one whose hash was signed. No message holds a secret or the expected signature.
 * Memory    A parsed request lives in its exchange's arena.
 */
#pragma once
#include "base/digest.h"
#include "net/http/exchange.h"

#define SIGV4_UNSIGNED_PAYLOAD "UNSIGNED-PAYLOAD"

typedef struct sigv4_request {
    const char *key_id;
    const char *date; // The scope's: "20260902".
    const char *region;
    const char *signing_name;  // "kinesis"
    const char *session_token; // Null if there is none.
    const char *payload_hash;  // As declared in x-amz-content-sha256, or null.
    bool is_presigned;

    const char *timestamp; // "20260902T041500Z"
    int64_t signed_at_ms;
    int64_t valid_for_ms;       // A presigned request's X-Amz-Expires.
    const char *signed_headers; // "host;x-amz-date"
    const char *signature;
    digest signing_key; // Set by sigv4_verify, for signed chunks.
} sigv4_request;

// False for a request that makes no attempt at an AWS signature: one with no credentials at all,
// or with Basic or Bearer ones.
bool sigv4_is_present(const http_exchange *x);

// Reads the Authorization header or the presigned query. It proves nothing yet.
MUST_USE status sigv4_parse(http_exchange *x, sigv4_request *out, error *err);

typedef enum {
    SIGV4_BODY_WHOLE,    // x->body is checked too.
    SIGV4_BODY_STREAMED, // Only the declared hash is: read the body through aws_chunked.h.
} sigv4_body;

// `now_ms` is system_time_ms(). Clocks may differ by 15 minutes for S3, and by 5 for the rest.
MUST_USE status sigv4_verify(sigv4_request *request, http_exchange *x, const char *secret,
                             int64_t now_ms, sigv4_body body, error *err);

typedef struct {
    const char *key_id;
    const char *secret;
    const char *session_token; // May be null.
    int64_t expires_ms;        // 0 for never.
} aws_keys;

typedef struct {
    const char *method;
    const char *host;  // As in the Host header.
    const char *path;  // As it will be sent.
    const char *query; // As it will be sent, without the "?". May be null.
    slice body;
    const char *region;
    const char *signing_name;
    int64_t now_ms;
    const char *body_hash; // Its SHA-256 in hex, if that is known already.
} sigv4_message;

// Signs the message and all of `headers`, whose names are in lower case, and adds to them Host, the
// X-Amz- headers and Authorization. `headers` grows in `mem`.
void sigv4_sign(const sigv4_message *message, const aws_keys *keys, arena *mem,
                http_pairs *headers);
