#include "base/arn.h"
#include "base/memory.h"
#include "registry/registry_private.h"
#include "store/meta/resources.h"
#include "store/meta/tags.h"

static const char *const migrations[] = {
    "CREATE TABLE registries ("
    "  id BIGINT PRIMARY KEY, region TEXT NOT NULL, name TEXT NOT NULL, description TEXT,"
    "  created_ms BIGINT NOT NULL, updated_ms BIGINT NOT NULL, UNIQUE (region, name));"
    "CREATE TABLE registry_schemas ("
    "  id BIGINT PRIMARY KEY,"
    "  registry_id BIGINT NOT NULL REFERENCES registries (id) ON DELETE CASCADE,"
    "  name TEXT NOT NULL, description TEXT, compatibility TEXT NOT NULL,"
    "  checkpoint BIGINT NOT NULL, next_version BIGINT NOT NULL,"
    "  created_ms BIGINT NOT NULL, updated_ms BIGINT NOT NULL, UNIQUE (registry_id, name));"
    "CREATE TABLE registry_versions ("
    "  id TEXT PRIMARY KEY,"
    "  schema_id BIGINT NOT NULL REFERENCES registry_schemas (id) ON DELETE CASCADE,"
    "  number BIGINT NOT NULL, is_available BIGINT NOT NULL, created_ms BIGINT NOT NULL,"
    "  fingerprint BYTEA NOT NULL, definition TEXT NOT NULL,"
    "  UNIQUE (schema_id, number), UNIQUE (schema_id, fingerprint));"
    "CREATE TABLE registry_notes ("
    "  version_id TEXT NOT NULL REFERENCES registry_versions (id) ON DELETE CASCADE,"
    "  key TEXT NOT NULL, value TEXT NOT NULL, created_ms BIGINT NOT NULL,"
    "  PRIMARY KEY (version_id, key, value));",
    NULL,
};

#define SELECT_REGISTRIES "SELECT id, name, description, created_ms, updated_ms FROM registries "

status registry_open(runtime *rt, const profile *account, meta_store *meta, registry_service **out,
                     error *err) {
    TRY(meta_migrate(meta, "registry", migrations, err));
    *out = NEW(registry_service);
    **out = (registry_service){.rt = rt, .account = account, .meta = meta};
    return OK;
}

void registry_close(registry_service **service) {
    memory_free(*service);
    *service = NULL;
}

const char *registry_arn_of(const registry_service *service, const char *region, const char *name,
                            arena *mem) {
    return arn_format(mem, "glue", region, service->account->account, "registry/%s", name);
}

status glue_arn_path(const registry_service *service, const char *region, const char *text,
                     const char *kind, arena *mem, const char **out, error *err) {
    arn parsed;
    const char *prefix = arena_format(mem, "%s/", kind);
    if (!arn_parse(text, mem, &parsed) || !text_equal(parsed.service, "glue") ||
        !text_starts_with(parsed.resource, prefix))
        return fail(err, ST_INVALID, "%s is not the ARN of a %s.", text, kind);
    if (!text_equal(parsed.region, region) ||
        !text_equal(parsed.account, service->account->account))
        return fail(err, ST_INVALID, "%s is not in account %s and region %s.", text,
                    service->account->account, region);
    *out = parsed.resource + strlen(prefix);
    return OK;
}

static status registry_name_of(const registry_service *service, registry_ref ref, arena *mem,
                               const char **name, error *err) {
    if (!ref.name == !ref.arn)
        return fail(err, ST_INVALID, "Give either RegistryName or RegistryArn.");
    *name = ref.name;
    return ref.arn ? glue_arn_path(service, ref.region, ref.arn, "registry", mem, name, err) : OK;
}

status registry_ref_arn(const registry_service *service, registry_ref ref, arena *mem,
                        const char **out, error *err) {
    const char *name;
    TRY(registry_name_of(service, ref, mem, &name, err));
    *out = registry_arn_of(service, ref.region, name, mem);
    return OK;
}

static registry_info registry_of_row(const registry_service *service, const char *region,
                                     const meta_row *row, arena *mem) {
    return (registry_info){
        .id = row_int(row, 0),
        .name = row_text(row, 1),
        .arn = registry_arn_of(service, region, row_text(row, 1), mem),
        .description = row_text(row, 2),
        .created_ms = row_int(row, 3),
        .updated_ms = row_int(row, 4),
    };
}

status registry_load(registry_service *service, meta_txn *txn, registry_ref ref, arena *mem,
                     registry_info *out, error *err) {
    const char *name;
    TRY(registry_name_of(service, ref, mem, &name, err));
    meta_rows rows;
    TRY(meta_query(txn, SQL(SELECT_REGISTRIES "WHERE region = $1 AND name = $2", ref.region, name),
                   mem, &rows, err));
    if (!rows.len)
        return fail(err, ST_NOT_FOUND, "Registry is not found. RegistryName: %s, RegistryArn: %s",
                    or_null(ref.name), or_null(ref.arn));
    *out = registry_of_row(service, ref.region, rows.items, mem);
    return OK;
}

status registry_insert(registry_service *service, meta_txn *txn, registry_ref ref,
                       const char *description, error *err) {
    int64_t id;
    TRY(meta_next_id(txn, "registries", &id, err));
    status inserted =
        meta_run(txn,
                 SQL("INSERT INTO registries VALUES ($1, $2, $3, $4, $5, $5)", id, ref.region,
                     ref.name, description, clock_now_ms(&service->rt->clock)),
                 err);
    if (inserted.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "Registry already exists. RegistryName: %s", ref.name);
    TRY(inserted);
    int64_t count;
    TRY(meta_query_int(txn, SQL("SELECT count(*) FROM registries WHERE region = $1", ref.region),
                       &count, err));
    return profile_check_quota(service->account, QUOTA_REGISTRIES, count, err);
}

status registry_create(registry_service *service, registry_ref ref, const char *description,
                       const json_t *tags, arena *mem, registry_info *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    TRY(registry_insert(service, txn, ref, description, err));
    TRY(registry_load(service, txn, ref, mem, out, err));
    TRY(tags_put(txn, out->arn, tags, err));
    return meta_commit(txn, err);
}

status registry_get(registry_service *service, registry_ref ref, arena *mem, registry_info *out,
                    error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->meta, &txn, err));
    return registry_load(service, txn, ref, mem, out, err);
}

status registry_update(registry_service *service, registry_ref ref, const char *description,
                       arena *mem, registry_info *out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    TRY(registry_load(service, txn, ref, mem, out, err));
    out->description = description;
    out->updated_ms = clock_now_ms(&service->rt->clock);
    TRY(meta_run(txn,
                 SQL("UPDATE registries SET description = $2, updated_ms = $3 WHERE id = $1",
                     out->id, description, out->updated_ms),
                 err));
    return meta_commit(txn, err);
}

status registry_delete(registry_service *service, registry_ref ref, arena *mem, registry_info *out,
                       error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    TRY(registry_load(service, txn, ref, mem, out, err));

    meta_rows schemas;
    TRY(meta_query(txn, SQL("SELECT name FROM registry_schemas WHERE registry_id = $1", out->id),
                   mem, &schemas, err));
    VEC_EACH (row, &schemas) {
        schema_ref inside = {ref.region, out->name, row_text(row, 0)};
        const char *schema_arn;
        const char *registry_arn;
        TRY(schema_ref_arns(service, inside, mem, &schema_arn, &registry_arn, err));
        TRY(resource_forget(txn, schema_arn, err));
    }
    TRY(resource_forget(txn, out->arn, err));
    TRY(meta_run(txn, SQL("DELETE FROM registries WHERE id = $1", out->id), err));
    return meta_commit(txn, err);
}

status registry_list(registry_service *service, const char *region, const char *after,
                     int64_t limit, arena *mem, registry_info_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(service->meta,
                  SQL(SELECT_REGISTRIES "WHERE region = $1 AND name > $2 ORDER BY name LIMIT $3",
                      region, after, limit),
                  mem, &rows, err));
    *out = (registry_info_vec){0};
    VEC_EACH (row, &rows)
        VEC_PUSH_IN(mem, out, registry_of_row(service, region, row, mem));
    return OK;
}

// Checks that a registry or a schema is there, and gives its ARN as the tags are stored under it.
static status find_tagged(registry_service *service, meta_txn *txn, const char *region,
                          const char **resource_arn, arena *mem, error *err) {
    if (strstr(*resource_arn, ":schema/")) {
        registered_schema found;
        TRY(registered_schema_load(service, txn, (schema_ref){region, .arn = *resource_arn}, mem,
                                   &found, err));
        *resource_arn = found.arn;
        return OK;
    }
    registry_info found;
    TRY(registry_load(service, txn, (registry_ref){region, .arn = *resource_arn}, mem, &found,
                      err));
    *resource_arn = found.arn;
    return OK;
}

status registry_change_tags(registry_service *service, const char *region, const char *resource_arn,
                            const json_t *add, const json_t *remove, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(service->meta, &txn, err));
    TRY(find_tagged(service, txn, region, &resource_arn, &mem, err));
    TRY(tags_remove(txn, resource_arn, remove, err));
    TRY(tags_put(txn, resource_arn, add, err));
    return meta_commit(txn, err);
}

status registry_get_tags(registry_service *service, const char *region, const char *resource_arn,
                         arena *mem, json_t **out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(service->meta, &txn, err));
    TRY(find_tagged(service, txn, region, &resource_arn, mem, err));
    return tags_get(txn, resource_arn, mem, out, err);
}
