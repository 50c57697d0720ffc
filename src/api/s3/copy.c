/* CopyObject and UploadPartCopy. */
#include "api/s3/transfer.h"

#define COPY_SOURCE "x-amz-copy-source"

static status read_range(api_call *call, const object_info *object, s3_range *out, error *err) {
    *out = (s3_range){0, object->size_bytes};
    const char *header = s3_header(call, COPY_SOURCE "-range");
    if (header && s3_parse_range(header, object->size_bytes, out) != RANGE_EXACT)
        return fail(err, ST_INVALID,
                    COPY_SOURCE "-range must be bytes=FIRST-LAST, within the source's %ju bytes.",
                    (uintmax_t)object->size_bytes);
    if (out->size_bytes > S3_PUT_MAX_BYTES)
        return fail_as(err, ST_INVALID, "InvalidRequest",
                       "One request copies at most 5 GiB: use a multipart upload.");
    return OK;
}

static status add_source(s3_transfer *t, object_info *object, error *err) {
    api_call *call = t->call;
    s3_target from;
    TRY(s3_locate_copy_source(call, &from, err));
    TRY(object_head(call->services->objects, from.name, call->mem, object, err));
    bool is_modified;
    TRY(s3_check_read_conditions(call, COPY_SOURCE "-", object, &is_modified, err));
    if (!is_modified)
        return fail_as(err, ST_CONFLICT, "PreconditionFailed", "The source has not changed.");
    s3_source source = {from.name, object->etag};
    TRY(read_range(call, object, &source.range, err));
    VEC_PUSH_IN(call->mem, &t->sources, source);
    return OK;
}

static status reply_with_result(s3_transfer *t, const object_seal *seal, error *err) {
    (void)err;
    api_call *call = t->call;
    json_t *result =
        doc_set_object(call->output, t->part_of ? "CopyPartResult" : "CopyObjectResult");
    api_set_time(call, result, "LastModified", clock_now_ms(&call->services->rt->clock));
    doc_set_text(result, "ETag", s3_quote_etag(call->mem, seal->etag));
    s3_set_checksum_members(result, seal->attributes, !t->part_of);
    return OK;
}

static status read_directive(api_call *call, const char *header, bool *replaces, error *err) {
    const char *directive = s3_header(call, header);
    *replaces = text_equal(directive, "REPLACE");
    if (directive && !*replaces && !text_equal(directive, "COPY"))
        return fail(err, ST_INVALID, "%s must be COPY or REPLACE.", header);
    return OK;
}

static status merge_attributes(api_call *call, json_t *of_source, bool *replaces_metadata,
                               json_t **out, error *err) {
    bool replaces_tags;
    json_t *given;
    TRY(read_directive(call, "x-amz-metadata-directive", replaces_metadata, err));
    TRY(read_directive(call, "x-amz-tagging-directive", &replaces_tags, err));
    TRY(s3_read_attributes(call, &given, err));

    *out = doc_keep(call->mem, json_object());
    const char *name;
    json_t *value;
    json_object_foreach (*replaces_metadata ? given : of_source, name, value)
        if (s3_is_metadata(name))
            json_object_set(*out, name, value);
    doc_set_text(*out, S3_TAGGING, doc_text(replaces_tags ? given : of_source, S3_TAGGING));
    doc_set_text(*out, "x-amz-storage-class", doc_text(given, "x-amz-storage-class"));
    return OK;
}

static status copy_object(api_call *call, error *err) {
    if (s3_header(call, COPY_SOURCE "-range"))
        return fail(err, ST_INVALID, "Only UploadPartCopy copies a range.");
    s3_transfer *t = s3_transfer_new(call);
    object_info source;
    TRY(add_source(t, &source, err));
    bool replaces_metadata;
    json_t *attributes;
    TRY(merge_attributes(call, source.attributes, &replaces_metadata, &attributes, err));
    const s3_checksum *algorithm;
    TRY(s3_checksum_named(s3_header(call, S3_CHECKSUM_ALGORITHM), &algorithm, err));

    object_name from = t->sources.items[0].name;
    object_name to = s3_name(call);
    if (text_equal(from.bucket, to.bucket) && text_equal(from.key, to.key) && !replaces_metadata &&
        !algorithm && !s3_header(call, "x-amz-storage-class"))
        return fail_as(
            err, ST_INVALID, "InvalidRequest",
            "A copy of an object onto itself must change its metadata or storage class.");
    TRY(s3_read_write_conditions(call, &t->options, err));
    t->options.attributes = attributes;
    t->digests = s3_digests_start(algorithm ? algorithm : s3_checksum_kept(source.attributes));
    t->finish = reply_with_result;
    return s3_transfer_copy(t, err);
}

static status upload_part_copy(api_call *call, error *err) {
    s3_transfer *t;
    TRY(s3_transfer_new_part(call, &t, err));
    object_info source;
    TRY(add_source(t, &source, err));
    t->finish = reply_with_result;
    return s3_transfer_copy(t, err);
}

const api_operation s3_copy_operations[] = {
    {"UploadPartCopy", "s3:PutObject", "PUT", S3_OBJECT "?uploadId", COPY_SOURCE,
     .input = s3_part_input, .locate = s3_locate, .run = upload_part_copy},
    {"CopyObject", "s3:PutObject", "PUT", S3_OBJECT, COPY_SOURCE, .locate = s3_locate,
     .run = copy_object},
    {0},
};
