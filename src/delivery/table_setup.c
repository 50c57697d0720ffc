#include "delivery/table_setup.h"

#include "catalog/local_client.h"
#include "delivery/role.h"
#include "delivery/table_layout.h"
#include "registry/registry.h"

static void close_client(void *client) {
    catalog_client_close((catalog_client **)&client);
}

status table_access_open(const delivery_dependencies *uses, const channel *c, arena *mem,
                         table_access *out, error *err) {
    const channel_settings *s = &c->settings;
    const char *name = strrchr(s->table_bucket_arn, '/') + 1;
    TRY(role_may(uses, c, "s3tables:GetTableBucket", s->table_bucket_arn, NULL, err));
    TRY(catalog_get_bucket(uses->catalog, s->region, name, mem, &out->bucket, err));
    table_writer_identity writer = {.manager = c->id, .service = CHANNEL_SERVICE};
    out->client = local_client_open(uses->catalog, &out->bucket, writer);
    arena_defer(mem, close_client, out->client);
    out->name = (table_name){s->namespace_name, s->table_name};
    return OK;
}

static status find_entry(const delivery_dependencies *uses, const table_access *access, arena *mem,
                         catalog_entry *out, error *err) {
    return catalog_get_table(uses->catalog, &access->bucket, access->name.namespace_name,
                             access->name.name, mem, out, err);
}

status table_access_load(const delivery_dependencies *uses, const channel *c,
                         const table_access *access, arena *mem, loaded_table *out, error *err) {
    static const char *const actions[] = {
        "s3tables:GetTable",     "s3tables:GetTableMetadataLocation",    "s3tables:GetTableData",
        "s3tables:PutTableData", "s3tables:UpdateTableMetadataLocation",
    };
    catalog_entry entry;
    TRY(find_entry(uses, access, mem, &entry, err));
    access_resource table = catalog_entry_resource(&entry, mem);
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        TRY(role_may_on(uses, c, actions[i], &table, err));
    TRY(client_load_table(access->client, access->name, mem, out, err));
    if (c->table_uuid && !text_equal(out->metadata->uuid, c->table_uuid))
        return fail(err, ST_CONFLICT, "The table %s.%s is not the one that the channel made.",
                    access->name.namespace_name, access->name.name);
    return OK;
}

static status table_is_taken(const channel_settings *s, error *err) {
    return fail(err, ST_EXISTS,
                "The table %s.%s already exists. A channel makes its own table: delete that one, "
                "or choose another name.",
                s->namespace_name, s->table_name);
}

static status check_table_is_free(const delivery_dependencies *uses, const channel *c, arena *mem,
                                  error *err) {
    table_access access;
    catalog_entry entry;
    status found = table_access_open(uses, c, mem, &access, err);
    if (succeeded(found))
        found = find_entry(uses, &access, mem, &entry, err);
    // What is missing or forbidden is for table_prepare to report.
    if (found.code == ST_NOT_FOUND || found.code == ST_DENIED)
        return OK;
    return succeeded(found) ? table_is_taken(&c->settings, err) : found;
}

static status pin_schema(const delivery_dependencies *uses, channel *c, arena *mem, error *err) {
    version_ref latest = {{c->settings.region, .arn = c->settings.schema_arn}, .latest = true};
    schema_version version;
    TRY(registry_get_version(uses->registry, latest, mem, &version, err));
    TRY(role_may(uses, c, "glue:GetSchemaVersion", version.owner.arn, version.owner.registry_arn,
                 err));
    c->schema_version_id = version.id;
    c->schema_text = version.definition;
    return OK;
}

status table_admit(const delivery_dependencies *uses, channel *c, arena *mem, error *err) {
    const channel_settings *s = &c->settings;
    if (s->format != RECORDS_JSON && s->format != RECORDS_GSR_JSON)
        return refuse(err, "A channel to a table needs the RecordFormatType JSON or GSR_JSON.");
    if (!s->schema_arn)
        return refuse(err, "A channel to a table needs a GSRSchemaARN.");
    TRY(partitioning_check(s, uses->profile->strict_aws, err));
    if (failed(namespace_name_check(s->namespace_name, err)) ||
        failed(table_name_check(s->table_name, err)))
        return refuse(err, "%s", err->text);

    status pinned = pin_schema(uses, c, mem, err);
    if (pinned.code == ST_NOT_FOUND || pinned.code == ST_DENIED) {
        c->state = CHANNEL_FAILED;
        c->reason = arena_format(mem, "GSRSchemaARN cannot be resolved: %s", err->text);
        return OK;
    }
    TRY(pinned);
    table_layout layout;
    TRY(table_layout_of(c, uses->profile->strict_aws, mem, &layout, err));
    return check_table_is_free(uses, c, mem, err);
}

static json_t *properties_of(const channel_settings *s, arena *mem) {
    const char *codec_name = "uncompressed";
    if (!text_equal(s->compression, "NONE"))
        codec_name = text_equal(s->compression, "ZSTD") ? "zstd" : "snappy";
    json_t *properties = doc_keep(mem, json_object());
    doc_set_text(properties, "format-version", doc_text(s->options, OPTION_FORMAT_VERSION));
    doc_set_text(properties, "write.parquet.compression-codec", codec_name);
    // A commit a second would otherwise leave 86,400 metadata files a day.
    doc_set_text(properties, "write.metadata.delete-after-commit.enabled", "true");
    return properties;
}

static status unless_exists(status result) {
    return result.code == ST_EXISTS ? OK : result;
}

static status make_table(const delivery_dependencies *uses, const channel *c,
                         const table_access *access, arena *mem, error *err) {
    table_layout layout;
    TRY(table_layout_of(c, false, mem, &layout, err));
    access_resource bucket = {.arn = access->bucket.arn};
    VEC_PUSH_IN(mem, &bucket.facts,
                (access_fact){"s3tables:namespace", c->settings.namespace_name});
    TRY(role_may_on(uses, c, "s3tables:CreateNamespace", &bucket, err));
    VEC_PUSH_IN(mem, &bucket.facts, (access_fact){"s3tables:tableName", c->settings.table_name});
    TRY(role_may_on(uses, c, "s3tables:CreateTable", &bucket, err));
    TRY(role_may_on(uses, c, "s3tables:TagResource", &bucket, err));
    TRY(unless_exists(client_create_namespace(access->client, access->name.namespace_name, err)));
    table_definition definition = {
        .schema = layout.records.schema,
        .spec = &layout.spec,
        .properties = properties_of(&c->settings, mem),
    };
    loaded_table made;
    return unless_exists(
        client_create_table(access->client, access->name, &definition, mem, &made, err));
}

status table_prepare(const delivery_dependencies *uses, channel *c, arena *mem, error *err) {
    table_access access;
    TRY(table_access_open(uses, c, mem, &access, err));
    TRY(make_table(uses, c, &access, mem, err));
    catalog_entry entry;
    TRY(find_entry(uses, &access, mem, &entry, err));
    if (!text_equal(entry.manager, c->id))
        return table_is_taken(&c->settings, err);
    loaded_table table;
    TRY(table_access_load(uses, c, &access, mem, &table, err));
    c->table_uuid = table.metadata->uuid;
    return OK;
}
