// Operations on registries, and on the tags of registries and schemas.
#include "api/glue/members.h"

static void set_names(json_t *object, const registry_info *registry) {
    doc_set_text(object, "RegistryName", registry->name);
    doc_set_text(object, "RegistryArn", registry->arn);
}

static void describe(json_t *object, const registry_info *registry) {
    set_names(object, registry);
    doc_set_text(object, "Description", registry->description);
    doc_set_text(object, "Status", "AVAILABLE");
    glue_set_time(object, "CreatedTime", registry->created_ms);
    glue_set_time(object, "UpdatedTime", registry->updated_ms);
}

static registry_ref new_registry_ref(const api_call *call) {
    return (registry_ref){call->region, doc_text(call->input, "RegistryName")};
}

static status locate_new_registry(api_call *call, error *err) {
    return registry_ref_arn(call->services->registry, new_registry_ref(call), call->mem,
                            &call->resource.arn, err);
}

static const shape create_input[] = {
    {"RegistryName", GLUE_NAME, .required = true},
    {"Description", GLUE_DESCRIPTION},
    {"Tags", GLUE_TAGS},
    {0},
};

static status create_registry(api_call *call, error *err) {
    json_t *tags = doc_get(call->input, "Tags");
    registry_info registry;
    TRY(registry_create(call->services->registry, new_registry_ref(call),
                        doc_text(call->input, "Description"), tags, call->mem, &registry, err));
    set_names(call->output, &registry);
    doc_set_text(call->output, "Description", registry.description);
    doc_set(call->output, "Tags", json_incref(tags));
    return OK;
}

static const shape registry_input[] = {{"RegistryId", GLUE_REGISTRY_ID, .required = true}, {0}};

static status get_registry(api_call *call, error *err) {
    registry_info registry;
    TRY(registry_get(call->services->registry, glue_registry_ref(call), call->mem, &registry, err));
    describe(call->output, &registry);
    return OK;
}

static const shape update_input[] = {
    {"RegistryId", GLUE_REGISTRY_ID, .required = true},
    {"Description", GLUE_DESCRIPTION, .required = true},
    {0},
};

static status update_registry(api_call *call, error *err) {
    registry_info registry;
    TRY(registry_update(call->services->registry, glue_registry_ref(call),
                        doc_text(call->input, "Description"), call->mem, &registry, err));
    set_names(call->output, &registry);
    return OK;
}

static status delete_registry(api_call *call, error *err) {
    registry_info registry;
    TRY(registry_delete(call->services->registry, glue_registry_ref(call), call->mem, &registry,
                        err));
    set_names(call->output, &registry);
    doc_set_text(call->output, "Status", "DELETING");
    return OK;
}

static const shape list_input[] = {
    {"MaxResults", GLUE_PAGE_SIZE}, {"NextToken", SHAPE_STRING}, {0}};

static status list_registries(api_call *call, error *err) {
    glue_page page;
    TRY(glue_page_open(call, &page, err));
    registry_info_vec found;
    TRY(registry_list(call->services->registry, call->region, page.after, (int64_t)page.size + 1,
                      call->mem, &found, err));
    if (found.len > page.size) {
        found.len = page.size;
        glue_page_continue(call, &page, found.items[found.len - 1].name);
    }
    json_t *list = doc_set_array(call->output, "Registries");
    VEC_EACH (registry, &found)
        describe(doc_append_object(list), registry);
    return OK;
}

static status locate_tagged(api_call *call, error *err) {
    (void)err;
    call->resource.arn = doc_text(call->input, "ResourceArn");
    return OK;
}

static const shape get_tags_input[] = {{"ResourceArn", GLUE_ARN, .required = true}, {0}};

static status get_tags(api_call *call, error *err) {
    json_t *tags;
    TRY(registry_get_tags(call->services->registry, call->region, call->resource.arn, call->mem,
                          &tags, err));
    doc_set(call->output, "Tags", json_incref(tags));
    return OK;
}

static const shape tag_input[] = {
    {"ResourceArn", GLUE_ARN, .required = true},
    {"TagsToAdd", GLUE_TAGS, .required = true},
    {0},
};

static status tag_resource(api_call *call, error *err) {
    return registry_change_tags(call->services->registry, call->region, call->resource.arn,
                                doc_get(call->input, "TagsToAdd"), NULL, err);
}

static const shape untag_input[] = {
    {"ResourceArn", GLUE_ARN, .required = true},
    {"TagsToRemove", SHAPE_LIST, .required = true, .max = 50,
     .item = &(const shape){.type = SHAPE_STRING, .min = 1, .max = 128}},
    {0},
};

static status untag_resource(api_call *call, error *err) {
    return registry_change_tags(call->services->registry, call->region, call->resource.arn, NULL,
                                doc_get(call->input, "TagsToRemove"), err);
}

const api_operation glue_registry_operations[] = {
    {"CreateRegistry", "glue:CreateRegistry", .input = create_input, .locate = locate_new_registry,
     .run = create_registry},
    {"GetRegistry", "glue:GetRegistry", .input = registry_input, .locate = glue_locate_registry,
     .run = get_registry},
    {"UpdateRegistry", "glue:UpdateRegistry", .input = update_input, .locate = glue_locate_registry,
     .run = update_registry},
    {"DeleteRegistry", "glue:DeleteRegistry", .input = registry_input,
     .locate = glue_locate_registry, .run = delete_registry,
     .note = "The registry is gone when the call returns."},
    {"ListRegistries", "glue:ListRegistries", .input = list_input, .run = list_registries},
    {"GetTags", "glue:GetTags", .input = get_tags_input, .locate = locate_tagged, .run = get_tags},
    {"TagResource", "glue:TagResource", .input = tag_input, .locate = locate_tagged,
     .run = tag_resource},
    {"UntagResource", "glue:UntagResource", .input = untag_input, .locate = locate_tagged,
     .run = untag_resource},
    {0},
};
