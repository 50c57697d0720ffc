// Managed policies and their versions.
#include "api/iam/common.h"
#include "base/arn.h"

#include <inttypes.h>

static const char *version_id(api_call *call, int64_t number) {
    return arena_format(call->mem, "v%" PRId64, number);
}

// 0, which no version has, if the number is out of range.
static int64_t given_version(const api_call *call) {
    int64_t number;
    slice digits = slice_drop(slice_text(doc_text(call->input, "VersionId")), 1);
    return slice_to_i64(digits, &number) ? number : 0;
}

static json_t *describe(api_call *call, const managed_policy *policy) {
    json_t *out = json_object();
    doc_set_text(out, "PolicyName", policy->name);
    doc_set_text(out, "PolicyId", policy->id);
    doc_set_text(out, "Arn", policy->arn);
    doc_set_text(out, "Path", policy->path);
    doc_set_text(out, "Description", policy->description);
    doc_set_text(out, "DefaultVersionId", version_id(call, policy->default_version));
    doc_set_int(out, "AttachmentCount", policy->attachment_count);
    doc_set_bool(out, "IsAttachable", true);
    api_set_time(call, out, "CreateDate", policy->created_ms);
    api_set_time(call, out, "UpdateDate", policy->updated_ms);
    return out;
}

static status show(api_call *call, const managed_policy *policy, error *err) {
    json_t *description = describe(call, policy);
    doc_set(call->output, "Policy", description);
    return iam_show_tags(call, description, err);
}

static status locate_new(api_call *call, error *err) {
    call->resource.arn =
        arn_format(call->mem, "iam", "", call->account, "policy%s%s",
                   doc_text_or(call->input, "Path", "/"), doc_text(call->input, "PolicyName"));
    bool has_tags = json_array_size(doc_get(call->input, "Tags")) > 0;
    return has_tags ? api_authorize(call, "iam:TagPolicy", &call->resource, err) : OK;
}

static status create_policy(api_call *call, error *err) {
    managed_policy policy = {
        .name = doc_text(call->input, "PolicyName"),
        .path = doc_text_or(call->input, "Path", "/"),
        .description = doc_text(call->input, "Description"),
    };
    TRY(managed_policies_create(call->services->access, &policy,
                                doc_text(call->input, "PolicyDocument"), iam_given_tags(call),
                                call->mem, err));
    return show(call, &policy, err);
}

static status get_policy(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return show(call, &target->policy, err);
}

static status list_policies(api_call *call, error *err) {
    const char *scope = doc_text(call->input, "Scope");
    policy_filter filter = {
        .builtin = !text_equal(scope, "Local"),
        .own = !text_equal(scope, "AWS"),
        .only_attached = doc_bool(call->input, "OnlyAttached", false),
    };
    iam_page page;
    managed_policy_vec found = {0};
    TRY(iam_read_page(call, &page, err));
    TRY(managed_policies_list(call->services->access, filter, page, call->mem, &found, err));
    json_t *listing = iam_begin_listing(call, "Policies");
    VEC_EACH (policy, &found)
        iam_list(call, listing, describe(call, policy), policy->id);
    return OK;
}

static status delete_policy(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return managed_policies_delete(call->services->access, &target->policy, err);
}

static json_t *describe_version(api_call *call, const managed_policy *policy,
                                const policy_version *version) {
    json_t *out = json_object();
    doc_set_text(out, "VersionId", version_id(call, version->number));
    doc_set_bool(out, "IsDefaultVersion", version->number == policy->default_version);
    api_set_time(call, out, "CreateDate", version->created_ms);
    return out;
}

static status create_version(api_call *call, error *err) {
    iam_target *target;
    policy_version version = {.document = doc_text(call->input, "PolicyDocument")};
    bool as_default = doc_bool(call->input, "SetAsDefault", false);
    TRY(iam_need_target(call, &target, err));
    TRY(policy_versions_create(call->services->access, &target->policy, &version, as_default, err));
    if (as_default)
        target->policy.default_version = version.number;
    doc_set(call->output, "PolicyVersion", describe_version(call, &target->policy, &version));
    return OK;
}

static status read_versions(api_call *call, iam_target **target, policy_version_vec *out,
                            error *err) {
    TRY(iam_need_target(call, target, err));
    return policy_versions_list(call->services->access, &(*target)->policy, call->mem, out, err);
}

static status get_version(api_call *call, error *err) {
    iam_target *target;
    policy_version_vec versions = {0};
    TRY(read_versions(call, &target, &versions, err));
    VEC_EACH (version, &versions) {
        if (version->number != given_version(call))
            continue;
        json_t *description = describe_version(call, &target->policy, version);
        iam_set_document(description, "Document", version->document);
        doc_set(call->output, "PolicyVersion", description);
        return OK;
    }
    return fail(err, ST_NOT_FOUND, "Policy %s has no version %s.", target->policy.arn,
                doc_text(call->input, "VersionId"));
}

// Newest first.
static status list_versions(api_call *call, error *err) {
    iam_target *target;
    iam_page page;
    policy_version_vec versions = {0};
    TRY(read_versions(call, &target, &versions, err));
    TRY(iam_read_page(call, &page, err));
    int64_t before;
    if (!slice_to_i64(slice_drop(slice_text(page.after), 1), &before))
        before = INT64_MAX;
    json_t *listing = iam_begin_listing(call, "Versions");
    VEC_EACH (version, &versions) {
        if (version->number < before)
            iam_list(call, listing, describe_version(call, &target->policy, version),
                     version_id(call, version->number));
    }
    return OK;
}

static status set_default_version(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return policy_versions_set_default(call->services->access, &target->policy, given_version(call),
                                       err);
}

static status delete_version(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return policy_versions_delete(call->services->access, &target->policy, given_version(call),
                                  err);
}

static const shape create_input[] = {
    POLICY_NAME_RULE, PATH_RULE,   DOCUMENT_RULE("PolicyDocument"),
    DESCRIPTION_RULE, TAGS_RULE(), {0},
};

static const shape list_input[] = {
    {"Scope", SHAPE_STRING, .choices = TEXTS("All", "AWS", "Local")},
    {"OnlyAttached", SHAPE_BOOL},
    {"PolicyUsageFilter", SHAPE_STRING, .choices = TEXTS("PermissionsPolicy")},
    PATH_PREFIX_RULE,
    PAGE_RULES,
    {0},
};

static const shape create_version_input[] = {
    POLICY_ARN_RULE,
    DOCUMENT_RULE("PolicyDocument"),
    {"SetAsDefault", SHAPE_BOOL},
    {0},
};

static const shape version_input[] = {
    POLICY_ARN_RULE,
    {"VersionId", SHAPE_STRING, .required = true, .pattern = "v[1-9][0-9]*"},
    {0},
};

const api_operation iam_policy_operations[] = {
    OPERATION("CreatePolicy", create_input, locate_new, create_policy),
    OPERATION("GetPolicy", INPUT(POLICY_ARN_RULE), iam_locate_policy, get_policy),
    OPERATION("ListPolicies", list_input, NULL, list_policies),
    OPERATION("DeletePolicy", INPUT(POLICY_ARN_RULE), iam_locate_policy, delete_policy),
    OPERATION("CreatePolicyVersion", create_version_input, iam_locate_policy, create_version),
    OPERATION("GetPolicyVersion", version_input, iam_locate_policy, get_version),
    OPERATION("ListPolicyVersions", INPUT(POLICY_ARN_RULE, PAGE_RULES), iam_locate_policy,
              list_versions),
    OPERATION("SetDefaultPolicyVersion", version_input, iam_locate_policy, set_default_version),
    OPERATION("DeletePolicyVersion", version_input, iam_locate_policy, delete_version),
    {0},
};
