/* aws_chunked.h: unwraps and checks a streamed S3 body, in whichever form x-amz-content-sha256
 * declares: plain with a SHA-256, UNSIGNED-PAYLOAD, or aws-chunked with or without chunk
 * signatures and trailers.
 *
 * Promise   Bytes reach the sink before they are checked, so keep nothing unless payload_finish
 *           succeeds. It is the caller's job to compare a checksum trailer with the bytes.
 * Failure   ST_INVALID, of kind "PayloadMismatch" (the SHA-256), "IncompleteBody" (the length) or
 *           "MalformedPayload"; ST_UNAUTHENTICATED, of kind "SignatureMismatch"; or the sink's.
 * Memory    The decoder lives in the exchange's arena, and buffers no data.
 */
#pragma once
#include "base/stream_io.h"
#include "net/sigv4.h"

typedef struct payload_decoder payload_decoder;

// `verified` has passed sigv4_verify. If it is null, chunk signatures are not checked.
MUST_USE status payload_open(http_exchange *x, const sigv4_request *verified, byte_sink to,
                             payload_decoder **out, error *err);

// The length after decoding, as the headers declare it, or HTTP_LENGTH_UNKNOWN.
int64_t payload_length(const payload_decoder *d);

MUST_USE status payload_write(payload_decoder *d, slice received, error *err);
MUST_USE status payload_finish(payload_decoder *d, error *err);

// After payload_finish: such as x-amz-checksum-crc32. Names are in lower case.
const http_pairs *payload_trailers(const payload_decoder *d);
