/* resource_policy.h: the policy of the resource that a call has located, for every API.
 *
 * The row's `locate` must fail if the resource does not exist, and must only read the metadata.
 */
#pragma once
#include "api/core/call.h"

// Null if it has none.
MUST_USE status api_get_policy(api_call *call, const char **document, error *err);

// Checks the document as policy_check does, for the service of the call's action, and stores it.
// A null document removes the policy.
MUST_USE status api_set_policy(api_call *call, const char *document, error *err);
