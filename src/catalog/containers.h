/* containers.h: table buckets and namespaces. Failures, memory and threads are as in catalog.h.
 *
 * A taken name is ST_EXISTS, a container that is not empty ST_IN_USE, a quota ST_LIMIT. Callers
 * check the names of new things, by the rules of their protocol.
 */
#pragma once
#include "catalog/catalog.h"

// One page of a listing, in the order of names.
typedef struct {
    const char *prefix; // May be null.
    const char *after;  // An earlier page's `next`; may be null or empty.
    size_t limit;       // More than 0.
} page_request;

typedef struct {
    VEC(table_bucket) buckets;
    const char *next; // Null on the last page.
} table_bucket_page;

typedef struct {
    const char *id;
    const char *name;
    int64_t created_ms;
} namespace_info;

typedef struct {
    VEC(namespace_info) namespaces;
    const char *next; // Null on the last page.
} namespace_page;

// Fills in the id, the ARN and the time of *bucket. `tags` may be null.
MUST_USE status catalog_create_bucket(catalog_service *catalog, table_bucket *bucket,
                                      const json_t *tags, arena *mem, error *err);
MUST_USE status catalog_list_buckets(catalog_service *catalog, const char *region,
                                     page_request request, arena *mem, table_bucket_page *out,
                                     error *err);
MUST_USE status catalog_note_encryption(catalog_service *catalog, const table_bucket *bucket,
                                        bool has_setting, error *err);
// Also removes the files of tables that were dropped from it without a purge.
MUST_USE status catalog_delete_bucket(catalog_service *catalog, const table_bucket *bucket,
                                      error *err);

// `properties` is an object of strings, or null.
MUST_USE status catalog_create_namespace(catalog_service *catalog, const table_bucket *bucket,
                                         const char *name, const json_t *properties, error *err);
// `properties` may be null.
MUST_USE status catalog_get_namespace(catalog_service *catalog, const table_bucket *bucket,
                                      const char *name, arena *mem, namespace_info *out,
                                      json_t **properties, error *err);
MUST_USE status catalog_list_namespaces(catalog_service *catalog, const table_bucket *bucket,
                                        page_request request, arena *mem, namespace_page *out,
                                        error *err);
// `updates` is an object of strings and `removals` an array of keys; either may be null. *before
// gets the properties as they were.
MUST_USE status catalog_update_namespace(catalog_service *catalog, const table_bucket *bucket,
                                         const char *name, const json_t *updates,
                                         const json_t *removals, arena *mem, json_t **before,
                                         error *err);
MUST_USE status catalog_delete_namespace(catalog_service *catalog, const table_bucket *bucket,
                                         const char *name, error *err);

// The tags of a table bucket, or with `entry`, of that table. See store/meta/tags.h.
typedef struct {
    const table_bucket *bucket;
    const catalog_entry *entry; // May be null.
} tagged_resource;

MUST_USE status catalog_get_tags(catalog_service *catalog, tagged_resource resource, arena *mem,
                                 json_t **out, error *err);
// Either change may be null.
MUST_USE status catalog_change_tags(catalog_service *catalog, tagged_resource resource,
                                    const json_t *added, const json_t *removed_keys, error *err);
