/* load.h: sends prepared PutRecords requests to a server, and times them.
 *
 * Every request is signed afresh and none is retried. Bodies are encoded and hashed beforehand, so
 * that the generator leaves the processors to the server.
 *
 * Failure   A throttled request or record is counted. Any other refusal ends the run.
 */
#pragma once
#include "cli/server_connection.h"

typedef struct {
    slice body;
    const char *body_hash;
    size_t record_count;
    size_t data_bytes;
} load_put;

typedef struct {
    VEC(load_put) puts; // Not empty. Sent in turn, over and over.
    size_t connection_count;
    int64_t duration_ms;
    bool is_once;               // Stop after the last put, however long that takes.
    int64_t records_per_second; // 0 for as many as the server takes.
} load_plan;

typedef struct {
    int64_t started_ms; // By the system's clock.
    double seconds;
    int64_t stored_records;
    int64_t stored_bytes;
    int64_t throttled_records;
    // Of each put, sorted; on the heap. At a set rate they count from when the put was due, so
    // that a stall cannot hide by holding the next puts back.
    VEC(int64_t) latencies_ns;
} load_result;

// Adds a put of these records, in `mem`. The stream's name needs no escapes.
void load_add_put(load_plan *plan, const char *stream_name, const slice_vec *records, arena *mem);

// SIGINT and SIGTERM end the run early, as a success. Release out->latencies_ns whatever happens.
MUST_USE status load_run(const server_connection *to, const load_plan *plan, load_result *out,
                         error *err);
