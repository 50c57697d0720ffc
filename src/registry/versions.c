#include "base/random.h"
#include "registry/definition.h"
#include "registry/registry_private.h"

enum { MAX_VERSIONS_PER_DELETE = 25 };

#define VERSION_COLUMNS "id, number, is_available, created_ms"
#define SELECT_VERSION "SELECT " VERSION_COLUMNS ", definition FROM registry_versions "

static schema_version version_of_row(const meta_row *row, const registered_schema *owner) {
    return (schema_version){
        .id = row_text(row, 0),
        .number = row_int(row, 1),
        .is_available = row_int(row, 2),
        .created_ms = row_int(row, 3),
        .definition = row_text(row, 4),
        .owner = *owner,
    };
}

static status version_not_found(version_ref ref, arena *mem, error *err) {
    if (ref.id)
        return fail(err, ST_NOT_FOUND, "Schema version is not found. SchemaVersionId: %s", ref.id);
    const char *number = ref.number ? arena_format(mem, "%lld", (long long)ref.number) : NULL;
    return fail(err, ST_NOT_FOUND,
                "Schema version is not found. RegistryName: %s, SchemaName: %s, SchemaArn: %s, "
                "VersionNumber: %s, isLatestVersion: %s",
                or_null(ref.schema.registry_name), or_null(ref.schema.name),
                or_null(ref.schema.arn), or_null(number), ref.latest ? "true" : "false");
}

// Turns a reference by id into one by schema and number.
static status locate_id(meta_txn *txn, version_ref *ref, arena *mem, error *err) {
    if (ref->schema.arn || ref->schema.name || ref->number || ref->latest)
        return fail(err, ST_INVALID,
                    "Give either SchemaVersionId, or SchemaId with SchemaVersionNumber.");
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT r.name, s.name, v.number FROM registry_versions v"
                       " JOIN registry_schemas s ON s.id = v.schema_id"
                       " JOIN registries r ON r.id = s.registry_id"
                       " WHERE v.id = $1 AND r.region = $2",
                       ref->id, ref->schema.region),
                   mem, &rows, err));
    if (!rows.len)
        return version_not_found(*ref, mem, err);
    ref->schema.registry_name = row_text(rows.items, 0);
    ref->schema.name = row_text(rows.items, 1);
    ref->number = row_int(rows.items, 2);
    return OK;
}

status schema_version_load(registry_service *service, meta_txn *txn, version_ref ref, arena *mem,
                           schema_version *out, error *err) {
    if (ref.id)
        TRY(locate_id(txn, &ref, mem, err));
    if (ref.latest == (ref.number != 0))
        return fail(err, ST_INVALID,
                    "SchemaVersionNumber needs either VersionNumber or LatestVersion.");
    registered_schema owner;
    TRY(registered_schema_load(service, txn, ref.schema, mem, &owner, err));
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL(SELECT_VERSION "WHERE schema_id = $1 AND number = $2", owner.id,
                       ref.latest ? owner.latest_version : ref.number),
                   mem, &rows, err));
    if (!rows.len)
        return version_not_found(ref, mem, err);
    *out = version_of_row(rows.items, &owner);
    return OK;
}

// Leaves out->id null if the schema has no such version.
static status find_same(meta_txn *txn, const registered_schema *owner, const json_t *definition,
                        arena *mem, schema_version *out, error *err) {
    digest fingerprint = definition_fingerprint(definition);
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL(SELECT_VERSION "WHERE schema_id = $1 AND fingerprint = $2", owner->id,
                       digest_view(&fingerprint)),
                   mem, &rows, err));
    *out = rows.len ? version_of_row(rows.items, owner) : (schema_version){.owner = *owner};
    return OK;
}

// ST_INVALID says which version the candidate does not agree with, and how.
static status check_candidate(meta_txn *txn, const registered_schema *owner,
                              const json_t *candidate, error *err) {
    int64_t oldest =
        compatibility_is_transitive(owner->mode) ? owner->checkpoint : owner->latest_version;
    for (int64_t number = owner->latest_version; number >= oldest; number--) {
        SCOPED(arena_release) arena mem = {0};
        meta_rows rows;
        TRY(meta_query(txn,
                       SQL(SELECT_VERSION
                           "WHERE schema_id = $1 AND number = $2 AND is_available = 1",
                           owner->id, number),
                       &mem, &rows, err));
        if (!rows.len)
            continue;
        json_t *older;
        TRY(doc_parse(slice_text(row_text(rows.items, 4)), &mem, &older, err));
        TRY_IN(compatibility_check(owner->mode, older, candidate, err), err,
               "Not %s compatible with version %lld", compatibility_names[owner->mode],
               (long long)number);
    }
    return OK;
}

static status insert_version(registry_service *service, meta_txn *txn, const char *region,
                             const json_t *parsed, const schema_version *version, error *err) {
    int64_t count;
    TRY(meta_query_int(txn,
                       SQL("SELECT count(*) FROM registry_versions v"
                           " JOIN registry_schemas s ON s.id = v.schema_id"
                           " JOIN registries r ON r.id = s.registry_id WHERE r.region = $1",
                           region),
                       &count, err));
    TRY(profile_check_quota(service->account, QUOTA_SCHEMA_VERSIONS, count + 1, err));
    digest fingerprint = definition_fingerprint(parsed);
    TRY(meta_run(txn,
                 SQL("INSERT INTO registry_versions VALUES ($1, $2, $3, $4, $5, $6, $7)",
                     version->id, version->owner.id, version->number, version->is_available,
                     version->created_ms, digest_view(&fingerprint), version->definition),
                 err));
    return meta_run(txn,
                    SQL("UPDATE registry_schemas SET next_version = $2, updated_ms = $3"
                        " WHERE id = $1",
                        version->owner.id, version->number + 1, version->created_ms),
                    err);
}

status schema_version_add(registry_service *service, meta_txn *txn, schema_ref ref,
                          const char *definition, arena *mem, schema_version *out, error *err) {
    registered_schema owner;
    TRY(registered_schema_load(service, txn, ref, mem, &owner, err));
    json_t *parsed;
    TRY(definition_parse(definition, mem, &parsed, err));
    TRY(find_same(txn, &owner, parsed, mem, out, err));
    if (out->is_available)
        return OK;
    if (owner.mode == COMPATIBILITY_DISABLED && owner.latest_version)
        return fail(err, ST_INVALID, "Compatibility DISABLED does not allow versioning.");

    status verdict = check_candidate(txn, &owner, parsed, err);
    if (failed(verdict) && verdict.code != ST_INVALID)
        return verdict;
    if (out->id && failed(verdict))
        return OK;
    const char *cause = failed(verdict) ? arena_copy_text(mem, err->text) : NULL;
    if (out->id) // It failed before, under another mode or against other versions.
        TRY(meta_run(txn, SQL("DELETE FROM registry_versions WHERE id = $1", out->id), err));

    *out = (schema_version){
        .id = arena_copy_text(mem, uuid_random().text),
        .number = owner.next_version,
        .definition = definition,
        .is_available = !cause,
        .created_ms = clock_now_ms(&service->rt->clock),
        .owner = owner,
    };
    TRY(insert_version(service, txn, ref.region, parsed, out, err));
    version_note note = {FAILURE_NOTE_KEY, cause, out->created_ms};
    return cause ? version_note_insert(txn, out->id, note, err) : OK;
}

status registry_add_version(registry_service *service, schema_ref ref, const char *definition,
                            arena *mem, schema_version *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    TRY(schema_version_add(service, txn, ref, definition, mem, out, err));
    return meta_commit(txn, err);
}

status registry_get_version(registry_service *service, version_ref ref, arena *mem,
                            schema_version *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->meta, &txn, err));
    return schema_version_load(service, txn, ref, mem, out, err);
}

status registry_find_definition(registry_service *service, schema_ref ref, const char *definition,
                                arena *mem, schema_version *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->meta, &txn, err));
    registered_schema owner;
    TRY(registered_schema_load(service, txn, ref, mem, &owner, err));
    json_t *parsed;
    TRY(definition_parse(definition, mem, &parsed, err));
    TRY(find_same(txn, &owner, parsed, mem, out, err));
    return out->id ? OK : version_not_found((version_ref){ref}, mem, err);
}

status registry_list_versions(registry_service *service, schema_ref ref, int64_t after,
                              int64_t limit, arena *mem, schema_version_vec *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->meta, &txn, err));
    registered_schema owner;
    TRY(registered_schema_load(service, txn, ref, mem, &owner, err));
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL("SELECT " VERSION_COLUMNS ", NULL FROM registry_versions"
                       " WHERE schema_id = $1 AND number > $2 ORDER BY number LIMIT $3",
                       owner.id, after, limit),
                   mem, &rows, err));
    *out = (schema_version_vec){0};
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out, version_of_row(row, &owner));
    return OK;
}

status registry_delete_versions(registry_service *service, schema_ref ref, int64_t first,
                                int64_t last, arena *mem, version_number_vec *missing, error *err) {
    if (first < 1 || last < first || last - first >= MAX_VERSIONS_PER_DELETE)
        return fail(err, ST_INVALID, "Versions must be an ascending range of 1 to %d versions.",
                    MAX_VERSIONS_PER_DELETE);
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    registered_schema owner;
    TRY(registered_schema_load(service, txn, ref, mem, &owner, err));
    if (first == 1)
        return fail(err, ST_INVALID, "Version 1 goes only with its schema. Use DeleteSchema.");
    if (first <= owner.checkpoint && owner.checkpoint <= last)
        return fail(err, ST_INVALID, "Version %lld is the checkpoint. Move it with UpdateSchema.",
                    (long long)owner.checkpoint);

    *missing = (version_number_vec){0};
    for (int64_t offset = 0; offset <= last - first; offset++) {
        int64_t deleted;
        TRY(meta_change(txn,
                        SQL("DELETE FROM registry_versions WHERE schema_id = $1 AND number = $2",
                            owner.id, first + offset),
                        &deleted, err));
        if (!deleted)
            VEC_PUSH_IN(mem, missing, first + offset);
    }
    return meta_commit(txn, err);
}
