/* entries.h: the names of tables and views, and what they point at. No metadata is read here.
 *
 * Failures, memory and threads are as in catalog.h. A `version_token` may be null; one that is not
 * the entry's is ST_CONFLICT. These calls act for ordinary clients: they refuse managed tables.
 */
#pragma once
#include "catalog/containers.h"

typedef struct {
    VEC(catalog_entry) entries; // By name, and then by namespace.
    const char *next;           // Null on the last page.
} entry_page;

typedef struct {
    char text[21];
} version_token_text;

// A function of the metadata location alone, as on AWS.
version_token_text entry_version_token(const catalog_entry *entry);

// `namespace_name` may be null, for the whole bucket.
MUST_USE status catalog_list_entries(catalog_service *catalog, const table_bucket *bucket,
                                     const char *namespace_name, bool views, page_request request,
                                     arena *mem, entry_page *out, error *err);

// The tables of every region that were modified at or after `since_ms`, in the order of their ids.
MUST_USE status catalog_list_modified(catalog_service *catalog, int64_t since_ms,
                                      page_request request, arena *mem, entry_page *out,
                                      error *err);

// Moves the time at which the table was modified, for a change that is kept elsewhere.
MUST_USE status catalog_touch(catalog_service *catalog, const catalog_entry *entry, error *err);

// Whether a table bucket has this id, or a table that is live or could be registered again.
MUST_USE status catalog_knows_id(catalog_service *catalog, const char *id, bool *out, error *err);

MUST_USE status catalog_rename(catalog_service *catalog, const catalog_entry *entry,
                               const char *version_token, const char *new_namespace,
                               const char *new_name, error *err);

// ST_INVALID unless catalog_set_metadata_location would take this location.
MUST_USE status entry_check_metadata_location(const catalog_entry *entry, const char *location,
                                              error *err);

// Points the table at another metadata file inside its warehouse, which need not exist yet.
MUST_USE status catalog_set_metadata_location(catalog_service *catalog, const catalog_entry *entry,
                                              const char *version_token, const char *location,
                                              error *err);

// With `purge`, the warehouse is emptied: before this returns if it is small, otherwise soon after,
// and in any case after a restart. Files in a general purpose bucket are never removed.
MUST_USE status catalog_drop(catalog_service *catalog, const catalog_entry *entry,
                             const char *version_token, bool purge, error *err);
