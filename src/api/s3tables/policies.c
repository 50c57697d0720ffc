// The policies of table buckets and of tables.
#include "api/core/resource_policy.h"
#include "api/s3tables/operations.h"

static status put_policy(api_call *call, error *err) {
    return api_set_policy(call, doc_text(call->input, "resourcePolicy"), err);
}

static status get_policy(api_call *call, error *err) {
    const char *document;
    TRY(api_get_policy(call, &document, err));
    if (!document)
        return fail(err, ST_NOT_FOUND, "The specified %s policy does not exist.",
                    target_of(call)->entry.id ? "table" : "bucket");
    doc_set_text(call->output, "resourcePolicy", document);
    return OK;
}

static status delete_policy(api_call *call, error *err) {
    return api_set_policy(call, NULL, err);
}

static const shape put_input[] = {{"resourcePolicy", SHAPE_STRING, .required = true, .min = 1},
                                  {0}};

const api_operation table_policy_operations[] = {
    {"PutTableBucketPolicy", "s3tables:PutTableBucketPolicy", "PUT", BUCKET_PATH "/policy",
     .input = put_input, .locate = locate_table_bucket, .run = put_policy},
    {"GetTableBucketPolicy", "s3tables:GetTableBucketPolicy", "GET", BUCKET_PATH "/policy",
     .locate = locate_table_bucket, .run = get_policy, .note = "It is read back as it was put."},
    {"DeleteTableBucketPolicy", "s3tables:DeleteTableBucketPolicy", "DELETE", BUCKET_PATH "/policy",
     .http_status = 204, .locate = locate_table_bucket, .run = delete_policy},
    {"PutTablePolicy", "s3tables:PutTablePolicy", "PUT", TABLE_PATH "/policy", .input = put_input,
     .locate = locate_table, .run = put_policy},
    {"GetTablePolicy", "s3tables:GetTablePolicy", "GET", TABLE_PATH "/policy",
     .locate = locate_table, .run = get_policy, .note = "It is read back as it was put."},
    {"DeleteTablePolicy", "s3tables:DeleteTablePolicy", "DELETE", TABLE_PATH "/policy",
     .http_status = 204, .locate = locate_table, .run = delete_policy},
    {0},
};
