// The tags of users, roles and managed policies.
#include "store/meta/tags.h"
#include "api/iam/common.h"

const shape iam_tag_rule = {
    .type = SHAPE_STRUCT,
    .members = INPUT({"Key", SHAPE_STRING, .required = true, .min = 1, .max = 128},
                     {"Value", SHAPE_STRING, .required = true, .max = 256}),
};

json_t *iam_given_tags(api_call *call) {
    json_t *tags = doc_keep(call->mem, json_object());
    size_t i;
    json_t *tag;
    json_array_foreach (doc_get(call->input, "Tags"), i, tag)
        doc_set_text(tags, doc_text(tag, "Key"), doc_text(tag, "Value"));
    return tags;
}

static status read_tags(api_call *call, json_t **out, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(call->services->meta, &txn, err));
    return tags_get(txn, call->resource.arn, call->mem, out, err);
}

static json_t *describe(const char *key, json_t *value) {
    return json_pack("{sssO}", "Key", key, "Value", value);
}

status iam_show_tags(api_call *call, json_t *object, error *err) {
    json_t *tags;
    TRY(read_tags(call, &tags, err));
    if (json_object_size(tags) == 0)
        return OK;
    json_t *listing = doc_set_array(object, "Tags");
    const char *key;
    json_t *value;
    json_object_foreach (tags, key, value)
        doc_append(listing, describe(key, value));
    return OK;
}

static status list_tags(api_call *call, error *err) {
    iam_target *target;
    iam_page page;
    json_t *tags;
    TRY(iam_need_target(call, &target, err));
    TRY(iam_read_page(call, &page, err));
    TRY(read_tags(call, &tags, err));
    json_t *listing = iam_begin_listing(call, "Tags");
    const char *key;
    json_t *value;
    json_object_foreach (tags, key, value) {
        if (strcmp(key, page.after) > 0)
            iam_list(call, listing, describe(key, value), key);
    }
    return OK;
}

static status change_tags(api_call *call, const json_t *added, const json_t *removed, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    iam_target *target;
    TRY(iam_need_target(call, &target, err));
    if (target->policy.is_builtin)
        return fail(err, ST_DENIED, "%s is built in, and cannot be changed.", target->policy.arn);
    TRY(meta_begin_write(call->services->meta, &txn, err));
    TRY(tags_put(txn, call->resource.arn, added, err));
    TRY(tags_remove(txn, call->resource.arn, removed, err));
    return meta_commit(txn, err);
}

static status add_tags(api_call *call, error *err) {
    return change_tags(call, iam_given_tags(call), NULL, err);
}

static status remove_tags(api_call *call, error *err) {
    return change_tags(call, NULL, doc_get(call->input, "TagKeys"), err);
}

static const shape key_rule = {.type = SHAPE_STRING, .min = 1, .max = 128};

// clang-format off
#define KEYS_RULE {"TagKeys", SHAPE_LIST, .required = true, .max = 50, .item = &key_rule}
#define TAG_OPERATIONS(kind, locator, ...) \
    OPERATION("Tag" kind, INPUT(__VA_ARGS__, TAGS_RULE(.required = true)), locator, add_tags), \
    OPERATION("Untag" kind, INPUT(__VA_ARGS__, KEYS_RULE), locator, remove_tags), \
    OPERATION("List" kind "Tags", INPUT(__VA_ARGS__, PAGE_RULES), locator, list_tags)
// clang-format on

const api_operation iam_tag_operations[] = {
    TAG_OPERATIONS("User", iam_locate_user, USER_RULE),
    TAG_OPERATIONS("Role", iam_locate_role, ROLE_RULE),
    TAG_OPERATIONS("Policy", iam_locate_policy, POLICY_ARN_RULE),
    {0},
};
