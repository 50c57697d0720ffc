/* transfer.h: fills a new object or part, from the request's body or from stored objects.
 *
 * Memory    A transfer lives in its call's arena, and holds one piece of the bytes at a time.
 */
#pragma once
#include "api/s3/checksum.h"
#include "bucket/uploads.h"

// Some bytes of one version of an object.
typedef struct {
    object_name name;
    const char *etag;
    s3_range range;
} s3_source;

typedef struct s3_transfer s3_transfer;
struct s3_transfer {
    api_call *call;
    object_options options;
    s3_digests digests;
    const upload *part_of; // Not null: the bytes become that upload's part `partNumber`.
    const char *etag;      // Not null: in place of the MD5.
    VEC(s3_source) sources;
    // Fills in the reply once the bytes are committed. A slow copy's headers have gone by then.
    status (*finish)(s3_transfer *t, const object_seal *seal, error *err);
    const upload *completes; // For `finish`.

    // The rest is the transfer's own.
    object_writer *writer;
    uint64_t written_bytes;
    struct payload_decoder *payload;
    object_reader *reader; // Of the source at `source_at`.
    size_t source_at;
    buffer piece;
    reservation memory;
};

// For the object that the call names, with its attributes and conditions still to be set.
s3_transfer *s3_transfer_new(api_call *call);
// For the part that the call names; the digests are started with its upload's checksum.
MUST_USE status s3_transfer_new_part(api_call *call, s3_transfer **out, error *err);

// Each answers the call, now or later, unless it fails.
MUST_USE status s3_transfer_receive(s3_transfer *t, error *err);
MUST_USE status s3_transfer_copy(s3_transfer *t, error *err);

#define S3_PIECE_BYTES ((size_t)128 << 10)

// Reserves memory for a download or a copy. ST_THROTTLED if the server has none to spare.
MUST_USE status s3_reserve(api_call *call, size_t bytes, reservation *out, error *err);

#define S3_UPLOAD_ID_RULE {"uploadId", SHAPE_STRING, .required = true}
extern const shape s3_part_input[];

MUST_USE status s3_find_upload(api_call *call, upload *out, error *err); // By `uploadId`.
