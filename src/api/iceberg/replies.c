// Replies that carry metadata, with what a client needs to reach the files.
#include "api/iceberg/operations.h"

#include <inttypes.h>

void add_storage_settings(api_call *call, json_t *config) {
    const char *region = target_of(call)->bucket.region;
    doc_set_text(config, "s3.endpoint", api_endpoint(call));
    doc_set_text(config, "s3.path-style-access", "true");
    doc_set_text(config, "s3.region", region);
    doc_set_text(config, "client.region", region);
}

// Relative to the catalog's URI. A staged table has no name to be found by.
static const char *refresh_endpoint(api_call *call, const catalog_entry *entry) {
    if (entry->state == ENTRY_STAGED)
        return arena_format(call->mem, "v1/staged/%s/%s/credentials", warehouse_prefix(call),
                            entry->warehouse);
    return arena_format(call->mem, "v1/%s/namespaces/%s/tables/%s/credentials",
                        warehouse_prefix(call), entry->namespace_name, entry->name);
}

// Files in a general purpose bucket are reached with the client's own keys.
status add_credentials(api_call *call, const catalog_entry *entry, json_t *config, error *err) {
    json_t *credentials = doc_set_array(call->output, "storage-credentials");
    if (!entry->warehouse)
        return OK;
    access_keys keys;
    TRY(access_vend(call->services->access, &call->caller, entry->arn, call->mem, &keys, err));
    json_t *credential = doc_append_object(credentials);
    doc_set_text(credential, "prefix", entry->location);
    json_t *values = doc_set_object(credential, "config");
    add_storage_settings(call, values);
    doc_set_text(values, "s3.access-key-id", keys.access_key_id);
    doc_set_text(values, "s3.secret-access-key", keys.secret_access_key);
    doc_set_text(values, "s3.session-token", keys.session_token);
    doc_set(values, "s3.session-token-expires-at-ms", json_sprintf("%" PRId64, keys.expires_ms));
    doc_set_text(values, "client.refresh-credentials-endpoint", refresh_endpoint(call, entry));
    json_object_update(config, values);
    return OK;
}

static bool wants_only_referenced_snapshots(const api_call *call) {
    return text_equal(call->http->method, "GET") &&
           text_equal(doc_text(call->input, "snapshots"), "refs");
}

const char *entry_etag(api_call *call, const catalog_entry *entry) {
    return arena_format(call->mem, "\"%s%s\"", entry_version_token(entry).text,
                        wants_only_referenced_snapshots(call) ? "-refs" : "");
}

static bool is_referenced(const table_metadata *table, int64_t snapshot_id) {
    VEC_EACH (ref, &table->refs) {
        if (ref->snapshot_id == snapshot_id)
            return true;
    }
    return false;
}

static void write_table(api_call *call, const table_metadata *table, buffer *out) {
    table_metadata shown = *table;
    if (wants_only_referenced_snapshots(call)) {
        shown.snapshots = (__typeof__(shown.snapshots)){0};
        VEC_EACH (s, &table->snapshots) {
            if (is_referenced(table, s->id))
                VEC_PUSH_IN(call->mem, &shown.snapshots, *s);
        }
    }
    metadata_write(out, &shown);
}

void respond_with_metadata(api_call *call, const entry_version *version) {
    const catalog_entry *entry = &version->entry;
    doc_set_text(call->output, "metadata-location", entry->metadata_location);
    if (entry->metadata_location && version->table)
        http_add_header(call->http, "ETag", entry_etag(call, entry));

    buffer body = {0};
    doc_write(&body, call->output);
    body.len--; // Reopens the object, so that the metadata need not become a tree.
    buffer_append_text(&body, ",\"metadata\":");
    if (version->table)
        write_table(call, version->table, &body);
    else
        doc_write(&body, version->view);
    buffer_append_byte(&body, '}');
    api_respond(call, "application/json", &body);
}

status respond_with_loaded(api_call *call, const entry_version *version, error *err) {
    const catalog_entry *entry = &version->entry;
    json_t *config = doc_set_object(call->output, "config");
    doc_set_text(config, "tableBucketId", entry->bucket.id);
    doc_set_text(config, "namespaceId", entry->namespace_id);
    doc_set_text(config, "tableId", entry->id);
    add_storage_settings(call, config);
    if (!entry->is_view && !is_strict(call))
        TRY(add_credentials(call, entry, config, err));
    respond_with_metadata(call, version);
    return OK;
}
