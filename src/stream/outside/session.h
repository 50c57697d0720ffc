/* session.h: one connection to an outside log, for outside.c, which replaces it when it fails.
 *
 * A session is a channel_source with no `release` and no `watch`. Its `oldest_unread` asks the log,
 * and is what the watcher polls.
 *
 * Failure   ST_INVALID and ST_CONFLICT are only ever about a place. Any other but ST_THROTTLED ends
 *           the session.
 * Threads   One at a time, for the session and its reader together.
 */
#pragma once
#include "stream/outside/outside.h"
#include "stream/outside/settings.h"

// The member of a place that is not a shard: it tells this log from any other of the same name.
#define PLACE_LOG "log"

enum { SESSION_PATIENCE_MS = 10000 }; // With a log that says nothing.

// All of it outlives the session.
typedef struct {
    const outside_options *options;
    const json_t *settings;
    const atomic_bool *is_closing;
    outside_address address;
} session_request;

static inline bool session_is_cancelled(const session_request *request) {
    return atomic_load(request->is_closing) || atomic_load(request->options->is_stopping);
}

MUST_USE status kafka_connect(const session_request *request, channel_source **out, error *err);
MUST_USE status kinesis_connect(const session_request *request, channel_source **out, error *err);
