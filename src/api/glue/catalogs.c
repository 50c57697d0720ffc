// The one catalog that can be made: the one through which AWS shows table buckets to Athena.
#include "api/glue/data_catalog.h"
#include "api/glue/members.h"
#include "base/arn.h"

static definition_key key_of(const api_call *call) {
    return (definition_key){DEFINES_CATALOG, call->region, call->state};
}

static status locate_by_name(api_call *call, const char *name) {
    call->state = arena_copy_text(call->mem, name);
    call->resource.arn =
        arn_format(call->mem, "glue", call->region, call->account, "catalog/%s", name);
    return OK;
}

static status locate_new(api_call *call, error *err) {
    (void)err;
    return locate_by_name(call, doc_text(call->input, "Name"));
}

static status locate_by_id(api_call *call, error *err) {
    (void)err;
    const char *id = doc_text(call->input, "CatalogId");
    const char *prefix = arena_format(call->mem, "%s:", call->account);
    return locate_by_name(call, text_starts_with(id, prefix) ? id + strlen(prefix) : id);
}

static status create_catalog(api_call *call, error *err) {
    const json_t *input = doc_get(call->input, "CatalogInput");
    const char *connection = doc_text(doc_get(input, "FederatedCatalog"), "ConnectionName");
    if (!text_equal(call->state, S3_TABLES_CATALOG) || !text_equal(connection, "aws:s3tables"))
        return fail(err, ST_UNSUPPORTED,
                    "The only catalog that can be made is " S3_TABLES_CATALOG
                    ", federated with the connection aws:s3tables.");
    return definition_create(call->services->meta, key_of(call), input,
                             clock_now_ms(&call->services->rt->clock), err);
}

static status get_catalog(api_call *call, error *err) {
    definition found;
    TRY(definition_get(call->services->meta, key_of(call), call->mem, &found, err));
    json_t *catalog = found.document;
    doc_set_text(catalog, "Name", found.name);
    doc_set(catalog, "CatalogId", json_sprintf("%s:%s", call->account, found.name));
    doc_set_text(catalog, "ResourceArn", call->resource.arn);
    api_set_time(call, catalog, "CreateTime", found.created_ms);
    json_object_set(call->output, "Catalog", catalog);
    return OK;
}

static status delete_catalog(api_call *call, error *err) {
    return definition_delete(call->services->meta, key_of(call), err);
}

static const shape create_input[] = {
    {"Name", SHAPE_STRING, .required = true, .min = 1, .max = 64},
    {"CatalogInput", SHAPE_STRUCT, .required = true,
     .members = (const shape[]){{"Description", GLUE_DESCRIPTION}, {0}}},
    {"Tags", SHAPE_ANY, .unsupported = "catalogs have no tags"},
    {0},
};

static const shape catalog_input[] = {
    {"CatalogId", SHAPE_STRING, .required = true, .min = 1, .max = 255}, {0}};

const api_operation glue_catalog_operations[] = {
    {"CreateCatalog", "glue:CreateCatalog", .input = create_input, .locate = locate_new,
     .run = create_catalog, .note = "Only s3tablescatalog, which only --strict-aws needs."},
    {"GetCatalog", "glue:GetCatalog", .input = catalog_input, .locate = locate_by_id,
     .run = get_catalog},
    {"DeleteCatalog", "glue:DeleteCatalog", .input = catalog_input, .locate = locate_by_id,
     .run = delete_catalog},
    {0},
};
