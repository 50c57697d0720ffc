// What tables and views have in common: listing, creating, loading, renaming and registering.
#include "api/iceberg/operations.h"

enum { HTTP_NOT_MODIFIED = 304 };

const shape identifier_members[] = {
    {"namespace", SHAPE_LIST, .required = true, .item = &namespace_level},
    {"name", SHAPE_STRING, .required = true},
    {0},
};

bool is_about_views(const api_call *call) {
    return strstr(call->operation->path, "view") != NULL;
}

status locate_entry(api_call *call, error *err) {
    bool is_view = is_about_views(call);
    TRY(locate_warehouse(call, err));
    return target_entry(call, path_namespace(call),
                        doc_text(call->path, is_view ? "view" : "table"), is_view, err);
}

status locate_new_entry(api_call *call, error *err) {
    TRY(locate_warehouse(call, err));
    target_names(call, path_namespace(call), doc_text(call->input, "name"));
    return OK;
}

static status check_entry_name(const api_call *call, const char *name, error *err) {
    return (is_strict(call) ? table_name_check : iceberg_name_check)(name, err);
}

status wanted_entry(api_call *call, const char *namespace_name, const char *name, new_entry *out,
                    error *err) {
    *out = (new_entry){&target_of(call)->bucket, namespace_name, name, is_about_views(call)};
    TRY(authorize_on_new_table(call, "s3tables:PutTableData", namespace_name, name, err));
    return check_entry_name(call, name, err);
}

status authorize_read_and_write(api_call *call, const catalog_entry *entry, error *err) {
    access_resource resource = catalog_entry_resource(entry, call->mem);
    TRY(api_authorize(call, "s3tables:GetTableData", &resource, err));
    return api_authorize(call, "s3tables:PutTableData", &resource, err);
}

status list_entries(api_call *call, error *err) {
    page_request request;
    entry_page page;
    TRY(rest_page(call, &request, err));
    TRY(catalog_list_entries(call->services->catalog, &target_of(call)->bucket,
                             path_namespace(call), is_about_views(call), request, call->mem, &page,
                             err));
    json_t *identifiers = doc_set_array(call->output, "identifiers");
    VEC_EACH (entry, &page.entries)
        doc_append(identifiers,
                   json_pack("{s[s] ss}", "namespace", entry->namespace_name, "name", entry->name));
    rest_page_end(call, page.next);
    return OK;
}

static status check_strict_create(const json_t *stage_create, error *err) {
    if (!stage_create)
        return fail(err, ST_INVALID, "stage-create is a required field and cannot be null");
    if (json_is_true(stage_create))
        return fail(err, ST_INVALID, "Stage-create is currently not supported.");
    return OK;
}

status create_entry(api_call *call, error *err) {
    new_entry wanted;
    const json_t *stage_create = doc_get(call->input, "stage-create");
    const char *location = doc_text_or(call->input, "location", "");
    TRY(wanted_entry(call, path_namespace(call), doc_text(call->input, "name"), &wanted, err));
    if (is_strict(call))
        TRY(check_strict_create(stage_create, err));
    if (*location)
        return fail(err, ST_INVALID,
                    "The catalog chooses where files go, so it cannot use the location %s. Leave "
                    "the location out.",
                    location);
    bool is_staged = json_is_true(stage_create) && !wanted.is_view;
    entry_version created;
    TRY((is_staged ? catalog_stage : catalog_create)(call->services->catalog, &wanted, call->input,
                                                     call->mem, &created, err));
    add_schema_warning(call, &created);
    return respond_with_loaded(call, &created, err);
}

static bool client_has_version(api_call *call, const catalog_entry *entry) {
    const char *held = http_find(&call->http->headers, "if-none-match");
    return held && entry->metadata_location && strstr(held, entry_etag(call, entry));
}

status load_entry(api_call *call, error *err) {
    entry_version version = {.entry = target_of(call)->entry};
    TRY(api_authorize(call, "s3tables:GetTableData", &call->resource, err));
    if (client_has_version(call, &version.entry)) {
        call->http_status = HTTP_NOT_MODIFIED;
        http_add_header(call->http, "ETag", entry_etag(call, &version.entry));
        api_respond(call, NULL, NULL);
        return OK;
    }
    TRY(catalog_load(call->services->catalog, &version, call->mem, err));
    return respond_with_loaded(call, &version, err);
}

// Locating it was the whole job.
status entry_exists(api_call *call, error *err) {
    (void)call;
    (void)err;
    return OK;
}

const shape rest_rename_input[] = {
    {"source", SHAPE_STRUCT, .required = true, .members = identifier_members},
    {"destination", SHAPE_STRUCT, .required = true, .members = identifier_members},
    {0},
};

status locate_renamed(api_call *call, error *err) {
    const json_t *source = doc_get(call->input, "source");
    const char *namespace_name;
    TRY(locate_warehouse(call, err));
    TRY(only_level(doc_get(source, "namespace"), &namespace_name, err));
    return target_entry(call, namespace_name, doc_text(source, "name"), is_about_views(call), err);
}

status rename_entry(api_call *call, error *err) {
    const json_t *destination = doc_get(call->input, "destination");
    const char *name = doc_text(destination, "name");
    const char *namespace_name;
    TRY(only_level(doc_get(destination, "namespace"), &namespace_name, err));
    TRY(check_entry_name(call, name, err));
    return rename_target(call, NULL, namespace_name, name, err);
}

const shape rest_register_input[] = {
    {"name", SHAPE_STRING, .required = true},
    {"metadata-location", SHAPE_STRING, .required = true, .max = 1024},
    {"overwrite", SHAPE_BOOL},
    {0},
};

static status authorize_folder(api_call *call, object_name folder, error *err) {
    access_resource objects = {bucket_arn(call->mem, folder.bucket, folder.key),
                               bucket_arn(call->mem, folder.bucket, NULL), .is_prefix = true};
    TRY(api_authorize(call, "s3:GetObject", &objects, err));
    return api_authorize(call, "s3:PutObject", &objects, err);
}

// The table's readers and writers will act on its whole location, so its registrar must be able to.
static status authorize_location(api_call *call, const char *metadata_location, error *err) {
    const char *location;
    object_name folder;
    TRY(location_of_metadata_file(metadata_location, call->mem, &location, err));
    TRY(object_name_parse(arena_format(call->mem, "%s/", location), call->mem, &folder, err));
    status found;
    if (text_ends_with(folder.bucket, WAREHOUSE_SUFFIX)) {
        catalog_entry owner;
        found =
            catalog_find_warehouse(call->services->catalog, folder.bucket, call->mem, &owner, err);
        if (succeeded(found))
            return authorize_read_and_write(call, &owner, err);
    } else {
        bucket_info bucket;
        TRY(authorize_folder(call, folder, err));
        found = buckets_find(call->services->buckets, folder.bucket, call->mem, &bucket, err);
    }
    if (found.code == ST_NOT_FOUND)
        return fail(err, ST_INVALID, "The bucket of %s does not exist.", metadata_location);
    return found;
}

// Points a table that exists at another of its own metadata files.
static status overwrite_table(api_call *call, const char *metadata_location, entry_version *version,
                              error *err) {
    catalog_service *catalog = call->services->catalog;
    catalog_entry *entry = &version->entry;
    access_resource resource = catalog_entry_resource(entry, call->mem);
    TRY(api_authorize(call, "s3tables:UpdateTableMetadataLocation", &resource, err));
    TRY(authorize_read_and_write(call, entry, err));
    TRY(entry_check_metadata_location(entry, metadata_location, err));
    entry->metadata_location = metadata_location;
    TRY(catalog_inspect(catalog, version, call->mem, err));
    return catalog_set_metadata_location(catalog, entry, NULL, metadata_location, err);
}

status register_entry(api_call *call, error *err) {
    catalog_service *catalog = call->services->catalog;
    const char *metadata_location = doc_text(call->input, "metadata-location");
    new_entry wanted;
    entry_version version = {0};
    TRY(wanted_entry(call, path_namespace(call), doc_text(call->input, "name"), &wanted, err));
    TRY(authorize_location(call, metadata_location, err));
    if (doc_bool(call->input, "overwrite", false) && !wanted.is_view &&
        succeeded(catalog_get_table(catalog, wanted.bucket, wanted.namespace_name, wanted.name,
                                    call->mem, &version.entry, err)))
        TRY(overwrite_table(call, metadata_location, &version, err));
    else
        TRY(catalog_register(catalog, &wanted, metadata_location, call->mem, &version, err));
    return respond_with_loaded(call, &version, err);
}
