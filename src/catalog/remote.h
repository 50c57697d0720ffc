/* remote.h: a catalog or a bucket somewhere else, described by settings.
 *
 * Settings are a JSON object of strings. They have one set of names, which docs/writing.md lists,
 * as flags of the client commands, in stored destinations and in libcalve.
 *
 * Failure   Bad settings are ST_INVALID, and the error names the setting.
 * Memory    What is opened is closed when `mem` is released. It copies the settings.
 * Threads   Any.
 */
#pragma once
#include "catalog/catalog_client.h"
#include "net/http/client.h"

// A source has the settings of stream/outside/settings.h instead, and cannot be opened here.
typedef enum { REMOTE_TABLES, REMOTE_BUCKET, REMOTE_SOURCE } remote_kind;

// Outlives what is opened with it.
typedef struct {
    http_client *http;
    credentials *keys;  // For settings that have none. May be null.
    const char *region; // The same.
} remote_defaults;

extern const char *const remote_setting_names[]; // Ends with null.
bool remote_setting_is_secret(const char *name);

remote_kind remote_kind_of(const json_t *settings);
MUST_USE status remote_check_settings(const json_t *settings, error *err); // Sends nothing.

MUST_USE status remote_open_catalog(const json_t *settings, const remote_defaults *defaults,
                                    arena *mem, catalog_client **out, error *err);
MUST_USE status remote_open_bucket(const json_t *settings, const remote_defaults *defaults,
                                   arena *mem, object_store **out, error *err);

// Lists a catalog's namespaces, or a bucket's first key, and says in words what it found. A failure
// also says which setting or permission to look at.
MUST_USE status remote_probe(const json_t *settings, const remote_defaults *defaults, arena *mem,
                             const char **finding, error *err);

// Takes NAMESPACE.TABLE. Further dots separate the levels of a nested namespace.
MUST_USE bool table_name_parse(slice text, arena *mem, table_name *out);
