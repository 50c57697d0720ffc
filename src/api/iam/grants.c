// The policies that a user or a role has: inline ones, and attached managed ones.
#include "api/iam/common.h"

static status put_inline(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return inline_policies_put(call->services->access, &target->owner,
                               doc_text(call->input, "PolicyName"),
                               doc_text(call->input, "PolicyDocument"), err);
}

static status get_inline(api_call *call, error *err) {
    iam_target *target;
    const char *name = doc_text(call->input, "PolicyName");
    const char *document;
    TRY(iam_need_target(call, &target, err));
    TRY(inline_policies_get(call->services->access, &target->owner, name, call->mem, &document,
                            err));
    doc_set_text(call->output, iam_name_member(target->owner.kind), target->owner.name);
    doc_set_text(call->output, "PolicyName", name);
    iam_set_document(call->output, "PolicyDocument", document);
    return OK;
}

static status list_inline(api_call *call, error *err) {
    iam_target *target;
    iam_page page;
    text_vec names = {0};
    TRY(iam_need_target(call, &target, err));
    TRY(iam_read_page(call, &page, err));
    TRY(inline_policies_list(call->services->access, &target->owner, page, call->mem, &names, err));
    json_t *listing = iam_begin_listing(call, "PolicyNames");
    VEC_EACH (name, &names)
        iam_list(call, listing, json_string(*name), *name);
    return OK;
}

static status delete_inline(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return inline_policies_delete(call->services->access, &target->owner,
                                  doc_text(call->input, "PolicyName"), err);
}

static status need_both(api_call *call, iam_target **target, error *err) {
    TRY(iam_need_target(call, target, err));
    return managed_policies_find(call->services->access, doc_text(call->input, "PolicyArn"),
                                 call->mem, &(*target)->policy, err);
}

static status attach(api_call *call, error *err) {
    iam_target *target;
    TRY(need_both(call, &target, err));
    return managed_policies_attach(call->services->access, &target->policy, &target->owner, err);
}

static status detach(api_call *call, error *err) {
    iam_target *target;
    TRY(need_both(call, &target, err));
    return managed_policies_detach(call->services->access, &target->policy, &target->owner, err);
}

static status list_attached(api_call *call, error *err) {
    iam_target *target;
    iam_page page;
    managed_policy_vec found = {0};
    TRY(iam_need_target(call, &target, err));
    TRY(iam_read_page(call, &page, err));
    policy_filter filter = {.builtin = true, .own = true, .attached_to = &target->owner};
    TRY(managed_policies_list(call->services->access, filter, page, call->mem, &found, err));
    json_t *listing = iam_begin_listing(call, "AttachedPolicies");
    VEC_EACH (policy, &found) {
        json_t *entry = json_pack("{ssss}", "PolicyName", policy->name, "PolicyArn", policy->arn);
        iam_list(call, listing, entry, policy->id);
    }
    return OK;
}

// clang-format off
#define GRANT_OPERATIONS(kind, owner_rule, locator) \
    OPERATION("Put" kind "Policy", \
              INPUT(owner_rule, POLICY_NAME_RULE, DOCUMENT_RULE("PolicyDocument")), locator, \
              put_inline), \
    OPERATION("Get" kind "Policy", INPUT(owner_rule, POLICY_NAME_RULE), locator, get_inline), \
    OPERATION("List" kind "Policies", INPUT(owner_rule, PAGE_RULES), locator, list_inline), \
    OPERATION("Delete" kind "Policy", INPUT(owner_rule, POLICY_NAME_RULE), locator, delete_inline), \
    OPERATION("Attach" kind "Policy", INPUT(owner_rule, POLICY_ARN_RULE), locator, attach), \
    OPERATION("Detach" kind "Policy", INPUT(owner_rule, POLICY_ARN_RULE), locator, detach), \
    OPERATION("ListAttached" kind "Policies", INPUT(owner_rule, PATH_PREFIX_RULE, PAGE_RULES), \
              locator, list_attached)
// clang-format on

const api_operation iam_grant_operations[] = {
    GRANT_OPERATIONS("User", USER_RULE, iam_locate_user),
    GRANT_OPERATIONS("Role", ROLE_RULE, iam_locate_role),
    {0},
};
