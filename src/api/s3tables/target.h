/* target.h: the table bucket and the table that a call names, for S3 Tables and the REST catalog.
 *
 * These are the building blocks of `locate`. Each sets call->resource. Where the thing is missing,
 * each first checks the operation's action, so that only those who may use it learn that.
 */
#pragma once
#include "api/core/service.h"
#include "catalog/commits.h"
#include "catalog/entries.h"

typedef struct {
    table_bucket bucket;
    catalog_entry entry;   // Its id is null if the call names no table.
    entry_commit *commits; // What a REST commit or transaction is to change.
} table_target;

// What has been located so far. It is kept in call->state.
table_target *target_of(api_call *call);

// Each takes an ARN. It must be of this account, and of the region that the call was signed for.
MUST_USE status target_bucket(api_call *call, const char *bucket_arn, error *err);
MUST_USE status target_table_by_arn(api_call *call, const char *table_arn, error *err);

// The next three follow target_bucket.
MUST_USE status target_entry(api_call *call, const char *namespace_name, const char *name,
                             bool is_view, error *err);
// The bucket stays the resource, and policies see the names. Either may be null.
void target_names(api_call *call, const char *namespace_name, const char *name);
// For an action on a table that has no ARN yet.
MUST_USE status authorize_on_new_table(api_call *call, const char *action,
                                       const char *namespace_name, const char *name, error *err);

// Renames the located entry. Policies may go by names, so the caller needs the right under both.
MUST_USE status rename_target(api_call *call, const char *version_token, const char *new_namespace,
                              const char *new_name, error *err);

// The page that a listing asks for. `scope` holds its filters: see api_page_token.
MUST_USE status target_page(api_call *call, const char *scope, const char *token, int64_t limit,
                            page_request *out, error *err);

// Passes schema_warning on to the client, in a header.
void add_schema_warning(api_call *call, const entry_version *version);

// Ready-made `locate` steps for S3 Tables' own parameter names: "tableBucketARN", "namespace" and
// "name", as far as each goes.
MUST_USE status locate_table_bucket(api_call *call, error *err);
MUST_USE status locate_namespace(api_call *call, error *err);
MUST_USE status locate_table(api_call *call, error *err);
