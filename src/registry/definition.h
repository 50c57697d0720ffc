/* definition.h: the text of a schema version: a JSON Schema of draft 4, 6 or 7.
 *
 * Threads   Any.
 */
#pragma once
#include "base/digest.h"
#include "base/document.h"

// Checks that every known keyword has a value of the right form and that local references resolve.
// ST_INVALID names the place.
MUST_USE status definition_parse(const char *text, arena *mem, json_t **out, error *err);

// Equal for definitions that differ only in white space. The order of keys counts, because it
// becomes the order of a table's columns.
digest definition_fingerprint(const json_t *definition);

// The JSON Patch (RFC 6902) that turns `from` into `to`, in `mem`.
json_t *definition_diff(const json_t *from, const json_t *to, arena *mem);
