/* tags.h: the tags of every kind of resource, by ARN, as a JSON object of strings.
 *
 * Each call joins the caller's transaction, so tags come and go together with their resource.
 */
#pragma once
#include "base/document.h"
#include "store/meta/meta.h"

enum { TAGS_PER_RESOURCE = 50 };

// Adds or overwrites; `tags` may be null. ST_INVALID for a key that starts "aws:" or a bad length,
// and ST_LIMIT if the resource would have too many.
MUST_USE status tags_put(meta_txn *txn, const char *resource_arn, const json_t *tags, error *err);
MUST_USE status tags_get(meta_txn *txn, const char *resource_arn, arena *mem, json_t **out,
                         error *err); // Sorted by key.
MUST_USE status tags_remove(meta_txn *txn, const char *resource_arn, const json_t *keys,
                            error *err); // An array; absent keys are fine.
MUST_USE status tags_remove_all(meta_txn *txn, const char *resource_arn, error *err);
