/* put_scan.h: decodes the body of PutRecords or PutRecord in one pass, with no tree.
 *
 * It knows only what SDKs send: valid requests, with no escapes, nulls or rare members. For all
 * else it gives up, and leaves the verdict and its wording to the general decoder.
 */
#pragma once
#include "stream/put.h"

// Slices of the body. A null `ptr` means that the member is absent.
typedef struct {
    slice name;
    slice arn;
} put_target;

// Adds the records to `put`, whose is_single is set. If it returns false, discard the put.
MUST_USE bool put_scan(slice body, bool is_cbor, stream_put *put, put_target *target);
