/* kinesis.h: the Kinesis Data Streams API, and what its tables of operations share.
 *
 * Handlers are the same for JSON and CBOR, provided that they set times with api_set_time.
 * Failures are named by status: ST_INVALID is InvalidArgumentException, or ValidationException if
 * its kind is "Validation"; ST_NOT_FOUND is ResourceNotFoundException; ST_EXISTS and ST_IN_USE are
 * ResourceInUseException; ST_LIMIT is LimitExceededException.
 */
#pragma once
#include "api/core/service.h"
#include "stream/streams.h"

#define KINESIS_NAME_PATTERN "[a-zA-Z0-9_.-]+"
#define STREAM_ARN_PATTERN "arn:aws.*:kinesis:.*:[0-9]{12}:stream/[^[:space:]]+"

extern const api_service kinesis_service;

extern const api_operation kinesis_channel_operations[];
