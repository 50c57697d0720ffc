#include "api/glue/members.h"

#include "base/calendar.h"

enum { DEFAULT_PAGE_SIZE = 25 };

const shape glue_registry_id[] = {{"RegistryName", GLUE_NAME}, {"RegistryArn", GLUE_ARN}, {0}};

const shape glue_schema_id[] = {
    {"SchemaArn", GLUE_ARN},
    {"SchemaName", GLUE_NAME},
    {"RegistryName", GLUE_NAME},
    {0},
};

const shape glue_version_number[] = {
    {"LatestVersion", SHAPE_BOOL},
    {"VersionNumber", SHAPE_INT, .min = 1, .max = 100000},
    {0},
};

const shape glue_tag_value = {.type = SHAPE_STRING, .max = 256};

registry_ref glue_registry_ref(const api_call *call) {
    const json_t *id = doc_get(call->input, "RegistryId");
    return (registry_ref){call->region, doc_text(id, "RegistryName"), doc_text(id, "RegistryArn")};
}

schema_ref glue_schema_ref(const api_call *call) {
    const json_t *id = doc_get(call->input, "SchemaId");
    return (schema_ref){
        .region = call->region,
        .registry_name = doc_text(id, "RegistryName"),
        .name = doc_text(id, "SchemaName"),
        .arn = doc_text(id, "SchemaArn"),
    };
}

version_ref glue_version_ref(const api_call *call, const char *number_member) {
    const json_t *number = doc_get(call->input, number_member);
    return (version_ref){
        .schema = glue_schema_ref(call),
        .id = doc_text(call->input, "SchemaVersionId"),
        .number = doc_int(number, "VersionNumber", 0),
        .latest = doc_bool(number, "LatestVersion", false),
    };
}

status glue_check_format(const api_call *call, error *err) {
    const char *format = doc_text(call->input, "DataFormat");
    if (!text_equal(format, "JSON"))
        return fail(err, ST_UNSUPPORTED, "DataFormat %s is not supported. Use JSON.", format);
    return OK;
}

status glue_locate_registry(api_call *call, error *err) {
    return registry_ref_arn(call->services->registry, glue_registry_ref(call), call->mem,
                            &call->resource.arn, err);
}

status glue_locate_schema(api_call *call, error *err) {
    return schema_ref_arns(call->services->registry, glue_schema_ref(call), call->mem,
                           &call->resource.arn, &call->resource.parent_arn, err);
}

status glue_locate_version(api_call *call, error *err) {
    version_ref ref = glue_version_ref(call, "SchemaVersionNumber");
    if (!ref.id)
        return glue_locate_schema(call, err);
    schema_version version;
    TRY(registry_get_version(call->services->registry, ref, call->mem, &version, err));
    call->resource.arn = version.owner.arn;
    call->resource.parent_arn = version.owner.registry_arn;
    return OK;
}

status glue_page_open(api_call *call, glue_page *out, error *err) {
    out->scope = arena_format(call->mem, "%s %s %s", call->operation->name, call->region,
                              call->resource.arn);
    out->size = (size_t)doc_int(call->input, "MaxResults", DEFAULT_PAGE_SIZE);
    return api_page_position(call, out->scope, doc_text(call->input, "NextToken"), &out->after,
                             err);
}

void glue_page_continue(api_call *call, const glue_page *page, const char *last) {
    doc_set_text(call->output, "NextToken", api_page_token(call, page->scope, last));
}

void glue_set_time(json_t *object, const char *key, int64_t epoch_ms) {
    doc_set_text(object, key, time_to_text(epoch_ms, TIME_RFC3339).text);
}

void glue_set_schema_names(json_t *object, const registered_schema *from) {
    doc_set_text(object, "RegistryName", from->registry_name);
    doc_set_text(object, "SchemaName", from->name);
    doc_set_text(object, "SchemaArn", from->arn);
}

const char *glue_version_status(const schema_version *version) {
    return version->is_available ? "AVAILABLE" : "FAILURE";
}
