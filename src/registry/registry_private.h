/* registry_private.h: what the registry's files share. Each call joins the caller's transaction. */
#pragma once
#include "registry/registry.h"

struct registry_service {
    runtime *rt;
    const profile *account;
    meta_store *meta;
};

const char *registry_arn_of(const registry_service *service, const char *region, const char *name,
                            arena *mem);

// What follows "KIND/" in a Glue ARN of this account and region.
MUST_USE status glue_arn_path(const registry_service *service, const char *region, const char *text,
                              const char *kind, arena *mem, const char **out, error *err);

MUST_USE status registry_load(registry_service *service, meta_txn *txn, registry_ref ref,
                              arena *mem, registry_info *out, error *err);
MUST_USE status registry_insert(registry_service *service, meta_txn *txn, registry_ref ref,
                                const char *description, error *err);
MUST_USE status registered_schema_load(registry_service *service, meta_txn *txn, schema_ref ref,
                                       arena *mem, registered_schema *out, error *err);
MUST_USE status schema_version_load(registry_service *service, meta_txn *txn, version_ref ref,
                                    arena *mem, schema_version *out, error *err);
MUST_USE status schema_version_add(registry_service *service, meta_txn *txn, schema_ref ref,
                                   const char *definition, arena *mem, schema_version *out,
                                   error *err);
MUST_USE status version_note_insert(meta_txn *txn, const char *version_id, version_note note,
                                    error *err);

// AWS prints the parts that a request left out as "null".
static inline const char *or_null(const char *text) {
    return text ? text : "null";
}
