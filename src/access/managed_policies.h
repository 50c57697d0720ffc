/* managed_policies.h: policies with a life of their own, that users and roles share.
 *
 * Failure   As in identities.h. Changing a built-in policy is ST_DENIED.
 * Memory    Results live in `mem`.
 */
#pragma once
#include "access/identities.h"

enum { VERSIONS_PER_POLICY = 5, ATTACHMENTS_PER_IDENTITY = 20 };

typedef struct {
    const char *name;
    const char *path;
    const char *description; // May be null.

    const char *id;
    const char *arn;
    bool is_builtin;
    int64_t default_version;
    int64_t attachment_count;
    int64_t created_ms;
    int64_t updated_ms;
} managed_policy;

typedef struct {
    int64_t number;
    const char *document;
    int64_t created_ms;
} policy_version;

typedef VEC(managed_policy) managed_policy_vec;
typedef VEC(policy_version) policy_version_vec;

typedef struct {
    bool builtin;
    bool own;
    bool only_attached;
    const identity *attached_to; // May be null.
} policy_filter;

// Takes the name, path and description from *policy and fills in the rest. `tags` may be null.
MUST_USE status managed_policies_create(access_control *access, managed_policy *policy,
                                        const char *document, const json_t *tags, arena *mem,
                                        error *err);
MUST_USE status managed_policies_find(access_control *access, const char *policy_arn, arena *mem,
                                      managed_policy *out, error *err);
// In the order of their ids, which is what `page.after` holds.
MUST_USE status managed_policies_list(access_control *access, policy_filter filter, iam_page page,
                                      arena *mem, managed_policy_vec *out, error *err);
MUST_USE status managed_policies_delete(access_control *access, const managed_policy *policy,
                                        error *err);

MUST_USE status managed_policies_attach(access_control *access, const managed_policy *policy,
                                        const identity *to, error *err);
MUST_USE status managed_policies_detach(access_control *access, const managed_policy *policy,
                                        const identity *from, error *err);

// Takes the document from *version and fills in the rest.
MUST_USE status policy_versions_create(access_control *access, const managed_policy *policy,
                                       policy_version *version, bool as_default, error *err);
MUST_USE status policy_versions_list(access_control *access, const managed_policy *policy,
                                     arena *mem, policy_version_vec *out, error *err);
MUST_USE status policy_versions_set_default(access_control *access, const managed_policy *policy,
                                            int64_t number, error *err);
MUST_USE status policy_versions_delete(access_control *access, const managed_policy *policy,
                                       int64_t number, error *err);
