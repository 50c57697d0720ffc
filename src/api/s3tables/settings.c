// Tags, and the storage settings, of which Calve has only the defaults.
#include "api/s3tables/operations.h"

#define NO_ENCRYPTION_NOTE                                                                         \
    "Only AES256, the default. Encryption at rest is left to the disk or the object store."

const shape encryption_members[] = {
    {"sseAlgorithm", SHAPE_STRING, .required = true, .choices = TEXTS("AES256", "aws:kms")},
    {"kmsKeyArn", SHAPE_STRING},
    {0},
};

const shape storage_class_members[] = {
    {"storageClass", SHAPE_STRING, .required = true,
     .choices = TEXTS("STANDARD", "INTELLIGENT_TIERING")},
    {0},
};

const shape tag_value = {.type = SHAPE_STRING, .max = 256};

status check_storage_settings(const json_t *input, error *err) {
    const json_t *encryption = doc_get(input, "encryptionConfiguration");
    if (text_equal(doc_text(encryption, "sseAlgorithm"), "aws:kms"))
        return fail(err, ST_UNSUPPORTED, "KMS encryption is not supported. Use AES256.");
    if (doc_get(encryption, "kmsKeyArn"))
        return fail(err, ST_INVALID, "A kmsKeyArn cannot be given with AES256.");
    const char *class = doc_text(doc_get(input, "storageClassConfiguration"), "storageClass");
    if (text_equal(class, "INTELLIGENT_TIERING"))
        return fail(err, ST_UNSUPPORTED, "Intelligent-Tiering is not supported. Use STANDARD.");
    return OK;
}

static status get_encryption(api_call *call, error *err) {
    (void)err;
    doc_set_text(doc_set_object(call->output, "encryptionConfiguration"), "sseAlgorithm", "AES256");
    return OK;
}

static const shape put_encryption_input[] = {
    {"encryptionConfiguration", SHAPE_STRUCT, .required = true, .members = encryption_members},
    {0},
};

static status put_encryption(api_call *call, error *err) {
    TRY(check_storage_settings(call->input, err));
    return catalog_note_encryption(call->services->catalog, &target_of(call)->bucket, true, err);
}

static status delete_encryption(api_call *call, error *err) {
    const table_bucket *bucket = &target_of(call)->bucket;
    if (!bucket->has_encryption_setting)
        return fail(err, ST_NOT_FOUND, "The specified encryption configuration does not exist.");
    return catalog_note_encryption(call->services->catalog, bucket, false, err);
}

static status get_storage_class(api_call *call, error *err) {
    (void)err;
    doc_set_text(doc_set_object(call->output, "storageClassConfiguration"), "storageClass",
                 "STANDARD");
    return OK;
}

static const shape put_storage_class_input[] = {
    {"storageClassConfiguration", SHAPE_STRUCT, .required = true, .members = storage_class_members},
    {0},
};

static status put_storage_class(api_call *call, error *err) {
    return check_storage_settings(call->input, err);
}

// Characters beyond ASCII are letters as far as this is concerned.
static bool is_tag_text(const char *text) {
    for (; *text; text++) {
        uint8_t c = (uint8_t)*text;
        if (c < 0x80 && !ascii_is_alnum(c) && !strchr(" _.:/=+@-", c))
            return false;
    }
    return true;
}

static status check_tags(const json_t *tags, error *err) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)tags, key, value) {
        if (!is_tag_text(key) || !is_tag_text(json_string_value(value)))
            return fail(err, ST_INVALID,
                        "The tag \"%s\" may hold only letters, digits, spaces and _.:/=+@-", key);
    }
    return OK;
}

status initial_tags(api_call *call, const json_t **out, error *err) {
    *out = doc_get(call->input, "tags");
    if (json_object_size(*out) > 0)
        TRY(api_authorize(call, "s3tables:TagResource", &call->resource, err));
    return check_tags(*out, err);
}

static status locate_tagged(api_call *call, error *err) {
    const char *resource_arn = doc_text(call->input, "resourceArn");
    const char *first_slash = strchr(resource_arn, '/');
    bool is_table = first_slash && strchr(first_slash + 1, '/');
    return (is_table ? target_table_by_arn : target_bucket)(call, resource_arn, err);
}

static tagged_resource tagged(api_call *call) {
    table_target *target = target_of(call);
    return (tagged_resource){&target->bucket, target->entry.id ? &target->entry : NULL};
}

static status list_tags(api_call *call, error *err) {
    json_t *tags;
    TRY(catalog_get_tags(call->services->catalog, tagged(call), call->mem, &tags, err));
    doc_set(call->output, "tags", json_incref(tags));
    return OK;
}

static const shape tag_input[] = {{"tags", SHAPE_MAP, .required = true, .item = &tag_value}, {0}};

static status tag_resource(api_call *call, error *err) {
    const json_t *tags = doc_get(call->input, "tags");
    TRY(check_tags(tags, err));
    return catalog_change_tags(call->services->catalog, tagged(call), tags, NULL, err);
}

static const shape untag_input[] = {
    {"tagKeys", SHAPE_LIST, .required = true,
     .item = &(const shape){.type = SHAPE_STRING, .min = 1, .max = 128}},
    {0},
};

static status untag_resource(api_call *call, error *err) {
    return catalog_change_tags(call->services->catalog, tagged(call), NULL,
                               doc_get(call->input, "tagKeys"), err);
}

const api_operation table_setting_operations[] = {
    {"GetTableBucketEncryption", "s3tables:GetTableBucketEncryption", "GET",
     BUCKET_PATH "/encryption", .locate = locate_table_bucket, .run = get_encryption},
    {"PutTableBucketEncryption", "s3tables:PutTableBucketEncryption", "PUT",
     BUCKET_PATH "/encryption", .input = put_encryption_input, .locate = locate_table_bucket,
     .run = put_encryption, .note = NO_ENCRYPTION_NOTE},
    {"DeleteTableBucketEncryption", "s3tables:DeleteTableBucketEncryption", "DELETE",
     BUCKET_PATH "/encryption", .http_status = 204, .locate = locate_table_bucket,
     .run = delete_encryption},
    {"GetTableEncryption", "s3tables:GetTableEncryption", "GET", TABLE_PATH "/encryption",
     .locate = locate_table, .run = get_encryption},
    {"GetTableBucketStorageClass", "s3tables:GetTableBucketStorageClass", "GET",
     BUCKET_PATH "/storage-class", .locate = locate_table_bucket, .run = get_storage_class},
    {"PutTableBucketStorageClass", "s3tables:PutTableBucketStorageClass", "PUT",
     BUCKET_PATH "/storage-class", .input = put_storage_class_input, .locate = locate_table_bucket,
     .run = put_storage_class, .note = "Only STANDARD."},
    {"GetTableStorageClass", "s3tables:GetTableStorageClass", "GET", TABLE_PATH "/storage-class",
     .locate = locate_table, .run = get_storage_class},
    {"ListTagsForResource", "s3tables:ListTagsForResource", "GET", "/tag/{resourceArn}",
     .locate = locate_tagged, .run = list_tags},
    {"TagResource", "s3tables:TagResource", "POST", "/tag/{resourceArn}", .input = tag_input,
     .locate = locate_tagged, .run = tag_resource},
    {"UntagResource", "s3tables:UntagResource", "DELETE", "/tag/{resourceArn}", .http_status = 204,
     .input = untag_input, .locate = locate_tagged, .run = untag_resource},
    {0},
};
