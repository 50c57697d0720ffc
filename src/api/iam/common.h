/* common.h: what IAM's operations share. One handler serves users and roles alike: the row's
 * `locate` says which it is about.
 */
#pragma once
#include "access/managed_policies.h"
#include "api/core/service.h"

// clang-format off
#define OPERATION(title, rules, locator, handler, ...) \
    {title, "iam:" title, .input = (rules), .locate = (locator), .run = (handler), __VA_ARGS__}

#define NAME_RULE(member, longest, ...) \
    {member, SHAPE_STRING, .min = 1, .max = (longest), .pattern = "[A-Za-z0-9_+=,.@-]+", __VA_ARGS__}
#define USER_RULE NAME_RULE("UserName", 64, .required = true)
#define ROLE_RULE NAME_RULE("RoleName", 64, .required = true)
#define OWN_USER_RULE NAME_RULE("UserName", 64, .required = false) // Without it, the caller.
#define POLICY_NAME_RULE NAME_RULE("PolicyName", 128, .required = true)
#define POLICY_ARN_RULE {"PolicyArn", SHAPE_STRING, .required = true, .min = 20, .max = 2048}
#define DOCUMENT_RULE(member) {member, SHAPE_STRING, .required = true, .min = 1, .max = 131072}
#define DESCRIPTION_RULE {"Description", SHAPE_STRING, .max = 1000}
#define PATH_RULE {"Path", SHAPE_STRING, .min = 1, .max = 512, .pattern = "/|/[!-~]+/"}
#define PATH_PREFIX_RULE {"PathPrefix", SHAPE_STRING, .min = 1, .max = 512, .pattern = "/[!-~]*"}
#define PAGE_RULES {"Marker", SHAPE_STRING, .min = 1}, {"MaxItems", SHAPE_INT, .min = 1, .max = 1000}
#define TAGS_RULE(...) {"Tags", SHAPE_LIST, .max = 50, .item = &iam_tag_rule, __VA_ARGS__}
#define INPUT(...) ((const shape[]){__VA_ARGS__, {0}})
// clang-format on

extern const shape iam_tag_rule;

extern const api_operation iam_identity_operations[];
extern const api_operation iam_key_operations[];
extern const api_operation iam_grant_operations[];
extern const api_operation iam_policy_operations[];
extern const api_operation iam_tag_operations[];

// What a call is about. It may not exist: only a caller who is allowed the action learns that.
typedef struct {
    identity owner;        // A user or a role,
    managed_policy policy; // or a managed policy.
    const char *why_missing;
} iam_target;

MUST_USE status iam_locate_user(api_call *call, error *err);
MUST_USE status iam_locate_role(api_call *call, error *err);
MUST_USE status iam_locate_policy(api_call *call, error *err);
MUST_USE status iam_need_target(api_call *call, iam_target **out, error *err);
const char *iam_name_member(identity_kind kind); // "UserName" or "RoleName".

// The page asks for one entry more than the caller wants, to tell whether more follow.
MUST_USE status iam_read_page(api_call *call, iam_page *out, error *err);
json_t *iam_begin_listing(api_call *call, const char *member);
// Adds `entry` and takes its reference; or, once the page is full, marks it as truncated.
void iam_list(api_call *call, json_t *listing, json_t *entry, const char *position);

void iam_set_document(json_t *object, const char *key, const char *policy); // Percent-encoded.
json_t *iam_given_tags(api_call *call);                                     // As an object.
// Sets the member Tags to those of the call's resource, if it has any.
MUST_USE status iam_show_tags(api_call *call, json_t *object, error *err);
