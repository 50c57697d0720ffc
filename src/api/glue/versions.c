// Operations on schema versions.
#include "api/glue/members.h"
#include "registry/definition.h"

static void summarise(json_t *object, const schema_version *version) {
    doc_set_text(object, "SchemaArn", version->owner.arn);
    doc_set_text(object, "SchemaVersionId", version->id);
    doc_set_int(object, "VersionNumber", version->number);
    doc_set_text(object, "Status", glue_version_status(version));
    glue_set_time(object, "CreatedTime", version->created_ms);
}

static const shape definition_input[] = {
    {"SchemaId", GLUE_SCHEMA_ID, .required = true},
    {"SchemaDefinition", GLUE_DEFINITION, .required = true},
    {0},
};

static status register_version(api_call *call, error *err) {
    schema_version version;
    TRY(registry_add_version(call->services->registry, glue_schema_ref(call),
                             doc_text(call->input, "SchemaDefinition"), call->mem, &version, err));
    summarise(call->output, &version);
    return OK;
}

static status get_by_definition(api_call *call, error *err) {
    schema_version version;
    TRY(registry_find_definition(call->services->registry, glue_schema_ref(call),
                                 doc_text(call->input, "SchemaDefinition"), call->mem, &version,
                                 err));
    summarise(call->output, &version);
    doc_set_text(call->output, "DataFormat", "JSON");
    return OK;
}

static const shape get_input[] = {
    {"SchemaId", GLUE_SCHEMA_ID},
    {"SchemaVersionId", GLUE_VERSION_ID},
    {"SchemaVersionNumber", GLUE_VERSION_NUMBER},
    {0},
};

static status get_version(api_call *call, error *err) {
    schema_version version;
    TRY(registry_get_version(call->services->registry,
                             glue_version_ref(call, "SchemaVersionNumber"), call->mem, &version,
                             err));
    summarise(call->output, &version);
    doc_set_text(call->output, "DataFormat", "JSON");
    doc_set_text(call->output, "SchemaDefinition", version.definition);
    return OK;
}

static const shape list_input[] = {
    {"SchemaId", GLUE_SCHEMA_ID, .required = true},
    {"MaxResults", GLUE_PAGE_SIZE},
    {"NextToken", SHAPE_STRING},
    {0},
};

static status list_versions(api_call *call, error *err) {
    glue_page page;
    TRY(glue_page_open(call, &page, err));
    int64_t after;
    if (!slice_to_i64(slice_text(page.after), &after))
        after = 0;
    schema_version_vec found;
    TRY(registry_list_versions(call->services->registry, glue_schema_ref(call), after,
                               (int64_t)page.size + 1, call->mem, &found, err));
    if (found.len > page.size) {
        found.len = page.size;
        long long last = found.items[found.len - 1].number;
        glue_page_continue(call, &page, arena_format(call->mem, "%lld", last));
    }
    json_t *list = doc_set_array(call->output, "Schemas");
    VEC_EACH (version, &found)
        summarise(doc_append_object(list), version);
    return OK;
}

static const shape delete_input[] = {
    {"SchemaId", GLUE_SCHEMA_ID, .required = true},
    {"Versions", SHAPE_STRING, .required = true, .max = 64,
     .pattern = "[1-9][0-9]*(-[1-9][0-9]*)?"},
    {0},
};

static status delete_versions(api_call *call, error *err) {
    slice to = slice_text(doc_text(call->input, "Versions"));
    slice from = slice_cut(&to, '-');
    int64_t first;
    int64_t last;
    if (!slice_to_i64(from, &first) || !slice_to_i64(to.len ? to : from, &last))
        return fail(err, ST_INVALID, "Versions holds a number that is too large.");
    version_number_vec missing;
    TRY(registry_delete_versions(call->services->registry, glue_schema_ref(call), first, last,
                                 call->mem, &missing, err));
    json_t *list = doc_set_array(call->output, "SchemaVersionErrors");
    VEC_EACH (number, &missing) {
        json_t *item = doc_append_object(list);
        doc_set_int(item, "VersionNumber", *number);
        json_t *details = doc_set_object(item, "ErrorDetails");
        doc_set_text(details, "ErrorCode", "EntityNotFoundException");
        doc_set_text(details, "ErrorMessage", "Schema version is not found.");
    }
    return OK;
}

static const shape diff_input[] = {
    {"SchemaId", GLUE_SCHEMA_ID, .required = true},
    {"FirstSchemaVersionNumber", GLUE_VERSION_NUMBER, .required = true},
    {"SecondSchemaVersionNumber", GLUE_VERSION_NUMBER, .required = true},
    {"SchemaDiffType", SHAPE_STRING, .required = true, .choices = TEXTS("SYNTAX_DIFF")},
    {0},
};

static status load_definition(api_call *call, const char *number_member, json_t **out, error *err) {
    schema_version version;
    TRY(registry_get_version(call->services->registry, glue_version_ref(call, number_member),
                             call->mem, &version, err));
    return definition_parse(version.definition, call->mem, out, err);
}

static status diff_versions(api_call *call, error *err) {
    json_t *first;
    json_t *second;
    TRY(load_definition(call, "FirstSchemaVersionNumber", &first, err));
    TRY(load_definition(call, "SecondSchemaVersionNumber", &second, err));
    doc_set_text(call->output, "Diff",
                 doc_dump(call->mem, definition_diff(first, second, call->mem)));
    return OK;
}

const api_operation glue_version_operations[] = {
    {"RegisterSchemaVersion", "glue:RegisterSchemaVersion", .input = definition_input,
     .locate = glue_locate_schema, .run = register_version,
     .note = "Never PENDING. A FAILURE has its cause in the version's metadata."},
    {"GetSchemaByDefinition", "glue:GetSchemaByDefinition", .input = definition_input,
     .locate = glue_locate_schema, .run = get_by_definition},
    {"GetSchemaVersion", "glue:GetSchemaVersion", .input = get_input, .locate = glue_locate_version,
     .run = get_version},
    {"ListSchemaVersions", "glue:ListSchemaVersions", .input = list_input,
     .locate = glue_locate_schema, .run = list_versions},
    {"DeleteSchemaVersions", "glue:DeleteSchemaVersions", .input = delete_input,
     .locate = glue_locate_schema, .run = delete_versions},
    {"GetSchemaVersionsDiff", "glue:GetSchemaVersionsDiff", .input = diff_input,
     .locate = glue_locate_schema, .run = diff_versions},
    {0},
};
