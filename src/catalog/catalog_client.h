/* catalog_client.h: the Catalog interface: one warehouse of Iceberg tables, local or remote.
 *
 * Promise   A commit is atomic, and durable once it returns OK.
 * Failure   A missing thing is ST_NOT_FOUND, of kind "NoSuchNamespace" or "NoSuchTable"; a taken
 *           name ST_EXISTS. A commit whose requirement fails is ST_CONFLICT. After
 *           ST_UNKNOWN_OUTCOME a commit may or may not have happened; after any other failure it
 *           has not.
 * Memory    Results last until `mem` is released, which must be before the client is closed.
 * Threads   Any.
 */
#pragma once
#include "format/iceberg/metadata.h"
#include "store/object/object_store.h"

typedef struct {
    const char *namespace_name;
    const char *name;
} table_name;

// A table to create. The catalog numbers the fields afresh, so write with the schema and the spec
// that it answers with. The property "format-version" chooses that; the default is 2.
typedef struct {
    const schema *schema;
    const partition_spec *spec; // May be null.
    const sort_order *order;    // May be null.
    const json_t *properties;   // An object of strings, or null.
} table_definition;

// A new reference: those members of the REST specification's CreateTableRequest.
json_t *table_definition_to_json(const table_definition *definition);

typedef struct {
    const table_metadata *metadata;
    const char *metadata_location;
    object_store *objects; // Reaches the table's files: s3://BUCKET/KEY.
} loaded_table;

// Arrays of objects, as in the REST specification's CommitTableRequest.
typedef struct {
    const json_t *requirements; // {"type": "assert-ref-snapshot-id", "ref": "main", ...}
    const json_t *updates;      // {"action": "add-snapshot", "snapshot": ...}
} table_change;

// A backend's struct starts with this one.
typedef struct catalog_client {
    const struct catalog_backend *backend;
} catalog_client;

typedef struct catalog_backend {
    status (*create_namespace)(catalog_client *c, const char *name, error *err);
    status (*list_namespaces)(catalog_client *c, arena *mem, text_vec *names, error *err);
    status (*list_tables)(catalog_client *c, const char *namespace_name, arena *mem,
                          text_vec *names, error *err);
    status (*create_table)(catalog_client *c, table_name name, const table_definition *definition,
                           arena *mem, loaded_table *out, error *err);
    status (*load_table)(catalog_client *c, table_name name, arena *mem, loaded_table *out,
                         error *err);
    status (*commit)(catalog_client *c, table_name name, table_change change, arena *mem,
                     loaded_table *out, error *err);
    status (*drop_table)(catalog_client *c, table_name name, bool purge, error *err);
    void (*close)(catalog_client *c);
} catalog_backend;

MUST_USE static inline status client_create_namespace(catalog_client *c, const char *name,
                                                      error *err) {
    return c->backend->create_namespace(c, name, err);
}

// Both listings append every name to `names`, in `mem`.
MUST_USE static inline status client_list_namespaces(catalog_client *c, arena *mem, text_vec *names,
                                                     error *err) {
    return c->backend->list_namespaces(c, mem, names, err);
}

MUST_USE static inline status client_list_tables(catalog_client *c, const char *namespace_name,
                                                 arena *mem, text_vec *names, error *err) {
    return c->backend->list_tables(c, namespace_name, mem, names, err);
}

MUST_USE static inline status client_create_table(catalog_client *c, table_name name,
                                                  const table_definition *definition, arena *mem,
                                                  loaded_table *out, error *err) {
    return c->backend->create_table(c, name, definition, mem, out, err);
}

MUST_USE static inline status client_load_table(catalog_client *c, table_name name, arena *mem,
                                                loaded_table *out, error *err) {
    return c->backend->load_table(c, name, mem, out, err);
}

// *out is the table as the commit left it.
MUST_USE static inline status client_commit(catalog_client *c, table_name name, table_change change,
                                            arena *mem, loaded_table *out, error *err) {
    return c->backend->commit(c, name, change, mem, out, err);
}

// With `purge`, the catalog removes the table's files too.
MUST_USE static inline status client_drop_table(catalog_client *c, table_name name, bool purge,
                                                error *err) {
    return c->backend->drop_table(c, name, purge, err);
}

// Clears *c and accepts a null one.
static inline void catalog_client_close(catalog_client **c) {
    if (*c)
        (*c)->backend->close(*c);
    *c = NULL;
}
