#include "base/arn.h"
#include "registry/registry_private.h"
#include "store/meta/resources.h"
#include "store/meta/tags.h"

#define SELECT_SCHEMAS                                                                             \
    "SELECT s.id, s.name, r.name, s.description, s.compatibility, s.checkpoint, s.next_version,"   \
    " s.created_ms, s.updated_ms, (SELECT max(number) FROM registry_versions"                      \
    "                              WHERE schema_id = s.id AND is_available = 1)"                   \
    " FROM registry_schemas s JOIN registries r ON r.id = s.registry_id WHERE r.region = $1 "

static const char *schema_arn_of(const registry_service *service, schema_ref named, arena *mem) {
    return arn_format(mem, "glue", named.region, service->account->account, "schema/%s/%s",
                      named.registry_name, named.name);
}

// Fills in both names.
static status name_schema(const registry_service *service, schema_ref *ref, arena *mem,
                          error *err) {
    if (ref->arn ? ref->name || ref->registry_name : !ref->name || !ref->registry_name)
        return fail(err, ST_INVALID, "Give either SchemaArn, or both SchemaName and RegistryName.");
    if (!ref->arn)
        return OK;
    const char *path;
    TRY(glue_arn_path(service, ref->region, ref->arn, "schema", mem, &path, err));
    slice rest = slice_text(path);
    ref->registry_name = arena_text(mem, slice_cut(&rest, '/'));
    ref->name = arena_text(mem, rest);
    return OK;
}

status schema_ref_arns(const registry_service *service, schema_ref ref, arena *mem,
                       const char **schema_arn, const char **registry_arn, error *err) {
    TRY(name_schema(service, &ref, mem, err));
    *schema_arn = schema_arn_of(service, ref, mem);
    *registry_arn = registry_arn_of(service, ref.region, ref.registry_name, mem);
    return OK;
}

static registered_schema schema_of_row(const registry_service *service, const char *region,
                                       const meta_row *row, arena *mem) {
    schema_ref named = {region, .registry_name = row_text(row, 2), .name = row_text(row, 1)};
    return (registered_schema){
        .id = row_int(row, 0),
        .name = named.name,
        .arn = schema_arn_of(service, named, mem),
        .registry_name = named.registry_name,
        .registry_arn = registry_arn_of(service, region, named.registry_name, mem),
        .description = row_text(row, 3),
        .mode = (compatibility)text_index(compatibility_names, row_text(row, 4)),
        .checkpoint = row_int(row, 5),
        .next_version = row_int(row, 6),
        .created_ms = row_int(row, 7),
        .updated_ms = row_int(row, 8),
        .latest_version = row_int(row, 9),
    };
}

status registered_schema_load(registry_service *service, meta_txn *txn, schema_ref ref, arena *mem,
                              registered_schema *out, error *err) {
    schema_ref named = ref;
    TRY(name_schema(service, &named, mem, err));
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL(SELECT_SCHEMAS "AND r.name = $2 AND s.name = $3", ref.region,
                       named.registry_name, named.name),
                   mem, &rows, err));
    if (!rows.len)
        return fail(err, ST_NOT_FOUND,
                    "Schema is not found. RegistryName: %s, SchemaName: %s, SchemaArn: %s",
                    or_null(ref.registry_name), or_null(ref.name), or_null(ref.arn));
    *out = schema_of_row(service, ref.region, rows.items, mem);
    return OK;
}

static status load_or_make_registry(registry_service *service, meta_txn *txn, registry_ref ref,
                                    arena *mem, registry_info *out, error *err) {
    status loaded = registry_load(service, txn, ref, mem, out, err);
    if (loaded.code != ST_NOT_FOUND || !text_equal(ref.name, DEFAULT_REGISTRY_NAME))
        return loaded;
    TRY(registry_insert(service, txn, ref, NULL, err));
    return registry_load(service, txn, ref, mem, out, err);
}

static status insert_schema(registry_service *service, meta_txn *txn, const registry_info *registry,
                            const schema_request *request, error *err) {
    int64_t id;
    TRY(meta_next_id(txn, "registry_schemas", &id, err));
    status inserted =
        meta_run(txn,
                 SQL("INSERT INTO registry_schemas VALUES ($1, $2, $3, $4, $5, 1, 1, $6, $6)", id,
                     registry->id, request->name, request->description,
                     compatibility_names[request->mode], clock_now_ms(&service->rt->clock)),
                 err);
    if (inserted.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "Schema already exists. RegistryName: %s, SchemaName: %s",
                    registry->name, request->name);
    return inserted;
}

status registry_create_schema(registry_service *service, const schema_request *request, arena *mem,
                              schema_version *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    registry_info registry;
    TRY(load_or_make_registry(service, txn, request->registry, mem, &registry, err));
    TRY(insert_schema(service, txn, &registry, request, err));

    schema_ref ref = {request->registry.region, registry.name, request->name};
    *out = (schema_version){0};
    if (request->definition)
        TRY(schema_version_add(service, txn, ref, request->definition, mem, out, err));
    TRY(registered_schema_load(service, txn, ref, mem, &out->owner, err));
    TRY(tags_put(txn, out->owner.arn, request->tags, err));
    return meta_commit(txn, err);
}

status registry_get_schema(registry_service *service, schema_ref ref, arena *mem,
                           registered_schema *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->meta, &txn, err));
    return registered_schema_load(service, txn, ref, mem, out, err);
}

static status find_checkpoint(registry_service *service, meta_txn *txn, version_ref ref, arena *mem,
                              int64_t *number, error *err) {
    schema_version version;
    TRY(schema_version_load(service, txn, ref, mem, &version, err));
    if (!version.is_available)
        return fail(err, ST_INVALID, "Version %lld is not AVAILABLE, so it cannot be a checkpoint.",
                    (long long)version.number);
    *number = version.number;
    return OK;
}

status registry_update_schema(registry_service *service, schema_ref ref, schema_change change,
                              arena *mem, registered_schema *out, error *err) {
    if (!change.description && !change.mode && !change.checkpoint)
        return fail(err, ST_INVALID, "Give a Description, Compatibility or SchemaVersionNumber.");
    if (change.mode && !change.checkpoint && service->account->strict_aws)
        return fail(err, ST_INVALID, "A change of Compatibility needs a SchemaVersionNumber.");

    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    TRY(registered_schema_load(service, txn, ref, mem, out, err));
    if (change.checkpoint) {
        version_ref version = {ref, NULL, change.checkpoint->number, change.checkpoint->latest};
        TRY(find_checkpoint(service, txn, version, mem, &out->checkpoint, err));
    }
    if (change.description)
        out->description = change.description;
    if (change.mode)
        out->mode = *change.mode;
    out->updated_ms = clock_now_ms(&service->rt->clock);
    TRY(meta_run(txn,
                 SQL("UPDATE registry_schemas SET description = $2, compatibility = $3,"
                     " checkpoint = $4, updated_ms = $5 WHERE id = $1",
                     out->id, out->description, compatibility_names[out->mode], out->checkpoint,
                     out->updated_ms),
                 err));
    return meta_commit(txn, err);
}

status registry_delete_schema(registry_service *service, schema_ref ref, arena *mem,
                              registered_schema *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    TRY(registered_schema_load(service, txn, ref, mem, out, err));
    TRY(resource_forget(txn, out->arn, err));
    TRY(meta_run(txn, SQL("DELETE FROM registry_schemas WHERE id = $1", out->id), err));
    return meta_commit(txn, err);
}

status registry_list_schemas(registry_service *service, registry_ref within, const char *after,
                             int64_t limit, arena *mem, registered_schema_vec *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->meta, &txn, err));
    registry_info registry = {0};
    if (within.name || within.arn)
        TRY(registry_load(service, txn, within, mem, &registry, err));
    meta_rows rows;
    TRY(meta_query(txn,
                   SQL(SELECT_SCHEMAS "AND $2 IN (0, r.id) AND r.name || '/' || s.name > $3"
                                      " ORDER BY r.name || '/' || s.name LIMIT $4",
                       within.region, registry.id, after, limit),
                   mem, &rows, err));
    *out = (registered_schema_vec){0};
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out, schema_of_row(service, within.region, row, mem));
    return OK;
}
