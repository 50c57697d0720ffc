// A small object is one PUT. One that outgrows a part becomes a multipart upload.
#include "base/digest.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "store/object/s3_private.h"

enum { MAX_PARTS = 10000 };

// The bytes that have yet to be sent.
typedef struct {
    size_t size_bytes;
    size_t max_bytes;
    buffer held;
    file *spooled; // Not null: in place of `held`.
    hasher sha256; // Of what is spooled.
} part;

typedef struct {
    object_writer base;
    const s3_store *store;
    arena mem;
    object_name name;
    http_pairs attributes;
    http_pairs conditions;
    bool must_be_absent;

    part pending;
    const char *upload_query; // "uploadId=...", while a multipart upload is open.
    int part_count;
    buffer part_list; // XML.
} s3_writer;

static status part_add(part *p, slice bytes, error *err) {
    if (p->spooled) {
        TRY(file_write(p->spooled, p->size_bytes, bytes, err));
        hasher_add(&p->sha256, bytes);
    } else {
        buffer_append(&p->held, bytes);
    }
    p->size_bytes += bytes.len;
    return OK;
}

// Makes the call with the pending bytes as its body.
static status send_pending(s3_writer *w, s3_call call, http_response *response, error *err) {
    part *p = &w->pending;
    byte_source spooled;
    char hash[2 * SHA256_BYTES + 1];
    call.body = buffer_view(&p->held);
    if (p->spooled) {
        TRY(source_of_file(p->spooled, &spooled, err));
        spooled.size_bytes = p->size_bytes;
        digest sum = hasher_finish(&p->sha256);
        hex_write(hash, digest_view(&sum));
        call.long_body = &spooled;
        call.body_hash = hash;
        p->sha256 = hasher_start(DIGEST_SHA256);
    }
    p->size_bytes = p->held.len = 0;
    return s3_send(w->store, &call, response, err);
}

static status begin_upload(s3_writer *w, error *err) {
    s3_call call = {"POST", w->name, "uploads=", w->attributes};
    SCOPED(http_response_release) http_response response = {0};
    const json_t *root;
    TRY(s3_send_for_xml(w->store, &call, &response, "InitiateMultipartUploadResult", &root, err));
    const char *upload_id = doc_text(root, "UploadId");
    if (!upload_id)
        return fail(err, ST_UNAVAILABLE, "the store gave no UploadId for %s", w->name.key);
    SCOPED(buffer_release) buffer query = {0};
    http_append_parameter(&query, "uploadId", upload_id);
    w->upload_query = arena_text(&w->mem, buffer_view(&query));
    buffer_append(&w->part_list, SLICE("<CompleteMultipartUpload>"));
    return OK;
}

static status send_part(s3_writer *w, error *err) {
    if (!w->upload_query)
        TRY(begin_upload(w, err));
    if (w->part_count == MAX_PARTS)
        return fail(err, ST_LIMIT, "%s is longer than the limit of %d parts of %zu MiB",
                    w->name.key, MAX_PARTS, w->pending.max_bytes / MIB);
    SCOPED(arena_release) arena mem = {0};
    const char *query = arena_format(&mem, "partNumber=%d&%s", ++w->part_count, w->upload_query);
    SCOPED(http_response_release) http_response response = {0};
    TRY(send_pending(w, (s3_call){"PUT", w->name, query}, &response, err));
    buffer_format(&w->part_list, "<Part><PartNumber>%d</PartNumber><ETag>", w->part_count);
    xml_escape(&w->part_list, slice_text(http_find(&response.headers, "etag")));
    buffer_append(&w->part_list, SLICE("</ETag></Part>"));
    return OK;
}

// Whatever became of a part, nobody can see it.
static status flush_part(s3_writer *w, error *err) {
    status result = send_part(w, err);
    return result.code == ST_UNKNOWN_OUTCOME ? (status){ST_UNAVAILABLE} : result;
}

static status write_bytes(void *writer, slice bytes, error *err) {
    s3_writer *w = writer;
    while (bytes.len) {
        if (w->pending.size_bytes == w->pending.max_bytes)
            TRY(flush_part(w, err));
        slice fitting = slice_take(bytes, w->pending.max_bytes - w->pending.size_bytes);
        TRY(part_add(&w->pending, fitting, err));
        bytes = slice_drop(bytes, fitting.len);
    }
    return OK;
}

status s3_create(object_store *store, object_name name, const object_options *options,
                 object_writer **out, error *err) {
    size_t key_bytes = strlen(name.key);
    if (key_bytes == 0 || key_bytes > OBJECT_KEY_MAX_BYTES)
        return fail(err, ST_INVALID, "a key must have from 1 to %d bytes", OBJECT_KEY_MAX_BYTES);
    const runtime *spool = ((const s3_store *)store)->spool;
    part pending = {.max_bytes = spool ? S3_SPOOLED_PART_BYTES : S3_PART_BYTES,
                    .sha256 = hasher_start(DIGEST_SHA256)};
    if (spool)
        TRY(runtime_scratch_file(spool, &pending.spooled, err));
    s3_writer *w = NEW(s3_writer);
    w->pending = pending;
    arena *mem = &w->mem;
    w->base = (object_writer){store->backend, {write_bytes, w}};
    w->store = (const s3_store *)store;
    w->name = (object_name){arena_copy_text(mem, name.bucket), arena_copy_text(mem, name.key)};
    w->must_be_absent = options->if_absent;
    if (options->if_absent)
        VEC_PUSH_IN(mem, &w->conditions, (http_pair){"if-none-match", "*"});
    if (options->if_match)
        VEC_PUSH_IN(mem, &w->conditions,
                    (http_pair){"if-match", arena_format(mem, "\"%s\"", options->if_match)});
    const char *attribute;
    json_t *value;
    json_object_foreach ((json_t *)options->attributes, attribute, value) {
        http_pair header = {arena_copy_text(mem, attribute),
                            arena_text(mem, slice_text(json_string_value(value)))};
        VEC_PUSH_IN(mem, &w->attributes, header);
    }
    *out = &w->base;
    return OK;
}

static status put_whole(s3_writer *w, http_response *response, error *err) {
    s3_call call = {"PUT", w->name, NULL, w->attributes};
    VEC_EACH (condition_header, &w->conditions)
        VEC_PUSH_IN(&w->mem, &call.headers, *condition_header);
    return send_pending(w, call, response, err);
}

static status complete_upload(s3_writer *w, http_response *response, error *err) {
    buffer_append(&w->part_list, SLICE("</CompleteMultipartUpload>"));
    s3_call call = {"POST", w->name, w->upload_query, w->conditions, buffer_view(&w->part_list)};
    TRY(s3_send(w->store, &call, response, err));
    // S3 answers 200 first, and may then find that it has failed.
    if (!xml_read(buffer_view(&response->body), "CompleteMultipartUploadResult", &response->mem))
        return fail(err, ST_UNKNOWN_OUTCOME, "the store did not confirm the upload of %s: %s",
                    w->name.key, http_error_name(response));
    w->upload_query = NULL;
    return OK;
}

status s3_commit(object_writer *writer, const object_seal *seal, error *err) {
    (void)seal;
    s3_writer *w = (s3_writer *)writer;
    if (w->upload_query)
        TRY(flush_part(w, err));
    SCOPED(http_response_release) http_response response = {0};
    status result =
        w->upload_query ? complete_upload(w, &response, err) : put_whole(w, &response, err);
    if (succeeded(result))
        return OK;
    // What refuses a repeat may be the work of the attempt before it.
    if (response.is_repeat || (response.status_code >= 500 && result.code == ST_UNAVAILABLE))
        return fail(err, ST_UNKNOWN_OUTCOME, "the object may or may not be stored: %s", err->text);
    bool lost_its_match = w->conditions.len && error_is(err, "NoSuchKey");
    if (response.status_code == 412 || lost_its_match)
        return fail_as(err, w->must_be_absent ? ST_EXISTS : ST_CONFLICT, "PreconditionFailed", "%s",
                       err->text);
    return result;
}

static void abort_upload(const s3_writer *w) {
    s3_call call = {"DELETE", w->name, w->upload_query, .max_attempts = 2};
    SCOPED(http_response_release) http_response response = {0};
    error ignored;
    // Parts that stay behind cost only space, until the store's own clean-up.
    (void)failed(s3_send(w->store, &call, &response, &ignored));
}

status s3_abort_uploads(const s3_store *store, object_name name, error *err) {
    SCOPED(buffer_release) buffer query = {0};
    http_append_parameter(&query, "prefix", name.key);
    http_append_parameter(&query, "uploads", "");
    SCOPED(http_response_release) http_response listing = {0};
    const json_t *root;
    s3_call call = {"GET", {name.bucket}, buffer_text(&query)};
    TRY(s3_send_for_xml(store, &call, &listing, "ListMultipartUploadsResult", &root, err));
    const json_t *uploads = xml_children(root, "Upload", &listing.mem);
    for (size_t i = 0; i < json_array_size(uploads); i++) {
        const json_t *upload = json_array_get(uploads, i);
        if (!text_equal(doc_text(upload, "Key"), name.key) || !doc_text(upload, "UploadId"))
            continue;
        query.len = 0;
        http_append_parameter(&query, "uploadId", doc_text(upload, "UploadId"));
        SCOPED(http_response_release) http_response response = {0};
        TRY(s3_send(store, &(s3_call){"DELETE", name, buffer_text(&query)}, &response, err));
    }
    return OK;
}

void s3_close_writer(object_writer *writer) {
    s3_writer *w = (s3_writer *)writer;
    if (w->upload_query)
        abort_upload(w);
    buffer_release(&w->pending.held);
    file_close(&w->pending.spooled);
    buffer_release(&w->part_list);
    arena_release(&w->mem);
    memory_free(w);
}
