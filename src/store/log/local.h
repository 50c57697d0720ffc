/* local.h: the record logs of one machine: a directory of segment files for each stream.
 *
 * Memory    An idle log has no thread, buffer or open file: only eight bytes for each segment.
 */
#pragma once
#include "base/runtime.h"
#include "store/log/record_log.h"

typedef struct {
    const char *directory;
    uint64_t segment_bytes; // A segment is closed once it is this long.
    uint64_t reserve_bytes; // Appends are refused while less than this is free on the disk.
} local_log_options;

#define LOCAL_LOG_SEGMENT_BYTES (UINT64_C(64) << 20)

MUST_USE status local_logs_open(const runtime *rt, const local_log_options *options,
                                log_store **out, error *err);
