/* policy.h: IAM's policy language: what may be stored, and what one policy says of a request.
 *
 * Promise   A policy that policy_check accepts is evaluated in full: no part of it is passed over.
 *           An action that Calve does not know is no fault; it never comes up.
 */
#pragma once
#include "access/pattern.h"
#include "base/document.h"

enum { POLICY_MAX_BYTES = 20480 };

typedef enum {
    POLICY_IDENTITY, // On a user, a role or a session: it names resources, and no principal.
    POLICY_RESOURCE, // On a stream, a bucket or a table: it names both.
    POLICY_TRUST,    // On a role: it names who may assume it, and no resource.
} policy_kind;

// Fails with ST_INVALID, of kind "MalformedPolicy", also for a policy that is public. With a
// `service`, such as "s3tables", every action must be that service's.
MUST_USE status policy_check(const char *text, policy_kind kind, const char *service, error *err);

typedef struct {
    const char *action;
    const char *resource;
    bool is_prefix; // The request is for every resource whose ARN starts with `resource`.
    const char *account;
    const char *caller_arns[2]; // A user's; or a session's and its role's. Null for a service.
    const char *caller_service; // "kinesis.amazonaws.com", or null.
    fact_source facts;
} policy_request;

// From the weakest to the strongest, so that the verdict of several policies is their maximum.
typedef enum {
    VERDICT_SILENT,
    VERDICT_DELEGATED, // It allows the caller's account, whose own policies then decide.
    VERDICT_ALLOWED,
    VERDICT_DENIED,
} verdict;

verdict policy_evaluate(const json_t *checked_policy, const policy_request *request);
