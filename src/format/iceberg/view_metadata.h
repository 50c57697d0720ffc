/* view_metadata.h: an Iceberg view's metadata file, format version 1. It is small, so it stays
 * JSON.
 *
 * Failure   As for tables: see metadata.h and metadata_update.h. Two queries in one dialect are
 *           ST_INVALID, of kind "RepeatedDialect".
 * Memory    Results are held by `mem`, and are not to be changed.
 * Threads   Any.
 */
#pragma once
#include "base/document.h"

MUST_USE status view_parse(slice text, const char *name, arena *mem, const json_t **out,
                           error *err);

// From a CreateViewRequest's "schema", "view-version" and "properties".
MUST_USE status view_create(const json_t *request, const char *location, int64_t now_ms, arena *mem,
                            const json_t **out, error *err);

// Checks the requirements and applies the updates. *out is `base` if nothing changes.
MUST_USE status view_apply(const json_t *base, const json_t *requirements, const json_t *updates,
                           int64_t now_ms, arena *mem, const json_t **out, error *err);
