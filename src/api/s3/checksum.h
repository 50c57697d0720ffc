/* checksum.h: the MD5 and the checksum that a body is held to, and that its object then keeps.
 *
 * A checksum is kept in base64 under its header's name, beside S3_CHECKSUM_TYPE.
 *
 * Failure   Bytes that differ from what the client declared are ST_INVALID, of kind "BadDigest".
 */
#pragma once
#include "api/s3/request.h"
#include "base/digest.h"

#define S3_CHECKSUM_ALGORITHM "x-amz-checksum-algorithm"
#define S3_CHECKSUM_TYPE "x-amz-checksum-type"

typedef struct {
    const char *name;    // "CRC32"
    const char *header;  // "x-amz-checksum-crc32"
    const char *element; // "ChecksumCRC32"
    digest_kind kind;
    bool can_be_composite;   // In a multipart upload: a checksum of the parts' checksums.
    bool can_be_full_object; // In a multipart upload.
} s3_checksum;

// *out is null for a null name.
MUST_USE status s3_checksum_named(const char *name, const s3_checksum **out, error *err);
// The one that the request gives in a header or announces as a trailer, or null.
MUST_USE status s3_checksum_of_request(api_call *call, const s3_checksum **out, error *err);
const s3_checksum *s3_checksum_kept(const json_t *attributes); // Or null.

// These pass on the checksum in `attributes`, if there is one.
void s3_add_checksum_headers(api_call *call, const json_t *attributes, bool with_type);
void s3_set_checksum_members(json_t *object, const json_t *attributes, bool with_type);

const char *s3_base64(arena *mem, digest value);
const char *s3_hex(arena *mem, digest value);

typedef struct {
    const s3_checksum *algorithm; // May be null.
    hasher checksum;
    bool skips_md5;
    hasher md5;
    const char *declared_md5; // May be null.
} s3_digests;

s3_digests s3_digests_start(const s3_checksum *algorithm);
// For the request's body. `required`, if not null, is the only algorithm that it may use.
MUST_USE status s3_digests_of_request(api_call *call, const s3_checksum *required, s3_digests *out,
                                      error *err);
void s3_digests_add(s3_digests *d, slice bytes);

// Holds the bytes to what the headers and the `trailers`, which may be null, declare. The seal gets
// the ETag, unless the MD5 was skipped, and the checksum.
MUST_USE status s3_digests_finish(s3_digests *d, api_call *call, const http_pairs *trailers,
                                  object_seal *out, error *err);
