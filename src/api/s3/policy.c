/* A bucket's policy, which travels as JSON where all else is XML. */
#include "api/core/resource_policy.h"
#include "api/s3/request.h"

static status decode_policy(api_call *call, error *err) {
    SCOPED(buffer_release) buffer body = {0};
    TRY(s3_check_headers(call, err));
    TRY(s3_unwrap_body(call, &body, err));
    json_t *text = json_stringn(buffer_text(&body), body.len);
    doc_set(call->input, "Policy", text);
    if (!text || strlen(buffer_text(&body)) != body.len)
        return fail_as(err, ST_INVALID, "MalformedPolicy", "The policy must be JSON, in UTF-8.");
    return OK;
}

static status put_policy(api_call *call, error *err) {
    return api_set_policy(call, doc_text(call->input, "Policy"), err);
}

static status get_policy(api_call *call, error *err) {
    const char *document;
    TRY(api_get_policy(call, &document, err));
    if (!document)
        return fail_as(err, ST_NOT_FOUND, "NoSuchBucketPolicy", "The bucket %s has no policy.",
                       s3_name(call).bucket);
    buffer body = {0};
    buffer_append_text(&body, document);
    api_respond(call, "application/json", &body);
    return OK;
}

static status delete_policy(api_call *call, error *err) {
    return api_set_policy(call, NULL, err);
}

const api_operation s3_policy_operations[] = {
    {"PutBucketPolicy", "s3:PutBucketPolicy", "PUT", S3_BUCKET "?policy", .http_status = 204,
     .decode = decode_policy, .locate = s3_locate, .run = put_policy,
     .note = "A public policy is refused."},
    {"GetBucketPolicy", "s3:GetBucketPolicy", "GET", S3_BUCKET "?policy", .locate = s3_locate,
     .run = get_policy},
    {"DeleteBucketPolicy", "s3:DeleteBucketPolicy", "DELETE", S3_BUCKET "?policy",
     .http_status = 204, .locate = s3_locate, .run = delete_policy},
    {0},
};
