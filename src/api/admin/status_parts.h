/* status_parts.h: the three parts of a pipeline, as GetStatus shows them.
 *
 * Each function adds its member to the pipeline, or adds nothing if the caller may not see it.
 */
#pragma once
#include "api/admin/channels.h"
#include "catalog/catalog.h"
#include "stream/streams.h"
#include "telemetry/history.h"

typedef struct {
    api_call *call;
    int64_t now_ms;
    metric_window window; // Whole minutes, of which the last is running.
    bool shows_figures;   // The caller may read metrics.
} status_view;

status_view status_view_of(api_call *call, int64_t minutes);
bool status_is_troubled(const status_view *view, const channel *c); // Stuck or behind.

MUST_USE status status_add_stream(const status_view *view, const stream_identity *s,
                                  json_t *pipeline, error *err);
// Also sets the pipeline's "state" and "reason".
MUST_USE status status_add_channel(const status_view *view, const channel *c, json_t *pipeline,
                                   error *err);
MUST_USE status status_add_table(const status_view *view, const catalog_entry *entry,
                                 json_t *pipeline, error *err);
