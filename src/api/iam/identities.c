// Users and roles.
#include "api/iam/common.h"

enum { HOUR_SECONDS = 3600 };

static const char *title_of(identity_kind kind) {
    return kind == IDENTITY_USER ? "User" : "Role";
}

static json_t *describe(api_call *call, const identity *subject) {
    json_t *out = json_object();
    doc_set_text(out, "Path", subject->path);
    doc_set_text(out, iam_name_member(subject->kind), subject->name);
    doc_set_text(out, subject->kind == IDENTITY_USER ? "UserId" : "RoleId", subject->id);
    doc_set_text(out, "Arn", subject->arn);
    api_set_time(call, out, "CreateDate", subject->created_ms);
    if (subject->kind == IDENTITY_ROLE) {
        iam_set_document(out, "AssumeRolePolicyDocument", subject->trust_policy);
        doc_set_text(out, "Description", subject->description);
        doc_set_int(out, "MaxSessionDuration", subject->max_session_seconds);
    }
    return out;
}

static status show(api_call *call, const identity *subject, error *err) {
    json_t *description = describe(call, subject);
    doc_set(call->output, title_of(subject->kind), description);
    return iam_show_tags(call, description, err);
}

static status locate_new(api_call *call, identity_kind kind, error *err) {
    identity *fresh = call->state = ARENA_NEW(call->mem, identity);
    *fresh = (identity){
        .kind = kind,
        .name = doc_text(call->input, iam_name_member(kind)),
        .path = doc_text_or(call->input, "Path", "/"),
        .description = doc_text(call->input, "Description"),
        .trust_policy = doc_text(call->input, "AssumeRolePolicyDocument"),
        .max_session_seconds = doc_int(call->input, "MaxSessionDuration", HOUR_SECONDS),
    };
    call->resource.arn =
        identity_arn(call->services->access, kind, fresh->path, fresh->name, call->mem);
    if (json_array_size(doc_get(call->input, "Tags")) == 0)
        return OK;
    const char *tagging = arena_format(call->mem, "iam:Tag%s", title_of(kind));
    return api_authorize(call, tagging, &call->resource, err);
}

static status locate_new_user(api_call *call, error *err) {
    return locate_new(call, IDENTITY_USER, err);
}

static status locate_new_role(api_call *call, error *err) {
    return locate_new(call, IDENTITY_ROLE, err);
}

static status create(api_call *call, error *err) {
    identity *fresh = call->state;
    TRY(identities_create(call->services->access, fresh, iam_given_tags(call), call->mem, err));
    return show(call, fresh, err);
}

static status get(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return show(call, &target->owner, err);
}

// Tools call GetUser with no name to learn their account, as the root too.
static status locate_user_or_root(api_call *call, error *err) {
    if (!call->caller.is_root || doc_text(call->input, "UserName"))
        return iam_locate_user(call, err);
    iam_target *target = call->state = ARENA_NEW(call->mem, iam_target);
    *target = (iam_target){.owner = {.id = call->account, .arn = call->caller.arn}};
    call->resource.arn = call->caller.arn;
    return OK;
}

static status update_role(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    identity *role = &target->owner;
    role->description = doc_text_or(call->input, "Description", role->description);
    role->max_session_seconds =
        doc_int(call->input, "MaxSessionDuration", role->max_session_seconds);
    return identities_update_role(call->services->access, role, err);
}

static status update_trust(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return identities_set_trust(call->services->access, &target->owner,
                                doc_text(call->input, "PolicyDocument"), err);
}

static status delete_identity(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return identities_delete(call->services->access, &target->owner, err);
}

static status list(api_call *call, identity_kind kind, error *err) {
    iam_page page;
    identity_vec found = {0};
    TRY(iam_read_page(call, &page, err));
    TRY(identities_list(call->services->access, kind, page, call->mem, &found, err));
    json_t *listing = iam_begin_listing(call, kind == IDENTITY_USER ? "Users" : "Roles");
    VEC_EACH (each, &found)
        iam_list(call, listing, describe(call, each), each->name);
    return OK;
}

static status list_users(api_call *call, error *err) {
    return list(call, IDENTITY_USER, err);
}

static status list_roles(api_call *call, error *err) {
    return list(call, IDENTITY_ROLE, err);
}

// clang-format off
#define BOUNDARY_RULE \
    {"PermissionsBoundary", SHAPE_STRING, .unsupported = "Calve has no permissions boundaries"}
#define SESSION_RULE \
    {"MaxSessionDuration", SHAPE_INT, .min = HOUR_SECONDS, .max = (int64_t)12 * HOUR_SECONDS}
// clang-format on

const api_operation iam_identity_operations[] = {
    OPERATION("CreateUser", INPUT(USER_RULE, PATH_RULE, TAGS_RULE(), BOUNDARY_RULE),
              locate_new_user, create),
    OPERATION("GetUser", INPUT(OWN_USER_RULE), locate_user_or_root, get),
    OPERATION("ListUsers", INPUT(PATH_PREFIX_RULE, PAGE_RULES), NULL, list_users),
    OPERATION("DeleteUser", INPUT(USER_RULE), iam_locate_user, delete_identity),

    OPERATION("CreateRole",
              INPUT(ROLE_RULE, PATH_RULE, DOCUMENT_RULE("AssumeRolePolicyDocument"),
                    DESCRIPTION_RULE, SESSION_RULE, TAGS_RULE(), BOUNDARY_RULE),
              locate_new_role, create),
    OPERATION("GetRole", INPUT(ROLE_RULE), iam_locate_role, get),
    OPERATION("ListRoles", INPUT(PATH_PREFIX_RULE, PAGE_RULES), NULL, list_roles),
    OPERATION("UpdateRole", INPUT(ROLE_RULE, DESCRIPTION_RULE, SESSION_RULE), iam_locate_role,
              update_role),
    OPERATION("UpdateAssumeRolePolicy", INPUT(ROLE_RULE, DOCUMENT_RULE("PolicyDocument")),
              iam_locate_role, update_trust),
    OPERATION("DeleteRole", INPUT(ROLE_RULE), iam_locate_role, delete_identity),
    {0},
};
