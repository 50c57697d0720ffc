#include "api/s3/checksum.h"

#include "base/base64.h"
#include "base/encoding.h"

#define CHECKSUM_PREFIX "x-amz-checksum-"

static const s3_checksum algorithms[] = {
    {"CRC32", CHECKSUM_PREFIX "crc32", "ChecksumCRC32", DIGEST_CRC32, true, true},
    {"CRC32C", CHECKSUM_PREFIX "crc32c", "ChecksumCRC32C", DIGEST_CRC32C, true, true},
    {"CRC64NVME", CHECKSUM_PREFIX "crc64nvme", "ChecksumCRC64NVME", DIGEST_CRC64NVME, false, true},
    {"SHA1", CHECKSUM_PREFIX "sha1", "ChecksumSHA1", DIGEST_SHA1, true, false},
    {"SHA256", CHECKSUM_PREFIX "sha256", "ChecksumSHA256", DIGEST_SHA256, true, false},
    {"SHA512", CHECKSUM_PREFIX "sha512", "ChecksumSHA512", DIGEST_SHA512, true, false},
    {"MD5", CHECKSUM_PREFIX "md5", "ChecksumMD5", DIGEST_MD5, true, false},
    {0},
};

status s3_checksum_named(const char *name, const s3_checksum **out, error *err) {
    *out = NULL;
    for (const s3_checksum *a = algorithms; name && a->name; a++)
        if (slice_equal_folded(slice_text(name), slice_text(a->name)))
            *out = a;
    if (name && !*out)
        return fail(err, ST_UNSUPPORTED,
                    "The checksum %s is not supported: use CRC32, CRC32C, CRC64NVME, SHA1, SHA256, "
                    "SHA512 or MD5.",
                    name);
    return OK;
}

status s3_checksum_of_request(api_call *call, const s3_checksum **out, error *err) {
    *out = NULL;
    VEC_EACH (header, &s3_request_of(call)->headers) {
        const char *field =
            text_equal(header->name, "x-amz-trailer") ? header->value : header->name;
        if (!slice_equal_folded(slice_take(slice_text(field), strlen(CHECKSUM_PREFIX)),
                                SLICE(CHECKSUM_PREFIX)))
            continue;
        const char *name = field + strlen(CHECKSUM_PREFIX);
        if (text_index(TEXTS("algorithm", "mode", "type"), name) >= 0)
            continue;
        if (*out)
            return fail_as(err, ST_INVALID, "InvalidRequest", "Give one checksum, not several.");
        TRY(s3_checksum_named(name, out, err));
    }
    return OK;
}

const s3_checksum *s3_checksum_kept(const json_t *attributes) {
    for (const s3_checksum *a = algorithms; a->name; a++)
        if (doc_text(attributes, a->header))
            return a;
    return NULL;
}

static const char *kept_type(const json_t *attributes) {
    return doc_text_or(attributes, S3_CHECKSUM_TYPE, "FULL_OBJECT");
}

void s3_add_checksum_headers(api_call *call, const json_t *attributes, bool with_type) {
    const s3_checksum *kept = s3_checksum_kept(attributes);
    if (kept)
        http_add_header(call->http, kept->header, doc_text(attributes, kept->header));
    if (kept && with_type)
        http_add_header(call->http, S3_CHECKSUM_TYPE, kept_type(attributes));
}

void s3_set_checksum_members(json_t *object, const json_t *attributes, bool with_type) {
    const s3_checksum *kept = s3_checksum_kept(attributes);
    if (kept)
        doc_set_text(object, kept->element, doc_text(attributes, kept->header));
    if (kept && with_type)
        doc_set_text(object, "ChecksumType", kept_type(attributes));
}

const char *s3_base64(arena *mem, digest value) {
    SCOPED(buffer_release) buffer text = {0};
    base64_encode(&text, digest_view(&value));
    return arena_text(mem, buffer_view(&text));
}

const char *s3_hex(arena *mem, digest value) {
    char *text = ARENA_ARRAY(mem, char, (2 * value.len) + 1);
    hex_write(text, digest_view(&value));
    return text;
}

s3_digests s3_digests_start(const s3_checksum *algorithm) {
    s3_digests d = {.algorithm = algorithm, .md5 = hasher_start(DIGEST_MD5)};
    if (algorithm)
        d.checksum = hasher_start(algorithm->kind);
    return d;
}

status s3_digests_of_request(api_call *call, const s3_checksum *required, s3_digests *out,
                             error *err) {
    const s3_checksum *given;
    TRY(s3_checksum_of_request(call, &given, err));
    if (required && given && given != required)
        return fail_as(err, ST_INVALID, "InvalidRequest",
                       "This upload's parts have %s checksums, not %s.", required->name,
                       given->name);
    *out = s3_digests_start(given ? given : required);
    out->declared_md5 = s3_header(call, "content-md5");
    SCOPED(buffer_release) buffer md5 = {0};
    if (out->declared_md5 &&
        (!base64_decode(&md5, slice_text(out->declared_md5)) || md5.len != MD5_BYTES))
        return fail_as(err, ST_INVALID, "InvalidDigest", "Content-MD5 must be 16 bytes in base64.");
    return OK;
}

void s3_digests_add(s3_digests *d, slice bytes) {
    if (!d->skips_md5)
        hasher_add(&d->md5, bytes);
    if (d->algorithm)
        hasher_add(&d->checksum, bytes);
}

static status finish_checksum(s3_digests *d, api_call *call, const http_pairs *trailers,
                              json_t *attributes, error *err) {
    const char *header = d->algorithm->header;
    const char *actual = s3_base64(call->mem, hasher_finish(&d->checksum));
    const char *declared = s3_header(call, header);
    if (!declared && trailers)
        declared = http_find(trailers, header);
    if (!declared && s3_header(call, "x-amz-trailer"))
        return fail_as(err, ST_INVALID, "InvalidRequest", "The trailer %s never came.", header);
    if (declared && !text_equal(declared, actual))
        return fail_as(err, ST_INVALID, "BadDigest", "The %s of the bytes is %s, not %s.",
                       d->algorithm->name, actual, declared);
    doc_set_text(attributes, header, actual);
    return OK;
}

status s3_digests_finish(s3_digests *d, api_call *call, const http_pairs *trailers,
                         object_seal *out, error *err) {
    json_t *attributes = doc_keep(call->mem, json_object());
    *out = (object_seal){.attributes = attributes};
    if (!d->skips_md5) {
        digest md5 = hasher_finish(&d->md5);
        if (d->declared_md5 && !text_equal(d->declared_md5, s3_base64(call->mem, md5)))
            return fail_as(err, ST_INVALID, "BadDigest",
                           "The MD5 of the bytes is not the one in Content-MD5.");
        out->etag = s3_hex(call->mem, md5);
    }
    return d->algorithm ? finish_checksum(d, call, trailers, attributes, err) : OK;
}
