#include "api/s3tables/operations.h"
#include "base/arn.h"

static const shape create_input[] = {
    {"name", SHAPE_STRING, .required = true},
    {"encryptionConfiguration", SHAPE_STRUCT, .members = encryption_members},
    {"storageClassConfiguration", SHAPE_STRUCT, .members = storage_class_members},
    {"tags", SHAPE_MAP, .item = &tag_value},
    {0},
};

static status locate_new_bucket(api_call *call, error *err) {
    (void)err;
    call->resource.arn = arn_format(call->mem, "s3tables", call->region, call->account, "bucket/%s",
                                    doc_text(call->input, "name"));
    return OK;
}

static status create_table_bucket(api_call *call, error *err) {
    catalog_service *catalog = call->services->catalog;
    table_bucket bucket = {
        .region = call->region,
        .name = doc_text(call->input, "name"),
        .has_encryption_setting = doc_get(call->input, "encryptionConfiguration") != NULL,
    };
    const json_t *tags;
    TRY(table_bucket_name_check(bucket.name, err));
    TRY(check_storage_settings(call->input, err));
    TRY(initial_tags(call, &tags, err));
    TRY(catalog_create_bucket(catalog, &bucket, tags, call->mem, err));
    doc_set_text(call->output, "arn", bucket.arn);
    return OK;
}

static void describe_bucket(api_call *call, const table_bucket *bucket, json_t *into) {
    doc_set_text(into, "arn", bucket->arn);
    doc_set_text(into, "name", bucket->name);
    doc_set_text(into, "ownerAccountId", call->account);
    api_set_time(call, into, "createdAt", bucket->created_ms);
    doc_set_text(into, "tableBucketId", bucket->id);
    doc_set_text(into, "type", "customer");
}

static status get_table_bucket(api_call *call, error *err) {
    (void)err;
    describe_bucket(call, &target_of(call)->bucket, call->output);
    return OK;
}

static const shape list_input[] = {
    {"prefix", SHAPE_STRING, .max = 63},
    {"continuationToken", SHAPE_STRING, .max = 2048},
    {"maxBuckets", SHAPE_INT},
    {"type", SHAPE_STRING, .choices = TEXTS("customer", "aws")},
    {0},
};

static status list_table_buckets(api_call *call, error *err) {
    listing l;
    table_bucket_page page = {0};
    TRY(listing_start(call, "maxBuckets", &l, err));
    if (!text_equal(doc_text(call->input, "type"), "aws"))
        TRY(catalog_list_buckets(call->services->catalog, call->region, l.request, call->mem, &page,
                                 err));
    json_t *buckets = doc_set_array(call->output, "tableBuckets");
    VEC_EACH (bucket, &page.buckets)
        describe_bucket(call, bucket, doc_append_object(buckets));
    listing_finish(call, &l, page.next);
    return OK;
}

static status delete_table_bucket(api_call *call, error *err) {
    return catalog_delete_bucket(call->services->catalog, &target_of(call)->bucket, err);
}

const api_operation table_bucket_operations[] = {
    {"CreateTableBucket", "s3tables:CreateTableBucket", "PUT", "/buckets", .input = create_input,
     .locate = locate_new_bucket, .run = create_table_bucket,
     .note = "A deleted bucket's name can be used again at once."},
    {"ListTableBuckets", "s3tables:ListTableBuckets", "GET", "/buckets", .input = list_input,
     .run = list_table_buckets},
    {"GetTableBucket", "s3tables:GetTableBucket", "GET", BUCKET_PATH, .locate = locate_table_bucket,
     .run = get_table_bucket},
    {"DeleteTableBucket", "s3tables:DeleteTableBucket", "DELETE", BUCKET_PATH, .http_status = 204,
     .locate = locate_table_bucket, .run = delete_table_bucket},
    {0},
};
