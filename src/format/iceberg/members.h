/* members.h: checked access to the members that Iceberg's JSON documents have in common.
 *
 * Failure   ST_INVALID names the key and what it should hold.
 */
#pragma once
#include "base/document.h"

// An id is a whole number that fits 32 bits and is not negative.
MUST_USE status member_id(const json_t *object, const char *key, int32_t *out, error *err);

// These leave *out alone if the member is absent or null.
MUST_USE status optional_id(const json_t *object, const char *key, int32_t *out, error *err);
MUST_USE status optional_int(const json_t *object, const char *key, int64_t *out, error *err);
MUST_USE status optional_text(const json_t *object, const char *key, const char **out, error *err);
MUST_USE status optional_array(const json_t *object, const char *key, json_t **out, error *err);
// An object whose values are all strings.
MUST_USE status optional_strings(const json_t *object, const char *key, json_t **out, error *err);

// The first object of `array` whose `key` is `id`, or null.
json_t *array_find_by_id(const json_t *array, const char *key, int64_t id);
void array_remove_by_id(json_t *array, const char *key, int64_t id);
int64_t array_highest_id(const json_t *array, const char *key); // -1 if there is none.

// Applies an update's "updates" (set-properties) or "removals" (remove-properties).
MUST_USE status properties_set(json_t *properties, const json_t *update, error *err);
MUST_USE status properties_remove(json_t *properties, const json_t *update, error *err);

// A copy of the location without slashes at its end.
const char *location_trim(const char *location, arena *mem);

// A metadata file's text: `stored` itself, or if that is gzipped, its contents in `unpacked`.
MUST_USE status metadata_unpack(slice stored, buffer *unpacked, slice *text, error *err);

// Turns any failure to read a stored file, other than ST_UNSUPPORTED, into ST_CORRUPT that names
// it.
MUST_USE status blame_metadata_file(status result, const char *name, error *err);
