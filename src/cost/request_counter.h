/* request_counter.h: an object store that counts the requests that it passes on to another.
 *
 * An object that is written or read counts once, however many parts or ranges that takes.
 *
 * Memory    The inner store outlives the counter, and is not closed with it.
 */
#pragma once
#include "store/object/object_store.h"
#include "telemetry/telemetry.h"

typedef enum { REQUESTS_PUT, REQUESTS_GET, REQUESTS_LIST, REQUESTS_KIND_COUNT } request_class;

metric_key request_metric_key(request_class which);
object_store *request_counter_open(object_store *inner, telemetry *t);
object_store *request_counter_inner(object_store *store);
