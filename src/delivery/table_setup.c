#include "delivery/table_setup.h"

#include "delivery/options.h"
#include "delivery/table_access.h"
#include "delivery/table_layout.h"
#include "delivery/table_position.h"
#include "table/storage.h"

// Tells a table that an interrupted activation made from one that was there before.
#define CREATOR_PROPERTY "calve.created-by-channel"

// *out is null if there is no such table.
static status find_table(const table_access *access, arena *mem, const table_metadata **out,
                         error *err) {
    loaded_table table;
    status loaded = table_access_load(access, mem, &table, err);
    *out = succeeded(loaded) ? table.metadata : NULL;
    return loaded.code == ST_NOT_FOUND ? OK : loaded;
}

// `m` is null if there is no table yet.
static status check_table_suits(const channel *c, const table_metadata *m, bool strict_aws,
                                arena *mem, error *err) {
    const channel_settings *s = &c->settings;
    if (!m && !s->schema_arn && !settings_evolve(s))
        return refuse(err,
                      "The table %s.%s does not exist, so the channel needs a GSRSchemaARN or the "
                      "tag " OPTION_SCHEMA "=evolve.",
                      s->namespace_name, s->table_name);
    table_layout layout;
    if (!m)
        return table_layout_of(c, strict_aws, mem, &layout, err);
    if (text_equal(metadata_property(m, CREATOR_PROPERTY), c->id))
        return OK;
    if (!settings_share_table(s))
        return fail(err, ST_EXISTS,
                    "The table %s.%s already exists. A channel makes its own table: delete that "
                    "one, choose another name, or use the tag " OPTION_TABLE "=shared.",
                    s->namespace_name, s->table_name);
    TRY(storage_check_writable(m, err));
    return table_layout_agrees(c, m, mem, err);
}

static status check_settings(const channel_settings *s, bool strict_aws, error *err) {
    if (s->format != RECORDS_JSON && s->format != RECORDS_GSR_JSON)
        return refuse(err, "A channel to a table needs the RecordFormatType JSON or GSR_JSON.");
    bool needs_schema =
        s->format == RECORDS_GSR_JSON || !(settings_evolve(s) || settings_share_table(s));
    if (needs_schema && !s->schema_arn)
        return refuse(err, "A channel to a table needs a GSRSchemaARN.");
    if (settings_resume(s) && !settings_share_table(s))
        return refuse(err, OPTION_START "=resume needs the tag " OPTION_TABLE "=shared.");
    TRY(partitioning_check(s, strict_aws, err));
    if (failed(namespace_name_check(s->namespace_name, err)) ||
        failed(table_name_check(s->table_name, err)))
        return refuse(err, "%s", err->text);
    return OK;
}

static status pin_schema(const delivery_dependencies *uses, channel *c, arena *mem, error *err) {
    schema_version version;
    status found = latest_schema_version(uses, c, mem, &version, err);
    if (found.code == ST_NOT_FOUND || found.code == ST_DENIED) {
        c->state = CHANNEL_FAILED;
        c->reason = arena_format(mem, "GSRSchemaARN cannot be resolved: %s", err->text);
        return OK;
    }
    TRY(found);
    c->schema_version_id = version.id;
    c->schema_text = version.definition;
    return OK;
}

status table_admit(const delivery_dependencies *uses, channel *c, channel_source *source,
                   arena *mem, error *err) {
    const channel_settings *s = &c->settings;
    bool strict_aws = uses->profile->strict_aws;
    TRY(check_settings(s, strict_aws, err));
    if (s->schema_arn)
        TRY(pin_schema(uses, c, mem, err));
    if (c->state == CHANNEL_FAILED)
        return OK;

    table_access access;
    const table_metadata *m = NULL;
    status found = table_access_open(uses, c, (commit_guard){0}, mem, &access, err);
    if (succeeded(found))
        found = find_table(&access, mem, &m, err);
    // What is missing, forbidden or out of reach is for table_prepare to report, or to wait for.
    if (found.code == ST_EXISTS || settings_resume(s))
        TRY(found);
    if (succeeded(found) || !settings_share_table(s))
        TRY(check_table_suits(c, m, strict_aws, mem, err));
    if (!settings_resume(s))
        return OK;
    position start = {0};
    TRY(position_left_behind(uses, m, source, settings_pass_gaps(s), mem, &start.place, err));
    c->position = position_encode(&start, mem);
    return OK;
}

static json_t *properties_of(const channel *c, arena *mem) {
    const channel_settings *s = &c->settings;
    const char *codec_name = "uncompressed";
    if (!text_equal(s->compression, "NONE"))
        codec_name = text_equal(s->compression, "ZSTD") ? "zstd" : "snappy";
    json_t *properties = doc_keep(mem, json_object());
    doc_set_text(properties, CREATOR_PROPERTY, c->id);
    doc_set_text(properties, "format-version", doc_text(s->options, OPTION_FORMAT_VERSION));
    doc_set_text(properties, "write.parquet.compression-codec", codec_name);
    // A commit a second would otherwise leave 86,400 metadata files a day. A remote catalog has
    // its own ways.
    if (!settings_remote(s))
        doc_set_text(properties, "write.metadata.delete-after-commit.enabled", "true");
    return properties;
}

static status make_table(const table_access *access, arena *mem, error *err) {
    const channel *c = access->channel;
    TRY(check_table_suits(c, NULL, false, mem, err));
    table_layout layout;
    TRY(table_layout_of(c, false, mem, &layout, err));
    table_definition definition = {
        .schema = layout.records.schema,
        .spec = &layout.spec,
        .order = layout.order.field_count ? &layout.order : NULL,
        .properties = properties_of(c, mem),
    };
    return table_access_create(access, &definition, mem, err);
}

status table_prepare(const delivery_dependencies *uses, channel *c, arena *mem, error *err) {
    table_access access;
    const table_metadata *existing;
    TRY(table_access_open(uses, c, (commit_guard){0}, mem, &access, err));
    TRY(find_table(&access, mem, &existing, err));
    if (!existing)
        TRY(make_table(&access, mem, err));
    loaded_table table;
    TRY(table_access_load(&access, mem, &table, err));
    TRY(check_table_suits(c, table.metadata, false, mem, err));
    if (settings_resume(&c->settings))
        TRY(check_resumes_at_last(uses, c, table.metadata, mem, err));
    c->table_uuid = table.metadata->uuid;
    return OK;
}
