/* s3.h: the Objects interface over S3, or any store that speaks its protocol.
 *
 * Reads and writes use only the calls and headers that the warehouses of S3 Tables allow. A bucket
 * goes in the host name on AWS, and in the path elsewhere.
 *
 * Memory    A writer holds up to S3_PART_BYTES, or nothing if it spools. A reader holds up to
 *           256 KiB.
 */
#pragma once
#include "base/runtime.h"
#include "net/http/client.h"
#include "store/object/object_store.h"

enum { S3_PART_BYTES = 8 << 20, S3_SPOOLED_PART_BYTES = 32 << 20 };

typedef struct {
    http_client *http;    // Outlives the store.
    credentials *keys;    // Outlive the store. Null sends requests unsigned.
    const char *endpoint; // Null for aws_endpoint's choice.
    const char *region;
    const runtime *spool; // Not null: a writer gathers each part in a scratch file of this runtime.
    int max_attempts;     // These two as in http_request.
    int64_t patience_ms;
} s3_options;

MUST_USE status objects_open_s3(const s3_options *options, object_store **out, error *err);
