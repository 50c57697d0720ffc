/* pipeline.h: a stream, a table and a channel between them, made in one step with all that they
 * need.
 *
 * A pipeline is stored as nothing but those resources. It is a channel whose role has the path
 * PIPELINE_ROLE_PATH, and it has that channel's name.
 *
 * Promise   Each step needs the caller's right to take it. A refusal undoes the steps before it.
 * Threads   Any.
 */
#pragma once
#include "delivery/delivery.h"

#define PIPELINE_ROLE_PATH "/calve/pipelines/"

// All but the first two may be null or 0, for the defaults in docs/pipelines.md.
typedef struct {
    const char *region;
    const char *name;
    const char *from;            // An outside log to read, in place of a stream here.
    const json_t *from_settings; // As in stream/outside/settings.h, but for "source".
    const char *table;           // BUCKET.NAMESPACE.TABLE; at a destination, NAMESPACE.TABLE.
    const char *schema_text;     // A JSON Schema.
    const char *partition;       // As in table/layout.h.
    int64_t freshness_seconds;
    const json_t *tags; // The channel's. They win over the defaults.
} pipeline_request;

MUST_USE status pipeline_create(delivery_service *service, const caller_rights *caller,
                                const pipeline_request *request, arena *mem, channel *out,
                                error *err);

// Deletes the channel, its role, its schema and its source's settings. The table and the dead
// letters stay.
MUST_USE status pipeline_delete(delivery_service *service, const caller_rights *caller,
                                const channel *c, bool with_stream, error *err);

bool channel_is_pipeline(const channel *c);
