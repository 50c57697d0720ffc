/* outside.h: a Kafka topic or a Kinesis stream, as a channel's source.
 *
 * Nothing is kept at the other end: no consumer group, no lease table. It cannot be asked to keep
 * records either, so source_release only tells the watcher where to look for new ones.
 *
 * Failure   Opening sends nothing and cannot fail. A log that is out of reach fails each call with
 *           the reason. While the source is watched those calls fail at once, and only the
 *           watcher's own thread waits for the log to come back.
 * Threads   As in source.h, but there is one reader at a time.
 * Memory    An open reader counts against the runtime's delivery_memory.
 */
#pragma once
#include "base/runtime.h"
#include "net/http/client.h"
#include "stream/source.h"

#include <stdatomic.h>

// All but the name outlive the source.
typedef struct {
    runtime *rt;
    http_client *http;
    credentials *own_keys;          // For a Kinesis stream whose settings have none.
    const atomic_bool *is_stopping; // Once it is set, calls fail soon.

    // Gives those of settings.h. It is asked again for each reader, so a change to them holds.
    status (*load_settings)(void *context, const char *name, arena *mem, json_t **out, error *err);
    void *context;
    const char *name;
} outside_options;

channel_source *outside_open(const outside_options *options);
