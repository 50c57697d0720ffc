/* Beginning, completing and aborting a multipart upload, and listing its parts. */
#include "api/s3/transfer.h"
#include "base/base64.h"
#include "base/bytes.h"
#include "base/encoding.h"
#include "base/memory.h"

#define PART_MIN_BYTES (5 * MIB)
#define COMPLETED_UPLOAD "calve-upload-id" // An attribute, so that completing can be repeated.

static const shape upload_input[] = {S3_UPLOAD_ID_RULE, {0}};

static const shape list_parts_input[] = {
    S3_UPLOAD_ID_RULE,
    {"max-parts", SHAPE_INT, .min = 1},
    {"part-number-marker", SHAPE_INT, .max = UPLOAD_MAX_PARTS},
    {0},
};

static const shape listed_part[] = {
    {"PartNumber", SHAPE_INT, .required = true, .min = 1, .max = UPLOAD_MAX_PARTS},
    {"ETag", SHAPE_STRING, .required = true},
    {0},
};

static const shape complete_element[] = {
    {"Part", SHAPE_LIST, .required = true, .min = 1, .max = UPLOAD_MAX_PARTS,
     .item = &(const shape){.type = SHAPE_STRUCT, .members = listed_part}},
    {0},
};

static const shape complete_input[] = {
    S3_UPLOAD_ID_RULE,
    {"CompleteMultipartUpload", SHAPE_STRUCT, .required = true, .members = complete_element},
    {0},
};

static json_t *start_result(api_call *call, const char *root) {
    json_t *result = doc_set_object(call->output, root);
    doc_set_text(result, "Bucket", s3_name(call).bucket);
    doc_set_text(result, "Key", s3_name(call).key);
    return result;
}

static status choose_checksum(api_call *call, json_t *attributes, error *err) {
    const s3_checksum *algorithm;
    TRY(s3_checksum_named(s3_header(call, S3_CHECKSUM_ALGORITHM), &algorithm, err));
    const char *type = s3_header(call, S3_CHECKSUM_TYPE);
    if (!algorithm && !type)
        return OK;
    if (!type)
        type = algorithm->can_be_composite ? "COMPOSITE" : "FULL_OBJECT";
    if (!algorithm || !((text_equal(type, "COMPOSITE") && algorithm->can_be_composite) ||
                        (text_equal(type, "FULL_OBJECT") && algorithm->can_be_full_object)))
        return fail_as(err, ST_INVALID, "InvalidRequest",
                       "The checksum type %s needs an algorithm that suits it.", type);
    doc_set_text(attributes, S3_CHECKSUM_ALGORITHM, algorithm->name);
    doc_set_text(attributes, S3_CHECKSUM_TYPE, type);
    http_add_header(call->http, S3_CHECKSUM_ALGORITHM, algorithm->name);
    http_add_header(call->http, S3_CHECKSUM_TYPE, type);
    return OK;
}

static status create_multipart_upload(api_call *call, error *err) {
    json_t *attributes;
    TRY(s3_read_attributes(call, &attributes, err));
    TRY(choose_checksum(call, attributes, err));
    upload u;
    TRY(upload_begin(call->services->buckets, s3_name(call), attributes, call->mem, &u, err));
    doc_set_text(start_result(call, "InitiateMultipartUploadResult"), "UploadId", u.id);
    return OK;
}

static status abort_multipart_upload(api_call *call, error *err) {
    upload u;
    TRY(s3_find_upload(call, &u, err));
    return upload_end(call->services->buckets, &u, err);
}

static status list_parts(api_call *call, error *err) {
    upload u;
    TRY(s3_find_upload(call, &u, err));
    int marker = (int)doc_int(call->input, "part-number-marker", 0);
    int64_t max_parts = MIN(doc_int(call->input, "max-parts", OBJECT_PAGE_MAX), OBJECT_PAGE_MAX);
    object_page page;
    TRY(upload_list_parts(call->services->buckets, &u, marker, (size_t)max_parts, call->mem, &page,
                          err));
    json_t *result = start_result(call, "ListPartsResult");
    doc_set_text(result, "UploadId", u.id);
    s3_set_owner(call, result, "Initiator");
    s3_set_owner(call, result, "Owner");
    doc_set_text(result, "StorageClass", s3_storage_class(u.attributes));
    doc_set_text(result, "ChecksumAlgorithm", doc_text(u.attributes, S3_CHECKSUM_ALGORITHM));
    doc_set_text(result, "ChecksumType", doc_text(u.attributes, S3_CHECKSUM_TYPE));
    doc_set_int(result, "PartNumberMarker", marker);
    doc_set_int(result, "MaxParts", max_parts);
    doc_set_bool(result, "IsTruncated", page.next != NULL);
    json_t *parts = doc_set_array(result, "Part");
    VEC_EACH (part, &page.objects) {
        json_t *entry = doc_append_object(parts);
        marker = upload_part_number(part);
        doc_set_int(entry, "PartNumber", marker);
        api_set_time(call, entry, "LastModified", part->modified_ms);
        doc_set_text(entry, "ETag", s3_quote_etag(call->mem, part->etag));
        doc_set_int(entry, "Size", (int64_t)part->size_bytes);
        s3_set_checksum_members(entry, part->attributes, false);
    }
    doc_set_int(result, "NextPartNumberMarker", marker);
    return OK;
}

// What the parts of an upload add up to.
typedef struct {
    s3_transfer *transfer;
    const s3_checksum *composite; // May be null.
    hasher md5_of_parts;
    hasher checksum_of_parts;
    uint64_t size_bytes;
} assembly;

static status hash_part(assembly *a, const object_info *part, error *err) {
    SCOPED(buffer_release) buffer md5 = {0};
    SCOPED(buffer_release) buffer checksum = {0};
    if (!hex_decode(&md5, slice_text(part->etag)) ||
        (a->composite &&
         !base64_decode(&checksum, slice_text(doc_text(part->attributes, a->composite->header)))))
        return fail(err, ST_CORRUPT, "The stored digests of part %s are damaged.", part->key);
    hasher_add(&a->md5_of_parts, buffer_view(&md5));
    if (a->composite)
        hasher_add(&a->checksum_of_parts, buffer_view(&checksum));
    return OK;
}

static bool is_as_listed(const object_info *part, const json_t *listed, arena *mem) {
    const s3_checksum *kept = s3_checksum_kept(part->attributes);
    const char *checksum = kept ? doc_text(listed, kept->element) : NULL;
    return text_equal(s3_unquote_etag(mem, slice_text(doc_text(listed, "ETag"))), part->etag) &&
           (!checksum || text_equal(checksum, doc_text(part->attributes, kept->header)));
}

static status add_part(assembly *a, const json_t *listed, bool is_last, error *err) {
    api_call *call = a->transfer->call;
    SCOPED(arena_release) arena mem = {0};
    int number = (int)doc_int(listed, "PartNumber", 0);
    object_name name = upload_part_name(a->transfer->completes, number, call->mem);
    object_info part;
    status found = object_head(call->services->objects, name, &mem, &part, err);
    if (found.code == ST_NOT_FOUND || (succeeded(found) && !is_as_listed(&part, listed, &mem)))
        return fail_as(err, ST_INVALID, "InvalidPart",
                       "Part %d was not uploaded, or has another ETag or checksum.", number);
    TRY(found);
    if (!is_last && part.size_bytes < PART_MIN_BYTES)
        return fail_as(err, ST_INVALID, "EntityTooSmall",
                       "Part %d is under 5 MiB, as only the last may be.", number);
    a->size_bytes += part.size_bytes;
    VEC_PUSH_IN(call->mem, &a->transfer->sources,
                (s3_source){name, arena_copy_text(call->mem, part.etag), {0, part.size_bytes}});
    return hash_part(a, &part, err);
}

static status add_parts(assembly *a, error *err) {
    api_call *call = a->transfer->call;
    const json_t *parts = doc_get(doc_get(call->input, "CompleteMultipartUpload"), "Part");
    size_t count = json_array_size(parts);
    for (size_t i = 1; i < count; i++)
        if (doc_int(json_array_get(parts, i), "PartNumber", 0) <=
            doc_int(json_array_get(parts, i - 1), "PartNumber", 0))
            return fail_as(err, ST_INVALID, "InvalidPartOrder", "List the parts in rising order.");
    for (size_t i = 0; i < count; i++)
        TRY(add_part(a, json_array_get(parts, i), i + 1 == count, err));
    const char *declared = s3_header(call, "x-amz-mp-object-size");
    const char *actual = arena_format(call->mem, "%ju", (uintmax_t)a->size_bytes);
    if (declared && !text_equal(declared, actual))
        return fail_as(err, ST_INVALID, "InvalidRequest", "The parts hold %s bytes, not %s.",
                       actual, declared);
    return OK;
}

// Clients declare it with or without the count of parts.
static status keep_composite(assembly *a, json_t *attributes, error *err) {
    api_call *call = a->transfer->call;
    const char *bare = s3_base64(call->mem, hasher_finish(&a->checksum_of_parts));
    const char *actual = arena_format(call->mem, "%s-%zu", bare, a->transfer->sources.len);
    const char *declared = s3_header(call, a->composite->header);
    if (declared && !text_equal(declared, bare) && !text_equal(declared, actual))
        return fail_as(err, ST_INVALID, "BadDigest", "The parts' composite %s is %s, not %s.",
                       a->composite->name, actual, declared);
    doc_set_text(attributes, a->composite->header, actual);
    return OK;
}

// A composite checksum comes from the parts' own; any other from the bytes, as they are copied.
static status start_digests(assembly *a, const json_t *attributes, error *err) {
    const s3_checksum *of_upload;
    const s3_checksum *declared;
    TRY(s3_checksum_named(doc_text(attributes, S3_CHECKSUM_ALGORITHM), &of_upload, err));
    TRY(s3_checksum_of_request(a->transfer->call, &declared, err));
    if (of_upload && declared && declared != of_upload)
        return fail_as(err, ST_INVALID, "InvalidRequest", "This upload's checksum is %s, not %s.",
                       of_upload->name, declared->name);
    const s3_checksum *of_bytes = of_upload ? of_upload : declared;
    if (of_upload && text_equal(doc_text(attributes, S3_CHECKSUM_TYPE), "COMPOSITE")) {
        a->composite = of_upload;
        a->checksum_of_parts = hasher_start(of_upload->kind);
        of_bytes = NULL;
    }
    a->md5_of_parts = hasher_start(DIGEST_MD5);
    a->transfer->digests = s3_digests_start(of_bytes);
    a->transfer->digests.skips_md5 = true;
    return OK;
}

static void describe_completed(api_call *call, const char *etag, const json_t *attributes) {
    json_t *result = start_result(call, "CompleteMultipartUploadResult");
    SCOPED(buffer_release) buffer location = {0};
    buffer_format(&location, "%s/%s/", api_endpoint(call), s3_name(call).bucket);
    percent_encode(&location, slice_text(s3_name(call).key), "/");
    doc_set_text(result, "Location", buffer_text(&location));
    doc_set_text(result, "ETag", s3_quote_etag(call->mem, etag));
    s3_set_checksum_members(result, attributes, true);
}

static status finish_upload(s3_transfer *t, const object_seal *seal, error *err) {
    bool is_composite = s3_checksum_kept(t->options.attributes) != NULL;
    describe_completed(t->call, seal->etag,
                       is_composite ? t->options.attributes : seal->attributes);
    return upload_end(t->call->services->buckets, t->completes, err);
}

// For a client that retries because it never got the first answer.
static bool answer_if_completed(api_call *call) {
    object_info object;
    error err;
    if (failed(object_head(call->services->objects, s3_name(call), call->mem, &object, &err)) ||
        !text_equal(doc_text(object.attributes, COMPLETED_UPLOAD),
                    doc_text(call->input, "uploadId")))
        return false;
    describe_completed(call, object.etag, object.attributes);
    return true;
}

static status complete_multipart_upload(api_call *call, error *err) {
    upload *u = ARENA_NEW(call->mem, upload);
    status found = s3_find_upload(call, u, err);
    if (answer_if_completed(call))
        return succeeded(found) ? upload_end(call->services->buckets, u, err) : OK;
    TRY(found);

    s3_transfer *t = s3_transfer_new(call);
    t->completes = u;
    assembly a = {t};
    TRY(start_digests(&a, u->attributes, err));
    TRY(add_parts(&a, err));
    if (a.composite)
        TRY(keep_composite(&a, u->attributes, err));
    TRY(s3_read_write_conditions(call, &t->options, err));
    json_object_del(u->attributes, S3_CHECKSUM_ALGORITHM);
    doc_set_text(u->attributes, COMPLETED_UPLOAD, u->id);
    t->options.attributes = u->attributes;
    t->etag = arena_format(call->mem, "%s-%zu", s3_hex(call->mem, hasher_finish(&a.md5_of_parts)),
                           t->sources.len);
    t->finish = finish_upload;
    return s3_transfer_copy(t, err);
}

const api_operation s3_multipart_operations[] = {
    {"CreateMultipartUpload", "s3:PutObject", "POST", S3_OBJECT "?uploads", .locate = s3_locate,
     .run = create_multipart_upload, .note = "An upload left unfinished for 7 days is aborted."},
    {"CompleteMultipartUpload", "s3:PutObject", "POST", S3_OBJECT "?uploadId",
     .input = complete_input, .locate = s3_locate, .run = complete_multipart_upload},
    {"AbortMultipartUpload", "s3:AbortMultipartUpload", "DELETE", S3_OBJECT "?uploadId",
     .http_status = 204, .input = upload_input, .locate = s3_locate, .run = abort_multipart_upload},
    {"ListParts", "s3:ListMultipartUploadParts", "GET", S3_OBJECT "?uploadId",
     .input = list_parts_input, .locate = s3_locate, .run = list_parts},
    {0},
};
