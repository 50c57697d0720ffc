// Users' access keys.
#include "api/iam/common.h"

static json_t *describe(api_call *call, const identity *user, const user_key *key) {
    json_t *out = json_object();
    doc_set_text(out, "UserName", user->name);
    doc_set_text(out, "AccessKeyId", key->id);
    doc_set_text(out, "Status", key->is_active ? "Active" : "Inactive");
    doc_set_text(out, "SecretAccessKey", key->secret);
    api_set_time(call, out, "CreateDate", key->created_ms);
    return out;
}

static status create_key(api_call *call, error *err) {
    iam_target *target;
    user_key key;
    TRY(iam_need_target(call, &target, err));
    TRY(user_keys_create(call->services->access, &target->owner, call->mem, &key, err));
    doc_set(call->output, "AccessKey", describe(call, &target->owner, &key));
    return OK;
}

static status list_keys(api_call *call, error *err) {
    iam_target *target;
    iam_page page;
    user_key_vec keys = {0};
    TRY(iam_need_target(call, &target, err));
    TRY(iam_read_page(call, &page, err));
    TRY(user_keys_list(call->services->access, &target->owner, call->mem, &keys, err));
    json_t *listing = iam_begin_listing(call, "AccessKeyMetadata");
    VEC_EACH (key, &keys) {
        if (strcmp(key->id, page.after) > 0)
            iam_list(call, listing, describe(call, &target->owner, key), key->id);
    }
    return OK;
}

static status update_key(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return user_keys_set_active(call->services->access, &target->owner,
                                doc_text(call->input, "AccessKeyId"),
                                text_equal(doc_text(call->input, "Status"), "Active"), err);
}

static status delete_key(api_call *call, error *err) {
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    return user_keys_delete(call->services->access, &target->owner,
                            doc_text(call->input, "AccessKeyId"), err);
}

// clang-format off
#define KEY_RULE {"AccessKeyId", SHAPE_STRING, .required = true, .min = 16, .max = 128}
// clang-format on

static const shape update_input[] = {
    OWN_USER_RULE,
    KEY_RULE,
    {"Status", SHAPE_STRING, .required = true, .choices = TEXTS("Active", "Inactive")},
    {0},
};

const api_operation iam_key_operations[] = {
    OPERATION("CreateAccessKey", INPUT(OWN_USER_RULE), iam_locate_user, create_key,
              .note = "Not for the root, whose keys are the server's settings."),
    OPERATION("ListAccessKeys", INPUT(OWN_USER_RULE, PAGE_RULES), iam_locate_user, list_keys),
    OPERATION("UpdateAccessKey", update_input, iam_locate_user, update_key),
    OPERATION("DeleteAccessKey", INPUT(OWN_USER_RULE, KEY_RULE), iam_locate_user, delete_key),
    {0},
};
