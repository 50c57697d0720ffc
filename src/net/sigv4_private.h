/* sigv4_private.h: the steps that checking a signature shares with making one. */
#pragma once
#include "net/sigv4.h"

#define SIGV4_ALGORITHM "AWS4-HMAC-SHA256"

typedef struct {
    char text[(2 * SHA256_BYTES) + 1];
} hex_digest;

typedef struct {
    const char *method;
    const char *path;
    const char *query;
    const http_pairs *headers;
    const char *payload_hash;
    bool keeps_query_order;
} canonical_parts;

hex_digest sigv4_hex(digest d);
bool sigv4_is_s3(const sigv4_request *request);
digest sigv4_signing_key(const sigv4_request *request, const char *secret);
void sigv4_canonical_request(const sigv4_request *request, const canonical_parts *parts,
                             buffer *out);

// Signs "<algorithm>\n<timestamp>\n<scope>\n<subject>" with the request's signing key.
hex_digest sigv4_signature(const sigv4_request *request, const char *algorithm,
                           const char *subject);
hex_digest sigv4_request_signature(const sigv4_request *request, slice canonical_request);
