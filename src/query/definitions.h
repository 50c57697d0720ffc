/* definitions.h: the named documents that SQL needs: work groups and Glue's Data Catalog.
 *
 * Each is kept as its API gave it. The work group "primary" and the database "default" exist in
 * every region from the start.
 *
 * Failure   ST_NOT_FOUND, ST_EXISTS and ST_LIMIT name the thing.
 * Threads   Any.
 */
#pragma once
#include "base/document.h"
#include "base/vec.h"
#include "store/meta/meta.h"

#define PRIMARY_WORK_GROUP "primary"

typedef enum {
    DEFINES_WORK_GROUP,
    DEFINES_CATALOG,
    DEFINES_DATABASE,
    DEFINES_TABLE
} definition_kind;

typedef struct {
    definition_kind kind;
    const char *region;
    const char *name;
    const char *database; // A table's; else null.
} definition_key;

typedef struct {
    const char *name;
    json_t *document;
    int64_t created_ms;
    int64_t updated_ms;
    int64_t version; // From 0.
} definition;

typedef VEC(definition) definition_vec;

MUST_USE status definitions_migrate(meta_store *meta, error *err);

MUST_USE status definition_create(meta_store *meta, definition_key key, const json_t *document,
                                  int64_t now_ms, error *err);
MUST_USE status definition_get(meta_store *meta, definition_key key, arena *mem, definition *out,
                               error *err);
// Stores the next version of what definition_get gave. ST_CONFLICT if another came first.
MUST_USE status definition_update(meta_store *meta, definition_key key, const definition *changed,
                                  int64_t now_ms, error *err);
// A database takes its tables with it.
MUST_USE status definition_delete(meta_store *meta, definition_key key, error *err);
// Up to `limit` whose names sort after that of `after`, which may be empty.
MUST_USE status definitions_list(meta_store *meta, definition_key after, int64_t limit, arena *mem,
                                 definition_vec *out, error *err);
