/* Making, finding, listing and deleting general purpose buckets. */
#include "bucket/buckets.h"

#include "api/s3/request.h"

#define ORIGINAL_REGION "us-east-1" // S3 writes it as no location at all.
#define PAGE_SCOPE "buckets"

enum { BUCKETS_PER_PAGE = 10000, REGION_MAX_LENGTH = 63 };

static const shape list_buckets_input[] = {
    {"max-buckets", SHAPE_INT, .min = 1, .max = BUCKETS_PER_PAGE},
    {"continuation-token", SHAPE_STRING},
    {"prefix", SHAPE_STRING},
    {"bucket-region", SHAPE_STRING},
    {0},
};

static status locate_new_bucket(api_call *call, error *err) {
    (void)err;
    call->resource.arn = bucket_arn(call->mem, s3_name(call).bucket, NULL);
    return OK;
}

static status choose_region(api_call *call, const char *constraint, const char **out, error *err) {
    bool is_strict = call->services->profile->strict_aws;
    *out = *constraint ? constraint : call->region;
    if (strspn(constraint, "abcdefghijklmnopqrstuvwxyz0123456789-") != strlen(constraint) ||
        strlen(constraint) > REGION_MAX_LENGTH ||
        (is_strict && text_equal(constraint, ORIGINAL_REGION)))
        return fail_as(err, ST_INVALID, "InvalidLocationConstraint",
                       "'%s' is not a valid LocationConstraint.", constraint);
    if (is_strict && !text_equal(call->region, ORIGINAL_REGION) &&
        !text_equal(call->region, constraint))
        return fail_as(err, ST_INVALID, "IllegalLocationConstraintException",
                       "A request to %s needs that region as its LocationConstraint.",
                       call->region);
    return OK;
}

static status create_bucket(api_call *call, error *err) {
    const json_t *settings = doc_get(call->input, "CreateBucketConfiguration");
    if (doc_get(settings, "Location") || doc_get(settings, "Bucket"))
        return fail(err, ST_UNSUPPORTED, "Directory buckets are not supported.");
    const char *region;
    TRY(choose_region(call, doc_text_or(settings, "LocationConstraint", ""), &region, err));
    json_t *tags;
    TRY(s3_read_tag_set(doc_get(settings, "Tags"), call->mem, &tags, err));

    bucket_service *buckets = call->services->buckets;
    const char *name = s3_name(call).bucket;
    status created = buckets_create(buckets, name, region, tags, err);
    // In its original region alone, S3 lets an owner make a bucket again.
    if (created.code == ST_EXISTS && text_equal(region, ORIGINAL_REGION) &&
        !json_object_size(tags)) {
        bucket_info existing;
        TRY(buckets_find(buckets, name, call->mem, &existing, err));
        if (text_equal(existing.region, region))
            created = OK;
    }
    TRY(created);
    http_add_header(call->http, "location", arena_format(call->mem, "/%s", name));
    return OK;
}

static status delete_bucket(api_call *call, error *err) {
    return buckets_delete(call->services->buckets, s3_name(call).bucket, err);
}

static status head_bucket(api_call *call, error *err) {
    (void)err;
    http_add_header(call->http, "x-amz-bucket-region", s3_request_of(call)->target.region);
    return OK;
}

static status get_bucket_location(api_call *call, error *err) {
    (void)err;
    const char *region = s3_request_of(call)->target.region;
    doc_set_text(call->output, "LocationConstraint",
                 text_equal(region, ORIGINAL_REGION) ? "" : region);
    return OK;
}

static bool is_wanted(const api_call *call, const bucket_info *bucket, const char *after) {
    return strcmp(bucket->name, after) > 0 &&
           text_starts_with(bucket->name, doc_text_or(call->input, "prefix", "")) &&
           text_equal(bucket->region, doc_text_or(call->input, "bucket-region", bucket->region));
}

static status list_buckets(api_call *call, error *err) {
    const char *after;
    TRY(api_page_position(call, PAGE_SCOPE, doc_text(call->input, "continuation-token"), &after,
                          err));
    bucket_info_vec buckets;
    TRY(buckets_list(call->services->buckets, call->mem, &buckets, err));
    json_t *result = doc_set_object(call->output, "ListAllMyBucketsResult");
    s3_set_owner(call, result, "Owner");
    doc_set_text(result, "Prefix", doc_text(call->input, "prefix"));
    json_t *list = doc_set_array(doc_set_object(result, "Buckets"), "Bucket");
    int64_t room = doc_int(call->input, "max-buckets", INT64_MAX);
    VEC_EACH (bucket, &buckets) {
        if (!is_wanted(call, bucket, after))
            continue;
        if (room-- == 0) {
            doc_set_text(result, "ContinuationToken", api_page_token(call, PAGE_SCOPE, after));
            break;
        }
        json_t *entry = doc_append_object(list);
        doc_set_text(entry, "Name", bucket->name);
        api_set_time(call, entry, "CreationDate", bucket->created_ms);
        doc_set_text(entry, "BucketRegion", bucket->region);
        after = bucket->name;
    }
    return OK;
}

const api_operation s3_bucket_operations[] = {
    {"ListBuckets", "s3:ListAllMyBuckets", "GET", S3_ROOT, .input = list_buckets_input,
     .run = list_buckets},
    {"GetBucketLocation", "s3:GetBucketLocation", "GET", S3_BUCKET "?location", .locate = s3_locate,
     .run = get_bucket_location},
    {"CreateBucket", "s3:CreateBucket", "PUT", S3_BUCKET, .locate = locate_new_bucket,
     .run = create_bucket, .note = "With no LocationConstraint, the region is the request's."},
    {"HeadBucket", "s3:ListBucket", "HEAD", S3_BUCKET, .locate = s3_locate, .run = head_bucket},
    {"DeleteBucket", "s3:DeleteBucket", "DELETE", S3_BUCKET, .http_status = 204,
     .locate = s3_locate, .run = delete_bucket},
    {0},
};
