/* measured.h: the whole account's usage in the last few days, scaled to a month.
 *
 * All of it is read from what is stored, so every node of a cluster gives the same answer. It lists
 * every object, so it is not cheap.
 *
 * Threads   Any.
 */
#pragma once
#include "catalog/catalog.h"
#include "cost/items.h"
#include "stream/streams.h"
#include "telemetry/telemetry.h"

typedef struct {
    runtime *rt;
    meta_store *meta;
    object_store *objects;
    telemetry *telemetry;
    stream_service *streams;
    bucket_service *buckets;
    catalog_service *catalog;
} usage_sources;

// Sets the report's "basis", "window", "usage" and "notes". The window starts `days` ago, or with
// the first usage if that came later.
MUST_USE status usage_measure(const usage_sources *from, int64_t days, json_t *report, error *err);
