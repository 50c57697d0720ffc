/* document.h: conveniences over jansson, which holds control-plane JSON: requests, settings and
 * Iceberg metadata. Records never go through it.
 *
 * The getters accept a null or non-object `object`, and treat a member of another type as absent.
 * What they return is borrowed from the document.
 */
#pragma once
#include "base/arena.h"

#include <jansson.h>

// The most that jansson takes for an empty object, and for a member or an element, text aside.
enum { DOC_CONTAINER_BYTES = 256, DOC_ITEM_BYTES = 128 };

// No less than the memory that doc_parse would take for this text, well formed or not.
size_t doc_tree_bytes(slice text);

// The arena holds the reference. Malformed text is ST_INVALID, with the line and column.
MUST_USE status doc_parse(slice text, arena *mem, json_t **out, error *err);
json_t *doc_keep(arena *mem, json_t *value); // Hands the caller's reference to the arena.

void doc_write(buffer *out, const json_t *value);      // Compact, in the order of insertion.
const char *doc_dump(arena *mem, const json_t *value); // The same, as a C string.

const char *doc_text(const json_t *object, const char *key); // Null if absent.
const char *doc_text_or(const json_t *object, const char *key, const char *fallback);
int64_t doc_int(const json_t *object, const char *key, int64_t fallback);
bool doc_bool(const json_t *object, const char *key, bool fallback);
json_t *doc_get(const json_t *object, const char *key); // Null if absent or JSON null.

// What a reference such as "#/definitions/a" (RFC 6901) points to within `root`, or null.
json_t *doc_resolve(const json_t *root, const char *reference);

// For documents that no input rules have checked: ST_INVALID names the key and the type wanted.
MUST_USE status doc_need_text(const json_t *object, const char *key, const char **out, error *err);
MUST_USE status doc_need_int(const json_t *object, const char *key, int64_t *out, error *err);
MUST_USE status doc_need_array(const json_t *object, const char *key, json_t **out, error *err);
MUST_USE status doc_need_object(const json_t *object, const char *key, json_t **out, error *err);

json_t *doc_string(slice text); // A new string. Bytes that are not UTF-8 become U+FFFD.

// doc_set and doc_append take over the reference to `value`. A null value sets nothing.
void doc_set(json_t *object, const char *key, json_t *value);
void doc_set_text(json_t *object, const char *key, const char *text);
void doc_set_int(json_t *object, const char *key, int64_t value);
void doc_set_bool(json_t *object, const char *key, bool value);
void doc_append(json_t *array, json_t *value);

// Each adds an empty container and lends it.
json_t *doc_set_object(json_t *object, const char *key);
json_t *doc_set_array(json_t *object, const char *key);
json_t *doc_append_object(json_t *array);
