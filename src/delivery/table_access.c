#include "delivery/table_access.h"

#include "catalog/local_client.h"
#include "delivery/options.h"
#include "delivery/remote.h"
#include "delivery/role.h"

static void close_client(void *client) {
    catalog_client_close((catalog_client **)&client);
}

status table_access_open(const delivery_dependencies *uses, const channel *c, commit_guard guard,
                         arena *mem, table_access *out, error *err) {
    const channel_settings *s = &c->settings;
    *out = (table_access){uses, c, .name = {s->namespace_name, s->table_name}};
    if (settings_remote(s))
        return remote_reach_catalog(uses, c, mem, &out->client, err);

    const char *name = strrchr(s->table_bucket_arn, '/') + 1;
    TRY(role_may(uses, c, "s3tables:GetTableBucket", s->table_bucket_arn, NULL, err));
    TRY(catalog_get_bucket(uses->catalog, s->region, name, mem, &out->bucket, err));
    table_writer_identity writer = {0};
    if (!settings_share_table(s))
        writer = (table_writer_identity){.manager = c->id, .service = CHANNEL_SERVICE};
    writer.guard = guard;
    out->client = local_client_open(uses->catalog, &out->bucket, writer);
    arena_defer(mem, close_client, out->client);
    return OK;
}

static status check_may_append(const table_access *access, arena *mem, error *err) {
    static const char *const actions[] = {
        "s3tables:GetTable",     "s3tables:GetTableMetadataLocation",    "s3tables:GetTableData",
        "s3tables:PutTableData", "s3tables:UpdateTableMetadataLocation",
    };
    const channel *c = access->channel;
    catalog_entry entry;
    TRY(catalog_get_table(access->uses->catalog, &access->bucket, access->name.namespace_name,
                          access->name.name, mem, &entry, err));
    if (entry.manager && !text_equal(entry.manager, c->id))
        return fail(err, ST_EXISTS,
                    "The table %s.%s already exists, and belongs to the channel %s alone.",
                    access->name.namespace_name, access->name.name, entry.manager);
    access_resource table = catalog_entry_resource(&entry, mem);
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        TRY(role_may_on(access->uses, c, actions[i], &table, err));
    return OK;
}

status table_access_load(const table_access *access, arena *mem, loaded_table *out, error *err) {
    const channel *c = access->channel;
    if (!settings_remote(&c->settings))
        TRY(check_may_append(access, mem, err));
    TRY(client_load_table(access->client, access->name, mem, out, err));
    if (c->table_uuid && !text_equal(out->metadata->uuid, c->table_uuid))
        return fail(err, ST_CONFLICT, "The table %s.%s is not the one that the channel began with.",
                    access->name.namespace_name, access->name.name);
    return OK;
}

static status unless_exists(status result) {
    return result.code == ST_EXISTS ? OK : result;
}

static status check_may_create(const table_access *access, arena *mem, error *err) {
    const delivery_dependencies *uses = access->uses;
    const channel *c = access->channel;
    access_resource bucket = {.arn = access->bucket.arn};
    VEC_PUSH_IN(mem, &bucket.facts,
                (access_fact){"s3tables:namespace", c->settings.namespace_name});
    TRY(role_may_on(uses, c, "s3tables:CreateNamespace", &bucket, err));
    VEC_PUSH_IN(mem, &bucket.facts, (access_fact){"s3tables:tableName", c->settings.table_name});
    TRY(role_may_on(uses, c, "s3tables:CreateTable", &bucket, err));
    return role_may_on(uses, c, "s3tables:TagResource", &bucket, err);
}

status table_access_create(const table_access *access, const table_definition *definition,
                           arena *mem, error *err) {
    if (!settings_remote(&access->channel->settings))
        TRY(check_may_create(access, mem, err));
    TRY(unless_exists(client_create_namespace(access->client, access->name.namespace_name, err)));
    loaded_table made;
    return unless_exists(
        client_create_table(access->client, access->name, definition, mem, &made, err));
}
