/* ListObjects, ListObjectsV2 and ListMultipartUploads. */
#include "api/s3/checksum.h"
#include "base/bytes.h"
#include "base/encoding.h"
#include "bucket/uploads.h"

#define LISTING_RULES                                                                              \
    {"prefix", SHAPE_STRING}, {"delimiter", SHAPE_STRING}, {                                       \
        "encoding-type", SHAPE_STRING, .choices = TEXTS("url")                                     \
    }

static const shape list_v1_input[] = {
    LISTING_RULES,
    {"max-keys", SHAPE_INT},
    {"marker", SHAPE_STRING},
    {0},
};

static const shape list_v2_input[] = {
    LISTING_RULES,
    {"max-keys", SHAPE_INT},
    {"continuation-token", SHAPE_STRING},
    {"start-after", SHAPE_STRING},
    {"fetch-owner", SHAPE_BOOL},
    {0},
};

static const shape list_uploads_input[] = {
    LISTING_RULES,
    {"max-uploads", SHAPE_INT, .min = 1},
    {"key-marker", SHAPE_STRING},
    {"upload-id-marker", SHAPE_STRING},
    {0},
};

// XML 1.0 cannot carry every key, so clients may ask for them percent-encoded.
static void set_key(api_call *call, json_t *object, const char *element, const char *key) {
    if (!key || !doc_text(call->input, "encoding-type")) {
        doc_set_text(object, element, key);
        return;
    }
    SCOPED(buffer_release) buffer encoded = {0};
    percent_encode(&encoded, slice_text(key), "/");
    doc_set_text(object, element, buffer_text(&encoded));
}

static json_t *start_result(api_call *call, const char *root, const char *bucket_element) {
    json_t *result = doc_set_object(call->output, root);
    doc_set_text(result, bucket_element, s3_name(call).bucket);
    set_key(call, result, "Prefix", doc_text_or(call->input, "prefix", ""));
    if (*doc_text_or(call->input, "delimiter", ""))
        set_key(call, result, "Delimiter", doc_text(call->input, "delimiter"));
    doc_set_text(result, "EncodingType", doc_text(call->input, "encoding-type"));
    return result;
}

static void add_object(api_call *call, json_t *contents, const object_info *object,
                       bool with_owner) {
    json_t *entry = doc_append_object(contents);
    set_key(call, entry, "Key", object->key);
    api_set_time(call, entry, "LastModified", object->modified_ms);
    doc_set_text(entry, "ETag", s3_quote_etag(call->mem, object->etag));
    doc_set_int(entry, "Size", (int64_t)object->size_bytes);
    doc_set_text(entry, "StorageClass", s3_storage_class(object->attributes));
    const s3_checksum *checksum = s3_checksum_kept(object->attributes);
    if (checksum)
        doc_set_text(entry, "ChecksumAlgorithm", checksum->name);
    if (with_owner)
        s3_set_owner(call, entry, "Owner");
}

// What the two versions of the listing share.
static status list_page(api_call *call, const char *after, bool with_owner, json_t *result,
                        object_page *page, error *err) {
    int64_t max_keys = doc_int(call->input, "max-keys", OBJECT_PAGE_MAX);
    object_query query = {
        .bucket = s3_name(call).bucket,
        .prefix = doc_text(call->input, "prefix"),
        .delimiter = doc_text(call->input, "delimiter"),
        .after = after,
        .max_count = (size_t)MIN(max_keys, OBJECT_PAGE_MAX),
    };
    *page = (object_page){0};
    if (max_keys)
        TRY(objects_list(call->services->objects, &query, call->mem, page, err));
    doc_set_int(result, "MaxKeys", max_keys);
    doc_set_bool(result, "IsTruncated", page->next != NULL);
    json_t *contents = doc_set_array(result, "Contents");
    VEC_EACH (object, &page->objects)
        add_object(call, contents, object, with_owner);
    json_t *prefixes = doc_set_array(result, "CommonPrefixes");
    VEC_EACH (prefix, &page->prefixes)
        set_key(call, doc_append_object(prefixes), "Prefix", *prefix);
    return OK;
}

static status list_objects(api_call *call, error *err) {
    json_t *result = start_result(call, "ListBucketResult", "Name");
    const char *marker = doc_text_or(call->input, "marker", "");
    set_key(call, result, "Marker", marker);
    object_page page;
    TRY(list_page(call, marker, true, result, &page, err));
    set_key(call, result, "NextMarker", page.next);
    return OK;
}

static status list_objects_v2(api_call *call, error *err) {
    json_t *result = start_result(call, "ListBucketResult", "Name");
    const char *scope = arena_format(call->mem, "objects of %s", s3_name(call).bucket);
    const char *token = doc_text(call->input, "continuation-token");
    const char *after = doc_text(call->input, "start-after");
    doc_set_text(result, "ContinuationToken", token);
    set_key(call, result, "StartAfter", after);
    if (token && *token)
        TRY(api_page_position(call, scope, token, &after, err));
    object_page page;
    TRY(list_page(call, after, doc_bool(call->input, "fetch-owner", false), result, &page, err));
    doc_set_int(result, "KeyCount", (int64_t)(page.objects.len + page.prefixes.len));
    if (page.next)
        doc_set_text(result, "NextContinuationToken", api_page_token(call, scope, page.next));
    return OK;
}

static void add_upload(api_call *call, json_t *uploads, const upload *u) {
    json_t *entry = doc_append_object(uploads);
    set_key(call, entry, "Key", u->name.key);
    doc_set_text(entry, "UploadId", u->id);
    s3_set_owner(call, entry, "Initiator");
    s3_set_owner(call, entry, "Owner");
    doc_set_text(entry, "StorageClass", s3_storage_class(u->attributes));
    api_set_time(call, entry, "Initiated", u->created_ms);
}

static status list_multipart_uploads(api_call *call, error *err) {
    json_t *result = start_result(call, "ListMultipartUploadsResult", "Bucket");
    const char *after_id = doc_text_or(call->input, "upload-id-marker", "");
    object_query query = {
        .bucket = s3_name(call).bucket,
        .prefix = doc_text(call->input, "prefix"),
        .delimiter = doc_text(call->input, "delimiter"),
        .after = doc_text_or(call->input, "key-marker", ""),
        .max_count =
            (size_t)MIN(doc_int(call->input, "max-uploads", OBJECT_PAGE_MAX), OBJECT_PAGE_MAX),
    };
    upload_page page;
    TRY(uploads_list(call->services->buckets, &query, *after_id ? after_id : NULL, call->mem, &page,
                     err));
    set_key(call, result, "KeyMarker", query.after);
    doc_set_text(result, "UploadIdMarker", after_id);
    set_key(call, result, "NextKeyMarker", page.next_key);
    if (page.next_key)
        doc_set_text(result, "NextUploadIdMarker", page.next_id ? page.next_id : "");
    doc_set_int(result, "MaxUploads", (int64_t)query.max_count);
    doc_set_bool(result, "IsTruncated", page.next_key != NULL);
    json_t *uploads = doc_set_array(result, "Upload");
    VEC_EACH (u, &page.uploads)
        add_upload(call, uploads, u);
    json_t *prefixes = doc_set_array(result, "CommonPrefixes");
    VEC_EACH (prefix, &page.prefixes)
        set_key(call, doc_append_object(prefixes), "Prefix", *prefix);
    return OK;
}

const api_operation s3_list_operations[] = {
    {"ListMultipartUploads", "s3:ListBucketMultipartUploads", "GET", S3_BUCKET "?uploads",
     .input = list_uploads_input, .locate = s3_locate, .run = list_multipart_uploads},
    {"ListObjectsV2", "s3:ListBucket", "GET", S3_BUCKET "?list-type=2", .input = list_v2_input,
     .locate = s3_locate, .run = list_objects_v2},
    {"ListObjects", "s3:ListBucket", "GET", S3_BUCKET, .input = list_v1_input, .locate = s3_locate,
     .run = list_objects},
    {0},
};
