/* audit.h: checking Calve's own objects, wherever their bytes are. */
#pragma once
#include "base/findings.h"
#include "store/object/object_store.h"

// Reads every object, and holds it to its length and, where its ETag is one, its MD5.
MUST_USE status objects_check(object_store *view, findings *found, uint64_t *object_count,
                              error *err);
