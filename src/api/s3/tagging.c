/* The tags of objects and buckets. */
#include "api/s3/request.h"
#include "base/encoding.h"
#include "base/utf8.h"
#include "bucket/buckets.h"

enum { TAGS_PER_OBJECT = 10, TAG_KEY_MAX_LENGTH = 128, TAG_VALUE_MAX_LENGTH = 256 };

static const shape version_input[] = {S3_VERSION_ID_RULE, {0}};
static const shape object_tags_input[] = {
    S3_VERSION_ID_RULE,
    {"Tagging", SHAPE_ANY, .required = true},
    {0},
};
static const shape bucket_tags_input[] = {{"Tagging", SHAPE_ANY, .required = true}, {0}};

static status add_tag(json_t *tags, const char *key, const char *value, error *err) {
    if (!key || !value)
        return fail_as(err, ST_INVALID, "MalformedXML", "Each Tag needs a Key and a Value.");
    slice key_bytes = slice_text(key);
    slice value_bytes = slice_text(value);
    if (!utf8_is_valid(key_bytes) || !utf8_is_valid(value_bytes) || key_bytes.len == 0 ||
        utf8_length(key_bytes) > TAG_KEY_MAX_LENGTH ||
        utf8_length(value_bytes) > TAG_VALUE_MAX_LENGTH)
        return fail_as(err, ST_INVALID, "InvalidTag",
                       "A tag's key has 1 to %d characters and its value at most %d.",
                       TAG_KEY_MAX_LENGTH, TAG_VALUE_MAX_LENGTH);
    if (text_starts_with(key, "aws:") || doc_text(tags, key))
        return fail_as(err, ST_INVALID, "InvalidTag", "The tag %s is reserved, or is given twice.",
                       key);
    doc_set_text(tags, key, value);
    return OK;
}

static status check_object_tags(const json_t *tags, error *err) {
    if (json_object_size(tags) > TAGS_PER_OBJECT)
        return fail_as(err, ST_INVALID, "InvalidTag", "An object has at most %d tags.",
                       TAGS_PER_OBJECT);
    return OK;
}

status s3_decode_tags(const char *encoded, arena *mem, json_t **out, error *err) {
    http_pairs pairs = {0};
    TRY_IN(http_parse_query(slice_text(encoded), mem, &pairs, err), err, S3_TAGGING);
    *out = doc_keep(mem, json_object());
    VEC_EACH (pair, &pairs)
        TRY(add_tag(*out, pair->name, pair->value, err));
    return check_object_tags(*out, err);
}

status s3_read_tag_set(const json_t *tag_set, arena *mem, json_t **out, error *err) {
    *out = doc_keep(mem, json_object());
    json_t *listed = doc_get(tag_set, "Tag");
    if (listed && !json_is_array(listed))
        listed = doc_keep(mem, json_pack("[O]", listed));
    size_t i;
    json_t *tag;
    json_array_foreach (listed, i, tag)
        TRY(add_tag(*out, doc_text(tag, "Key"), doc_text(tag, "Value"), err));
    return OK;
}

static status read_tagging(api_call *call, json_t **out, error *err) {
    const json_t *tag_set = doc_get(doc_get(call->input, "Tagging"), "TagSet");
    if (!tag_set || json_is_array(tag_set))
        return fail_as(err, ST_INVALID, "MalformedXML", "Tagging must hold one TagSet.");
    return s3_read_tag_set(tag_set, call->mem, out, err);
}

static void write_tagging(api_call *call, json_t *tags) {
    json_t *tag_set = doc_set_object(doc_set_object(call->output, "Tagging"), "TagSet");
    json_t *list = doc_set_array(tag_set, "Tag");
    const char *key;
    json_t *value;
    json_object_foreach (tags, key, value)
        doc_append(list, json_pack("{sssO}", "Key", key, "Value", value));
}

static status get_object_tagging(api_call *call, error *err) {
    object_info object;
    TRY(object_head(call->services->objects, s3_name(call), call->mem, &object, err));
    json_t *tags;
    TRY(s3_decode_tags(doc_text_or(object.attributes, S3_TAGGING, ""), call->mem, &tags, err));
    write_tagging(call, tags);
    return OK;
}

static status put_object_tagging(api_call *call, error *err) {
    json_t *tags;
    TRY(read_tagging(call, &tags, err));
    TRY(check_object_tags(tags, err));
    SCOPED(buffer_release) buffer encoded = {0};
    const char *key;
    json_t *value;
    json_object_foreach (tags, key, value) {
        if (encoded.len)
            buffer_append_byte(&encoded, '&');
        percent_encode(&encoded, slice_text(key), "");
        buffer_append_byte(&encoded, '=');
        percent_encode(&encoded, slice_text(json_string_value(value)), "");
    }
    return object_relabel(call->services->objects, s3_name(call), S3_TAGGING,
                          encoded.len ? buffer_text(&encoded) : NULL, err);
}

static status delete_object_tagging(api_call *call, error *err) {
    return object_relabel(call->services->objects, s3_name(call), S3_TAGGING, NULL, err);
}

static status get_bucket_tagging(api_call *call, error *err) {
    json_t *tags;
    TRY(buckets_get_tags(call->services->buckets, s3_name(call).bucket, call->mem, &tags, err));
    if (json_object_size(tags) == 0)
        return fail_as(err, ST_NOT_FOUND, "NoSuchTagSet", "The bucket has no tags.");
    write_tagging(call, tags);
    return OK;
}

static status put_bucket_tagging(api_call *call, error *err) {
    json_t *tags;
    TRY(read_tagging(call, &tags, err));
    return buckets_set_tags(call->services->buckets, s3_name(call).bucket, tags, err);
}

static status delete_bucket_tagging(api_call *call, error *err) {
    return buckets_set_tags(call->services->buckets, s3_name(call).bucket, NULL, err);
}

const api_operation s3_tagging_operations[] = {
    {"GetObjectTagging", "s3:GetObjectTagging", "GET", S3_OBJECT "?tagging", .input = version_input,
     .locate = s3_locate, .run = get_object_tagging},
    {"PutObjectTagging", "s3:PutObjectTagging", "PUT", S3_OBJECT "?tagging",
     .input = object_tags_input, .locate = s3_locate, .run = put_object_tagging},
    {"DeleteObjectTagging", "s3:DeleteObjectTagging", "DELETE", S3_OBJECT "?tagging",
     .http_status = 204, .input = version_input, .locate = s3_locate, .run = delete_object_tagging},
    {"GetBucketTagging", "s3:GetBucketTagging", "GET", S3_BUCKET "?tagging", .locate = s3_locate,
     .run = get_bucket_tagging},
    {"PutBucketTagging", "s3:PutBucketTagging", "PUT", S3_BUCKET "?tagging", .http_status = 204,
     .input = bucket_tags_input, .locate = s3_locate, .run = put_bucket_tagging},
    {"DeleteBucketTagging", "s3:PutBucketTagging", "DELETE", S3_BUCKET "?tagging",
     .http_status = 204, .locate = s3_locate, .run = delete_bucket_tagging},
    {0},
};
