#include "api/athena/members.h"
#include "base/arn.h"

#define NO_KMS "Calve does not encrypt results"
#define SQL_ONLY "work groups run SQL alone"
#define OUTPUT_LOCATION SHAPE_STRING, .max = 1024, .pattern = "s3://.+"

enum { LEAST_SCAN_LIMIT_BYTES = 10000000 };

const char *athena_work_group_name(const api_call *call) {
    return doc_text_or(call->input, "WorkGroup", PRIMARY_WORK_GROUP);
}

access_resource athena_work_group_resource(api_call *call, const char *name) {
    return (access_resource){
        arn_format(call->mem, "athena", call->region, call->account, "workgroup/%s", name)};
}

status athena_locate_work_group(api_call *call, error *err) {
    (void)err;
    call->resource = athena_work_group_resource(call, athena_work_group_name(call));
    return OK;
}

static definition_key key_of(const api_call *call, const char *name) {
    return (definition_key){DEFINES_WORK_GROUP, call->region, name};
}

status athena_get_work_group(api_call *call, definition *out, error *err) {
    return definition_get(call->services->meta, key_of(call, athena_work_group_name(call)),
                          call->mem, out, err);
}

void athena_set_engine_version(json_t *object) {
    doc_set(object, "EngineVersion",
            json_pack("{ss ss}", "SelectedEngineVersion", "AUTO", "EffectiveEngineVersion",
                      "Athena engine version 3"));
}

static json_t *member_object(json_t *object, const char *key) {
    return doc_get(object, key) ?: doc_set_object(object, key);
}

static void copy_member(json_t *to, const json_t *from, const char *key) {
    doc_set(to, key, json_incref(doc_get(from, key)));
}

static status check_configuration(const json_t *configuration, error *err) {
    if (doc_bool(configuration, "PublishCloudWatchMetricsEnabled", false))
        return fail(err, ST_UNSUPPORTED, "Work groups publish no metrics.");
    if (doc_bool(doc_get(configuration, "ManagedQueryResultsConfiguration"), "Enabled", false) &&
        doc_get(doc_get(configuration, "ResultConfiguration"), "OutputLocation"))
        return fail(err, ST_INVALID, "A work group with managed results takes no output location.");
    return OK;
}

static status locate_new(api_call *call, error *err) {
    (void)err;
    call->resource = athena_work_group_resource(call, doc_text(call->input, "Name"));
    return OK;
}

static status create_work_group(api_call *call, error *err) {
    json_t *group = doc_keep(call->mem, json_object());
    copy_member(group, call->input, "Description");
    copy_member(group, call->input, "Configuration");
    json_t *configuration = member_object(group, "Configuration");
    doc_set_bool(configuration, "EnforceWorkGroupConfiguration",
                 doc_bool(configuration, "EnforceWorkGroupConfiguration", true));
    TRY(check_configuration(configuration, err));
    return definition_create(call->services->meta, key_of(call, doc_text(call->input, "Name")),
                             group, clock_now_ms(&call->services->rt->clock), err);
}

static void summarize(api_call *call, json_t *into, const definition *group) {
    doc_set_text(into, "Name", group->name);
    doc_set_text(into, "State", doc_text_or(group->document, "State", "ENABLED"));
    doc_set_text(into, "Description", doc_text_or(group->document, "Description", ""));
    api_set_time(call, into, "CreationTime", group->created_ms);
}

static status get_work_group(api_call *call, error *err) {
    definition group;
    TRY(athena_get_work_group(call, &group, err));
    json_t *described = doc_set_object(call->output, "WorkGroup");
    summarize(call, described, &group);
    json_t *configuration = member_object(group.document, "Configuration");
    member_object(configuration, "ResultConfiguration");
    for (const char *const *key = TEXTS("EnforceWorkGroupConfiguration", "RequesterPaysEnabled",
                                        "PublishCloudWatchMetricsEnabled");
         *key; key++)
        doc_set_bool(configuration, *key, doc_bool(configuration, *key, false));
    athena_set_engine_version(configuration);
    json_object_set(described, "Configuration", configuration);
    return OK;
}

static status list_work_groups(api_call *call, error *err) {
    const char *after;
    TRY(api_page_position(call, "work groups", doc_text(call->input, "NextToken"), &after, err));
    int64_t size = doc_int(call->input, "MaxResults", ATHENA_PAGE_SIZE);
    definition_vec found;
    TRY(definitions_list(call->services->meta, key_of(call, after), size + 1, call->mem, &found,
                         err));
    if (found.len > (size_t)size) {
        found.len--;
        doc_set_text(call->output, "NextToken",
                     api_page_token(call, "work groups", found.items[size - 1].name));
    }
    json_t *list = doc_set_array(call->output, "WorkGroups");
    VEC_EACH (group, &found) {
        json_t *summary = doc_append_object(list);
        summarize(call, summary, group);
        athena_set_engine_version(summary);
    }
    return OK;
}

static status update_work_group(api_call *call, error *err) {
    definition group;
    TRY(athena_get_work_group(call, &group, err));
    copy_member(group.document, call->input, "Description");
    copy_member(group.document, call->input, "State");
    const json_t *updates = doc_get(call->input, "ConfigurationUpdates");
    json_t *configuration = member_object(group.document, "Configuration");
    copy_member(configuration, updates, "EnforceWorkGroupConfiguration");
    copy_member(configuration, updates, "PublishCloudWatchMetricsEnabled");
    copy_member(configuration, updates, "RequesterPaysEnabled");
    copy_member(configuration, updates, "BytesScannedCutoffPerQuery");
    if (doc_bool(updates, "RemoveBytesScannedCutoffPerQuery", false))
        json_object_del(configuration, "BytesScannedCutoffPerQuery");
    const json_t *managed = doc_get(updates, "ManagedQueryResultsConfigurationUpdates");
    if (managed)
        copy_member(member_object(configuration, "ManagedQueryResultsConfiguration"), managed,
                    "Enabled");
    const json_t *result_updates = doc_get(updates, "ResultConfigurationUpdates");
    json_t *results = member_object(configuration, "ResultConfiguration");
    copy_member(results, result_updates, "OutputLocation");
    if (doc_bool(result_updates, "RemoveOutputLocation", false))
        json_object_del(results, "OutputLocation");
    TRY(check_configuration(configuration, err));
    return definition_update(call->services->meta, key_of(call, group.name), &group,
                             clock_now_ms(&call->services->rt->clock), err);
}

static status delete_work_group(api_call *call, error *err) {
    const char *name = athena_work_group_name(call);
    meta_store *meta = call->services->meta;
    text_vec queries = {0};
    TRY(executions_list(meta, call->region, name, &(int64_t){0}, 1, call->mem, &queries, err));
    if (queries.len && !doc_bool(call->input, "RecursiveDeleteOption", false))
        return fail(err, ST_IN_USE, "WorkGroup %s is not empty: set RecursiveDeleteOption.", name);
    TRY(definition_delete(meta, key_of(call, name), err));
    return executions_forget_group(meta, call->region, name, err);
}

const shape athena_result_configuration[] = {
    {"OutputLocation", OUTPUT_LOCATION},
    {"RemoveOutputLocation", SHAPE_BOOL},
    {"EncryptionConfiguration", SHAPE_ANY, .unsupported = NO_KMS},
    {0},
};

static const shape managed_results[] = {
    {"Enabled", SHAPE_BOOL}, {"EncryptionConfiguration", SHAPE_ANY, .unsupported = NO_KMS}, {0}};

// Both a configuration and the updates to one.
static const shape configuration_members[] = {
    {"ResultConfiguration", SHAPE_STRUCT, .members = athena_result_configuration},
    {"ResultConfigurationUpdates", SHAPE_STRUCT, .members = athena_result_configuration},
    {"ManagedQueryResultsConfiguration", SHAPE_STRUCT, .members = managed_results},
    {"ManagedQueryResultsConfigurationUpdates", SHAPE_STRUCT, .members = managed_results},
    {"EnforceWorkGroupConfiguration", SHAPE_BOOL},
    {"PublishCloudWatchMetricsEnabled", SHAPE_BOOL},
    {"RequesterPaysEnabled", SHAPE_BOOL},
    {"BytesScannedCutoffPerQuery", SHAPE_INT, .min = LEAST_SCAN_LIMIT_BYTES},
    {"RemoveBytesScannedCutoffPerQuery", SHAPE_BOOL},
    {"ExecutionRole", SHAPE_ANY, .unsupported = SQL_ONLY},
    {"AdditionalConfiguration", SHAPE_ANY, .unsupported = SQL_ONLY},
    {"CustomerContentEncryptionConfiguration", SHAPE_ANY, .unsupported = NO_KMS},
    {"IdentityCenterConfiguration", SHAPE_ANY, .unsupported = "Calve has no Identity Center"},
    {0},
};

static const shape create_input[] = {
    {"Name", ATHENA_WORK_GROUP, .required = true},
    {"Description", SHAPE_STRING, .max = 1024},
    {"Configuration", SHAPE_STRUCT, .members = configuration_members},
    {"Tags", SHAPE_ANY, .unsupported = "work groups have no tags"},
    {0},
};

static const shape group_input[] = {
    {"WorkGroup", ATHENA_WORK_GROUP, .required = true}, {"RecursiveDeleteOption", SHAPE_BOOL}, {0}};

static const shape update_input[] = {
    {"WorkGroup", ATHENA_WORK_GROUP, .required = true},
    {"Description", SHAPE_STRING, .max = 1024},
    {"State", SHAPE_STRING, .choices = TEXTS("ENABLED", "DISABLED")},
    {"ConfigurationUpdates", SHAPE_STRUCT, .members = configuration_members},
    {0},
};

const api_operation athena_work_group_operations[] = {
    {"CreateWorkGroup", "athena:CreateWorkGroup", "POST", "/workgroups", .input = create_input,
     .locate = locate_new, .run = create_work_group},
    {"GetWorkGroup", "athena:GetWorkGroup", "GET", "/workgroups/{WorkGroup}", .input = group_input,
     .locate = athena_locate_work_group, .run = get_work_group},
    {"ListWorkGroups", "athena:ListWorkGroups", "GET", "/workgroups",
     .input = (const shape[]){ATHENA_PAGING, {0}}, .run = list_work_groups},
    {"UpdateWorkGroup", "athena:UpdateWorkGroup", "PATCH", "/workgroups/{WorkGroup}",
     .input = update_input, .locate = athena_locate_work_group, .run = update_work_group},
    {"DeleteWorkGroup", "athena:DeleteWorkGroup", "DELETE", "/workgroups/{WorkGroup}",
     .input = group_input, .locate = athena_locate_work_group, .run = delete_work_group},
    {0},
};
