/* registry.h: the schema registry: registries hold schemas, and schemas hold numbered versions.
 *
 * Promise   A version's definition never changes, and neither its id nor its number is reused.
 * Failure   What is missing is ST_NOT_FOUND. Its text starts "Schema is not found." or "Schema
 *           version is not found.", because AWS's Java serializer branches on those words.
 * Threads   Any.
 * Memory    Results are in `mem`.
 */
#pragma once
#include "base/document.h"
#include "base/profile.h"
#include "base/runtime.h"
#include "registry/compatibility.h"
#include "store/meta/meta.h"

#define DEFAULT_REGISTRY_NAME "default-registry"

typedef struct registry_service registry_service;

// Each reference has an ARN or names, as the caller gave them.
typedef struct {
    const char *region;
    const char *name;
    const char *arn;
} registry_ref;

typedef struct {
    const char *region;
    const char *registry_name;
    const char *name;
    const char *arn;
} schema_ref;

// An id, or else a schema with a number or `latest`.
typedef struct {
    schema_ref schema; // Its region is always set.
    const char *id;
    int64_t number;
    bool latest;
} version_ref;

typedef struct {
    int64_t id;
    const char *name;
    const char *arn;
    const char *description; // May be null.
    int64_t created_ms;
    int64_t updated_ms;
} registry_info;

typedef struct {
    int64_t id;
    const char *name;
    const char *arn;
    const char *registry_name;
    const char *registry_arn;
    const char *description; // May be null.
    compatibility mode;
    int64_t checkpoint;     // The *_ALL modes look no further back than this version.
    int64_t latest_version; // The newest that is available, or 0.
    int64_t next_version;
    int64_t created_ms;
    int64_t updated_ms;
} registered_schema;

typedef struct {
    const char *id;
    int64_t number;
    const char *definition; // Null in listings.
    bool is_available;      // False if it failed the compatibility check.
    int64_t created_ms;
    registered_schema owner;
} schema_version;

typedef struct {
    const char *key;
    const char *value;
    int64_t created_ms;
} version_note;

typedef VEC(registry_info) registry_info_vec;
typedef VEC(registered_schema) registered_schema_vec;
typedef VEC(schema_version) schema_version_vec;
typedef VEC(version_note) version_note_vec;
typedef VEC(int64_t) version_number_vec;

MUST_USE status registry_open(runtime *rt, const profile *account, meta_store *meta,
                              registry_service **out, error *err);
void registry_close(registry_service **service);

// The ARNs that a reference stands for, whether or not anything is there. ST_INVALID if it is
// incomplete or malformed.
MUST_USE status registry_ref_arn(const registry_service *service, registry_ref ref, arena *mem,
                                 const char **out, error *err);
MUST_USE status schema_ref_arns(const registry_service *service, schema_ref ref, arena *mem,
                                const char **schema_arn, const char **registry_arn, error *err);

// Registries. Listings give up to `limit` items in order of name, starting after `after`.
MUST_USE status registry_create(registry_service *service, registry_ref ref,
                                const char *description, const json_t *tags, arena *mem,
                                registry_info *out, error *err);
MUST_USE status registry_get(registry_service *service, registry_ref ref, arena *mem,
                             registry_info *out, error *err);
MUST_USE status registry_update(registry_service *service, registry_ref ref,
                                const char *description, arena *mem, registry_info *out,
                                error *err);
// Takes its schemas with it.
MUST_USE status registry_delete(registry_service *service, registry_ref ref, arena *mem,
                                registry_info *out, error *err);
MUST_USE status registry_list(registry_service *service, const char *region, const char *after,
                              int64_t limit, arena *mem, registry_info_vec *out, error *err);

// Schemas.
typedef struct {
    registry_ref registry; // The default registry is made when it is first used.
    const char *name;
    const char *description; // May be null.
    compatibility mode;
    const char *definition; // May be null: the schema then has no version yet.
    const json_t *tags;
} schema_request;

typedef struct {
    const char *description; // Null: unchanged.
    const compatibility *mode;
    const version_ref *checkpoint; // Only its number or `latest` matters.
} schema_change;

// `out` is the first version. Without a definition, only out->owner is set.
MUST_USE status registry_create_schema(registry_service *service, const schema_request *request,
                                       arena *mem, schema_version *out, error *err);
MUST_USE status registry_get_schema(registry_service *service, schema_ref ref, arena *mem,
                                    registered_schema *out, error *err);
MUST_USE status registry_update_schema(registry_service *service, schema_ref ref,
                                       schema_change change, arena *mem, registered_schema *out,
                                       error *err);
MUST_USE status registry_delete_schema(registry_service *service, schema_ref ref, arena *mem,
                                       registered_schema *out, error *err);
// Of one registry, or of the whole region if `within` names none. `after` is "REGISTRY/SCHEMA".
MUST_USE status registry_list_schemas(registry_service *service, registry_ref within,
                                      const char *after, int64_t limit, arena *mem,
                                      registered_schema_vec *out, error *err);

// Versions. Registering a definition again returns its version. An incompatible one is stored as
// unavailable, with the cause in a note under FAILURE_NOTE_KEY.
#define FAILURE_NOTE_KEY "calve:failure"

MUST_USE status registry_add_version(registry_service *service, schema_ref ref,
                                     const char *definition, arena *mem, schema_version *out,
                                     error *err);
MUST_USE status registry_get_version(registry_service *service, version_ref ref, arena *mem,
                                     schema_version *out, error *err);
MUST_USE status registry_find_definition(registry_service *service, schema_ref ref,
                                         const char *definition, arena *mem, schema_version *out,
                                         error *err);
MUST_USE status registry_list_versions(registry_service *service, schema_ref ref, int64_t after,
                                       int64_t limit, arena *mem, schema_version_vec *out,
                                       error *err);
// `missing` gets the numbers in the range that did not exist.
MUST_USE status registry_delete_versions(registry_service *service, schema_ref ref, int64_t first,
                                         int64_t last, arena *mem, version_number_vec *missing,
                                         error *err);

// Notes are what AWS calls a version's metadata. A key may have several values.
MUST_USE status registry_add_note(registry_service *service, version_ref ref, version_note note,
                                  arena *mem, schema_version *version, error *err);
MUST_USE status registry_remove_note(registry_service *service, version_ref ref, version_note note,
                                     arena *mem, schema_version *version, error *err);
// By key, and newest first within a key.
MUST_USE status registry_list_notes(registry_service *service, version_ref ref, arena *mem,
                                    schema_version *version, version_note_vec *out, error *err);

// Tags of a registry or a schema. `add` is an object and `remove` an array; either may be null.
MUST_USE status registry_change_tags(registry_service *service, const char *region,
                                     const char *resource_arn, const json_t *add,
                                     const json_t *remove, error *err);
MUST_USE status registry_get_tags(registry_service *service, const char *region,
                                  const char *resource_arn, arena *mem, json_t **out, error *err);
