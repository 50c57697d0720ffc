// Operations on schemas.
#include "api/glue/members.h"
#include "registry/definition.h"

static void summarise(json_t *object, const registered_schema *from) {
    glue_set_schema_names(object, from);
    doc_set_text(object, "Description", from->description);
    doc_set_text(object, "SchemaStatus", "AVAILABLE");
    glue_set_time(object, "CreatedTime", from->created_ms);
    glue_set_time(object, "UpdatedTime", from->updated_ms);
}

static void describe(json_t *object, const registered_schema *from) {
    summarise(object, from);
    doc_set_text(object, "RegistryArn", from->registry_arn);
    doc_set_text(object, "DataFormat", "JSON");
    doc_set_text(object, "Compatibility", compatibility_names[from->mode]);
    doc_set_int(object, "SchemaCheckpoint", from->checkpoint);
    if (from->latest_version)
        doc_set_int(object, "LatestSchemaVersion", from->latest_version);
    doc_set_int(object, "NextSchemaVersion", from->next_version);
}

static compatibility mode_of(const api_call *call) {
    const char *name = doc_text_or(call->input, "Compatibility", "BACKWARD");
    return (compatibility)text_index(compatibility_names, name);
}

static registry_ref registry_or_default(const api_call *call) {
    registry_ref ref = glue_registry_ref(call);
    if (!ref.name && !ref.arn)
        ref.name = DEFAULT_REGISTRY_NAME;
    return ref;
}

static status locate_new_schema(api_call *call, error *err) {
    const char *registry_arn;
    TRY(registry_ref_arn(call->services->registry, registry_or_default(call), call->mem,
                         &registry_arn, err));
    schema_ref ref = {call->region, strchr(registry_arn, '/') + 1,
                      doc_text(call->input, "SchemaName")};
    return schema_ref_arns(call->services->registry, ref, call->mem, &call->resource.arn,
                           &call->resource.parent_arn, err);
}

static const shape create_input[] = {
    {"RegistryId", GLUE_REGISTRY_ID},
    {"SchemaName", GLUE_NAME, .required = true},
    {"DataFormat", GLUE_DATA_FORMAT, .required = true},
    {"Compatibility", SHAPE_STRING, .choices = compatibility_names},
    {"Description", GLUE_DESCRIPTION},
    {"Tags", GLUE_TAGS},
    {"SchemaDefinition", GLUE_DEFINITION},
    {0},
};

static status create_schema(api_call *call, error *err) {
    TRY(glue_check_format(call, err));
    json_t *tags = doc_get(call->input, "Tags");
    schema_request request = {
        .registry = registry_or_default(call),
        .name = doc_text(call->input, "SchemaName"),
        .description = doc_text(call->input, "Description"),
        .mode = mode_of(call),
        .definition = doc_text(call->input, "SchemaDefinition"),
        .tags = tags,
    };
    schema_version first;
    TRY(registry_create_schema(call->services->registry, &request, call->mem, &first, err));
    describe(call->output, &first.owner);
    doc_set(call->output, "Tags", json_incref(tags));
    if (first.id) {
        doc_set_text(call->output, "SchemaVersionId", first.id);
        doc_set_text(call->output, "SchemaVersionStatus", glue_version_status(&first));
    }
    return OK;
}

static const shape schema_input[] = {{"SchemaId", GLUE_SCHEMA_ID, .required = true}, {0}};

static status get_schema(api_call *call, error *err) {
    registered_schema found;
    TRY(registry_get_schema(call->services->registry, glue_schema_ref(call), call->mem, &found,
                            err));
    describe(call->output, &found);
    return OK;
}

static const shape update_input[] = {
    {"SchemaId", GLUE_SCHEMA_ID, .required = true},
    {"SchemaVersionNumber", GLUE_VERSION_NUMBER},
    {"Compatibility", SHAPE_STRING, .choices = compatibility_names},
    {"Description", GLUE_DESCRIPTION},
    {0},
};

static status update_schema(api_call *call, error *err) {
    compatibility mode = mode_of(call);
    version_ref checkpoint = glue_version_ref(call, "SchemaVersionNumber");
    schema_change change = {
        .description = doc_text(call->input, "Description"),
        .mode = doc_get(call->input, "Compatibility") ? &mode : NULL,
        .checkpoint = doc_get(call->input, "SchemaVersionNumber") ? &checkpoint : NULL,
    };
    registered_schema updated;
    TRY(registry_update_schema(call->services->registry, glue_schema_ref(call), change, call->mem,
                               &updated, err));
    glue_set_schema_names(call->output, &updated);
    return OK;
}

static status delete_schema(api_call *call, error *err) {
    registered_schema deleted;
    TRY(registry_delete_schema(call->services->registry, glue_schema_ref(call), call->mem, &deleted,
                               err));
    glue_set_schema_names(call->output, &deleted);
    doc_set_text(call->output, "Status", "DELETING");
    return OK;
}

static status locate_listed(api_call *call, error *err) {
    registry_ref ref = glue_registry_ref(call);
    return ref.name || ref.arn ? glue_locate_registry(call, err) : OK;
}

static const shape list_input[] = {
    {"RegistryId", GLUE_REGISTRY_ID},
    {"MaxResults", GLUE_PAGE_SIZE},
    {"NextToken", SHAPE_STRING},
    {0},
};

static status list_schemas(api_call *call, error *err) {
    glue_page page;
    TRY(glue_page_open(call, &page, err));
    registered_schema_vec found;
    TRY(registry_list_schemas(call->services->registry, glue_registry_ref(call), page.after,
                              (int64_t)page.size + 1, call->mem, &found, err));
    if (found.len > page.size) {
        found.len = page.size;
        const registered_schema *last = &found.items[found.len - 1];
        glue_page_continue(call, &page,
                           arena_format(call->mem, "%s/%s", last->registry_name, last->name));
    }
    json_t *list = doc_set_array(call->output, "Schemas");
    VEC_EACH (each, &found)
        summarise(doc_append_object(list), each);
    return OK;
}

static const shape validity_input[] = {
    {"DataFormat", GLUE_DATA_FORMAT, .required = true},
    {"SchemaDefinition", GLUE_DEFINITION, .required = true},
    {0},
};

static status check_validity(api_call *call, error *err) {
    TRY(glue_check_format(call, err));
    json_t *parsed;
    status verdict =
        definition_parse(doc_text(call->input, "SchemaDefinition"), call->mem, &parsed, err);
    doc_set_bool(call->output, "Valid", succeeded(verdict));
    if (failed(verdict))
        doc_set_text(call->output, "Error", err->text);
    return OK;
}

const api_operation glue_schema_operations[] = {
    {"CreateSchema", "glue:CreateSchema", .input = create_input, .locate = locate_new_schema,
     .run = create_schema, .note = "JSON Schema only: AVRO and PROTOBUF are refused."},
    {"GetSchema", "glue:GetSchema", .input = schema_input, .locate = glue_locate_schema,
     .run = get_schema},
    {"UpdateSchema", "glue:UpdateSchema", .input = update_input, .locate = glue_locate_schema,
     .run = update_schema},
    {"DeleteSchema", "glue:DeleteSchema", .input = schema_input, .locate = glue_locate_schema,
     .run = delete_schema, .note = "The schema is gone when the call returns."},
    {"ListSchemas", "glue:ListSchemas", .input = list_input, .locate = locate_listed,
     .run = list_schemas},
    {"CheckSchemaVersionValidity", "glue:CheckSchemaVersionValidity", .input = validity_input,
     .run = check_validity},
    {0},
};
