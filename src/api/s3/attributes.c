/* The headers that are stored with an object, and those that are refused. */
#include "api/s3/request.h"
#include "base/utf8.h"

#define USER_METADATA "x-amz-meta-"
#define STORAGE_CLASS "x-amz-storage-class"

enum { USER_METADATA_MAX_BYTES = 2048, CONTENT_HEADER_MAX_BYTES = 2048 };

typedef struct {
    const char *prefix;
    const char *reason;
    const char *const *harmless; // Values that ask for nothing; may be null.
} refused_header;

static const refused_header refused_headers[] = {
    {"x-amz-acl", "access is granted by policies alone",
     TEXTS("private", "bucket-owner-full-control", "bucket-owner-read")},
    {"x-amz-grant-", "access is granted by policies alone"},
    {"x-amz-object-ownership", "the account owns every object", TEXTS("BucketOwnerEnforced")},
    {"x-amz-server-side-encryption", "encryption at rest is the disk's job"},
    {"x-amz-copy-source-server-side-encryption", "encryption at rest is the disk's job"},
    {"x-amz-object-lock-", "objects cannot be locked"},
    {"x-amz-bucket-object-lock-enabled", "objects cannot be locked", TEXTS("false", "False")},
    {"x-amz-bucket-namespace", "there is one namespace of buckets", TEXTS("global")},
    {"x-amz-website-redirect-location", "buckets are not web sites"},
    {"x-amz-write-offset-bytes", "objects cannot be appended to"},
    {"x-amz-if-match-", "a delete can depend only on the ETag"},
    {"x-amz-mfa", "a key has only its latest version"},
};

status s3_check_headers(api_call *call, error *err) {
    VEC_EACH (header, &s3_request_of(call)->headers) {
        for (size_t i = 0; i < COUNT_OF(refused_headers); i++) {
            const refused_header *rule = &refused_headers[i];
            if (text_starts_with(header->name, rule->prefix) &&
                !(rule->harmless && text_index(rule->harmless, header->value) >= 0))
                return fail(err, ST_UNSUPPORTED, "The header %s is not supported: %s.",
                            header->name, rule->reason);
        }
    }
    return OK;
}

bool s3_is_metadata(const char *attribute) {
    static const char *const content_headers[] = {
        "cache-control",
        "content-disposition",
        "content-encoding",
        "content-language",
        "content-type",
        "expires",
        NULL,
    };
    return text_starts_with(attribute, USER_METADATA) ||
           text_index(content_headers, attribute) >= 0;
}

const char *s3_storage_class(const json_t *attributes) {
    return doc_text_or(attributes, STORAGE_CLASS, "STANDARD");
}

// aws-chunked was how the body travelled, not how it is stored. Null if no coding is left.
static const char *stored_codings(const char *header, arena *mem) {
    const char *kept = NULL;
    for (slice rest = slice_text(header); rest.len;) {
        slice coding = slice_trim(slice_cut(&rest, ','));
        if (coding.len && !slice_is(coding, "aws-chunked"))
            kept = arena_format(mem, "%s%s%.*s", kept ? kept : "", kept ? ", " : "",
                                SLICE_ARG(coding));
    }
    return kept;
}

// A name from a presigned URL's query has not been through the HTTP parser.
static bool is_token(const char *name) {
    for (const char *c = name; *c; c++)
        if (!ascii_is_alnum((uint8_t)*c) && !strchr("!#$%&'*+-.^_`|~", *c))
            return false;
    return true;
}

static status add_metadata(const http_pair *header, arena *mem, json_t *attributes, error *err) {
    if (!is_token(header->name) || !utf8_is_valid(slice_text(header->value)))
        return fail(err, ST_INVALID, "The header %s is malformed, or not UTF-8.", header->name);
    const char *earlier = doc_text(attributes, header->name);
    const char *value =
        earlier ? arena_format(mem, "%s,%s", earlier, header->value) : header->value;
    if (strlen(value) > CONTENT_HEADER_MAX_BYTES)
        return fail_as(err, ST_INVALID, "MetadataTooLarge", "%s is over the limit of %d bytes.",
                       header->name, CONTENT_HEADER_MAX_BYTES);
    if (text_equal(header->name, "content-encoding"))
        value = stored_codings(value, mem);
    doc_set_text(attributes, header->name, value);
    return OK;
}

static status read_metadata(api_call *call, json_t *attributes, error *err) {
    size_t user_bytes = 0;
    VEC_EACH (header, &s3_request_of(call)->headers) {
        if (text_starts_with(header->name, USER_METADATA))
            user_bytes += strlen(header->name) - strlen(USER_METADATA) + strlen(header->value);
        if (user_bytes > USER_METADATA_MAX_BYTES)
            return fail_as(err, ST_INVALID, "MetadataTooLarge",
                           "The user metadata is over the limit of %d bytes.",
                           USER_METADATA_MAX_BYTES);
        if (s3_is_metadata(header->name))
            TRY(add_metadata(header, call->mem, attributes, err));
    }
    return OK;
}

static status read_storage_class(api_call *call, json_t *attributes, error *err) {
    static const char *const instant_classes[] = {
        "REDUCED_REDUNDANCY",  "STANDARD_IA", "ONEZONE_IA",
        "INTELLIGENT_TIERING", "GLACIER_IR",  NULL,
    };
    const char *name = s3_header(call, STORAGE_CLASS);
    if (!name || text_equal(name, "STANDARD"))
        return OK;
    if (text_index(TEXTS("GLACIER", "DEEP_ARCHIVE"), name) >= 0)
        return fail(err, ST_UNSUPPORTED, "%s is not supported: no object is ever archived.", name);
    if (text_index(instant_classes, name) < 0)
        return fail_as(err, ST_INVALID, "InvalidStorageClass", "%s is not a storage class.", name);
    doc_set_text(attributes, STORAGE_CLASS, name);
    return OK;
}

status s3_read_attributes(api_call *call, json_t **out, error *err) {
    *out = doc_keep(call->mem, json_object());
    TRY(read_metadata(call, *out, err));
    TRY(read_storage_class(call, *out, err));
    const char *tagging = s3_header(call, S3_TAGGING);
    if (!tagging || !*tagging)
        return OK;
    json_t *tags;
    TRY(s3_decode_tags(tagging, call->mem, &tags, err));
    doc_set_text(*out, S3_TAGGING, tagging);
    return s3_authorize_key(call, "s3:PutObjectTagging", s3_name(call).key, err);
}
