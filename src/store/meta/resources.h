/* resources.h: what any resource can carry, by its ARN: tags (tags.h) and a policy.
 *
 * Each call joins the caller's transaction, so they come and go together with their resource.
 */
#pragma once
#include "store/meta/meta.h"

MUST_USE status resources_migrate(meta_store *store, error *err);

// The document has been checked. A null one removes the policy.
MUST_USE status resource_set_policy(meta_txn *txn, const char *resource_arn, const char *document,
                                    error *err);
// Gives null if there is none.
MUST_USE status resource_get_policy(meta_txn *txn, const char *resource_arn, arena *mem,
                                    const char **document, error *err);

// For deleting a resource: a later one with the same ARN inherits nothing.
MUST_USE status resource_forget(meta_txn *txn, const char *resource_arn, error *err);
