#include "base/base64.h"
#include "base/bytes.h"
#include "base/calendar.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "store/object/s3_private.h"

#include <inttypes.h>

// Opening fetches this much of an object's end: all of most manifests, and Parquet's footer.
enum { TAIL_BYTES = 256 * 1024 };

typedef struct {
    object_reader base;
    const s3_store *store;
    arena mem;
    object_name name;
    buffer tail;
} s3_reader;

// Calls

// A dot would not match AWS's wildcard certificate, and anything odd could change the host.
static bool fits_in_host_name(const char *bucket) {
    return bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")] == '\0';
}

static void append_url(buffer *out, const s3_store *store, const s3_call *call) {
    const http_url *base = &store->endpoint_parts;
    if (base->is_tls && strstr(base->host, ".amazonaws.com") &&
        fits_in_host_name(call->name.bucket)) {
        buffer_format(out, "https://%s.%s", call->name.bucket, base->host);
    } else {
        buffer_format(out, "%s/", store->endpoint);
        percent_encode(out, slice_text(call->name.bucket), "");
    }
    if (call->name.key) {
        buffer_append_byte(out, '/');
        percent_encode(out, slice_text(call->name.key), "/");
    }
    if (call->query)
        buffer_format(out, "?%s", call->query);
}

status s3_send(const s3_store *store, const s3_call *call, http_response *out, error *err) {
    SCOPED(buffer_release) buffer url = {0};
    append_url(&url, store, call);
    http_request request = {
        .method = call->method,
        .url = buffer_text(&url),
        .headers = call->headers,
        .body = call->body,
        .long_body = call->long_body,
        .signing = store->signing,
        .is_repeatable = true,
        .max_attempts = call->max_attempts ?: store->max_attempts,
        .patience_ms = store->patience_ms,
        .max_answer_bytes = 2 * GIB, // Callers bound the ranges that they ask for.
    };
    request.signing.body_hash = call->body_hash;
    status result = http_send(store->http, &request, out, err);
    if (succeeded(result))
        result = http_check(out, err);
    if (succeeded(result))
        return OK;
    error_prefix(err, "s3://%s/%s", call->name.bucket, call->name.key ?: "");
    if (result.code == ST_NOT_FOUND && out->status_code == 404) {
        const char *name = http_error_name(out); // The answer to HEAD has none.
        err->kind = !*name || text_equal(name, "NoSuchKey") ? "NoSuchKey" : NULL;
    }
    return result;
}

status s3_send_for_xml(const s3_store *store, const s3_call *call, http_response *out,
                       const char *root_name, const json_t **root, error *err) {
    TRY(s3_send(store, call, out, err));
    *root = xml_read(buffer_view(&out->body), root_name, &out->mem);
    if (!*root)
        return fail(err, ST_UNAVAILABLE, "%s does not answer as S3 does: there is no %s",
                    store->endpoint, root_name);
    return OK;
}

// Reading

static const char *unquote(arena *mem, const char *etag) {
    slice text = slice_text(etag);
    return arena_text(mem, slice_skip_prefix(&text, SLICE("\"")) ? slice_cut(&text, '"') : text);
}

static bool is_attribute(const char *header) {
    static const char *const names[] = {
        "content-type",  "content-encoding", "content-language",    "content-disposition",
        "cache-control", "expires",          "x-amz-storage-class", NULL,
    };
    return text_starts_with(header, "x-amz-meta-") || text_index(names, header) >= 0;
}

static status describe(const http_response *response, object_name name, arena *mem,
                       object_info *out, error *err) {
    const http_pairs *headers = &response->headers;
    *out = (object_info){.key = arena_copy_text(mem, name.key),
                         .size_bytes = response->body.len,
                         .etag = unquote(mem, http_find(headers, "etag")),
                         .attributes = doc_keep(mem, json_object())};
    slice size = slice_text(http_find(headers, "content-length"));
    if (response->status_code == 206) {
        size = slice_text(http_find(headers, "content-range"));
        slice_cut(&size, '/');
    }
    bool has_size = slice_to_u64(size, &out->size_bytes) || response->status_code == 200;
    slice modified = slice_text(http_find(headers, "last-modified"));
    if (!has_size || out->size_bytes < response->body.len ||
        !time_from_text(modified, TIME_HTTP, &out->modified_ms))
        return fail(err, ST_UNAVAILABLE, "the store gave no valid size and date for s3://%s/%s",
                    name.bucket, name.key);
    VEC_EACH (header, headers) {
        if (is_attribute(header->name))
            doc_set(out->attributes, header->name, doc_string(slice_text(header->value)));
    }
    return OK;
}

static status s3_head(object_store *store, object_name name, arena *mem, object_info *out,
                      error *err) {
    SCOPED(http_response_release) http_response response = {0};
    TRY(s3_send((s3_store *)store, &(s3_call){"HEAD", name}, &response, err));
    return describe(&response, name, mem, out, err);
}

static status send_range(const s3_store *store, object_name name, uint64_t offset, size_t count,
                         http_response *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    http_pair range = {
        "range", arena_format(&mem, "bytes=%" PRIu64 "-%" PRIu64, offset, offset + count - 1)};
    return s3_send(store, &(s3_call){"GET", name, NULL, {&range, 1}}, out, err);
}

static status take_range(http_response *response, object_name name, size_t count, buffer *out,
                         error *err) {
    if (response->body.len != count)
        return fail(err, ST_CORRUPT, "the store sent %zu bytes for a range of %zu in s3://%s/%s",
                    response->body.len, count, name.bucket, name.key);
    if (out->ptr)
        buffer_append(out, buffer_view(&response->body));
    else
        *out = buffer_move(&response->body);
    return OK;
}

status s3_get_range(const s3_store *store, object_name name, uint64_t offset, size_t count,
                    buffer *out, error *err) {
    SCOPED(http_response_release) http_response response = {0};
    status result = send_range(store, name, offset, count, &response, err);
    TRY(response.status_code == 416 ? (status){ST_CORRUPT} : result);
    return take_range(&response, name, count, out, err);
}

static status fetch_range(const s3_reader *r, uint64_t offset, size_t count, buffer *out,
                          error *err) {
    SCOPED(http_response_release) http_response response = {0};
    status result = send_range(r->store, r->name, offset, count, &response, err);
    const char *etag = unquote(&response.mem, http_find(&response.headers, "etag"));
    if (response.status_code == 416 || (succeeded(result) && !text_equal(etag, r->base.info.etag)))
        return fail(err, ST_CONFLICT, "%s was replaced while it was being read",
                    r->base.source.name);
    TRY(result);
    return failed(take_range(&response, r->name, count, out, err)) ? (status){ST_UNAVAILABLE} : OK;
}

static status read_range(void *reader, uint64_t offset, size_t count, buffer *out, error *err) {
    const s3_reader *r = reader;
    uint64_t tail_start = r->base.info.size_bytes - r->tail.len;
    size_t before_tail = offset < tail_start ? MIN(count, tail_start - offset) : 0;
    if (before_tail)
        TRY(fetch_range(r, offset, before_tail, out, err));
    if (count > before_tail)
        buffer_append(
            out, slice_of(r->tail.ptr + (offset + before_tail - tail_start), count - before_tail));
    return OK;
}

static status fetch_tail(object_store *store, s3_reader *r, error *err) {
    http_pair range = {"range", arena_format(&r->mem, "bytes=-%d", TAIL_BYTES)};
    SCOPED(http_response_release) http_response response = {0};
    status result =
        s3_send(r->store, &(s3_call){"GET", r->name, NULL, {&range, 1}}, &response, err);
    if (response.status_code == 416) // Some stores say so of an empty object.
        return s3_head(store, r->name, &r->mem, &r->base.info, err);
    TRY(result);
    TRY(describe(&response, r->name, &r->mem, &r->base.info, err));
    r->tail = buffer_move(&response.body);
    return OK;
}

static void s3_close_reader(object_reader *reader) {
    s3_reader *r = (s3_reader *)reader;
    buffer_release(&r->tail);
    arena_release(&r->mem);
    memory_free(r);
}

static status s3_open(object_store *store, object_name name, object_reader **out, error *err) {
    s3_reader *r = NEW(s3_reader);
    r->base.backend = store->backend;
    r->store = (s3_store *)store;
    r->name =
        (object_name){arena_copy_text(&r->mem, name.bucket), arena_copy_text(&r->mem, name.key)};
    status result = fetch_tail(store, r, err);
    if (failed(result)) {
        s3_close_reader(&r->base);
        return result;
    }
    r->base.source =
        (byte_source){object_location(&r->mem, name), r->base.info.size_bytes, read_range, r};
    *out = &r->base;
    return OK;
}

// Listing

// Keys are asked for escaped, since XML cannot carry them all. Not every store obliges.
static const char *listed_name(const json_t *root, const char *text, arena *mem) {
    http_pairs decoded;
    error ignored;
    if (text && text_equal(doc_text(root, "EncodingType"), "url") &&
        succeeded(
            http_parse_query(slice_text(arena_format(mem, "k=%s", text)), mem, &decoded, &ignored)))
        return decoded.items[0].value;
    return arena_copy_text(mem, text);
}

static status add_object(const json_t *root, const json_t *entry, arena *mem, object_page *out,
                         error *err) {
    object_info info = {.key = listed_name(root, doc_text(entry, "Key"), mem),
                        .etag = unquote(mem, doc_text(entry, "ETag"))};
    slice modified = slice_text(doc_text(entry, "LastModified"));
    if (!info.key || !slice_to_u64(slice_text(doc_text(entry, "Size")), &info.size_bytes) ||
        !time_from_text(modified, TIME_RFC3339, &info.modified_ms))
        return fail(err, ST_UNAVAILABLE, "the store listed an object with no key, size or date");
    VEC_PUSH_IN(mem, &out->objects, info);
    return OK;
}

// Sets *token to where the store's listing goes on, or to null at its end.
static status list_once(const s3_store *store, const object_query *query, const char **token,
                        arena *mem, object_page *out, error *err) {
    SCOPED(buffer_release) buffer text = {0};
    buffer_format(&text, "list-type=2&encoding-type=url&max-keys=%zu",
                  query->max_count ?: OBJECT_PAGE_MAX);
    http_append_parameter(&text, "prefix", query->prefix);
    http_append_parameter(&text, "delimiter", query->delimiter);
    http_append_parameter(&text, "start-after", query->after);
    http_append_parameter(&text, "continuation-token", *token);
    SCOPED(http_response_release) http_response response = {0};
    const json_t *root;
    s3_call call = {"GET", {query->bucket}, buffer_text(&text)};
    TRY(s3_send_for_xml(store, &call, &response, "ListBucketResult", &root, err));

    const json_t *objects = xml_children(root, "Contents", &response.mem);
    for (size_t i = 0; i < json_array_size(objects); i++)
        TRY(add_object(root, json_array_get(objects, i), mem, out, err));
    const json_t *prefixes = xml_children(root, "CommonPrefixes", &response.mem);
    for (size_t i = 0; i < json_array_size(prefixes); i++) {
        const json_t *entry = json_array_get(prefixes, i);
        const char *prefix = listed_name(root, doc_text(entry, "Prefix"), mem);
        // S3 repeats the common prefix that a page ended on.
        if (prefix && (!query->after || strcmp(prefix, query->after) > 0))
            VEC_PUSH_IN(mem, &out->prefixes, prefix);
    }
    bool has_more = text_equal(doc_text(root, "IsTruncated"), "true");
    const char *next = has_more ? doc_text(root, "NextContinuationToken") : NULL;
    if (has_more && (!next || text_equal(next, *token)))
        return fail(err, ST_UNAVAILABLE, "the store cut a listing short and gave no way to go on");
    *token = arena_copy_text(mem, next);
    return OK;
}

static status s3_list(object_store *store, const object_query *query, arena *mem, object_page *out,
                      error *err) {
    const char *token = NULL;
    do
        TRY(list_once((s3_store *)store, query, &token, mem, out, err));
    while (token && !out->objects.len && !out->prefixes.len);
    if (token) {
        const char *key = out->objects.len ? out->objects.items[out->objects.len - 1].key : "";
        const char *prefix = out->prefixes.len ? out->prefixes.items[out->prefixes.len - 1] : "";
        out->next = strcmp(key, prefix) > 0 ? key : prefix;
    }
    return OK;
}

// Deleting

static status remove_one(const s3_store *store, object_name name, error *err) {
    SCOPED(http_response_release) http_response response = {0};
    status result = s3_send(store, &(s3_call){"DELETE", name}, &response, err);
    return failed(result) && error_is(err, "NoSuchKey") ? OK : result;
}

static status remove_listed(const s3_store *store, const char *bucket, slice list, error *err) {
    digest md5 = digest_of(DIGEST_MD5, list);
    SCOPED(buffer_release) buffer md5_text = {0};
    base64_encode(&md5_text, digest_view(&md5));
    http_pair checksum = {"content-md5", buffer_text(&md5_text)};
    s3_call call = {"POST", {bucket}, "delete=", {&checksum, 1}, list};
    SCOPED(http_response_release) http_response response = {0};
    const json_t *root;
    TRY(s3_send_for_xml(store, &call, &response, "DeleteResult", &root, err));
    const json_t *refusal = json_array_get(xml_children(root, "Error", &response.mem), 0);
    if (!refusal)
        return OK;
    bool is_denied = text_equal(doc_text(refusal, "Code"), "AccessDenied");
    return fail(err, is_denied ? ST_DENIED : ST_UNAVAILABLE, "cannot delete s3://%s/%s: %s", bucket,
                doc_text(refusal, "Key") ?: "", doc_text(refusal, "Message") ?: "");
}

// XML forbids most control characters, and a parser would turn a carriage return into a line feed.
static bool fits_in_xml(const char *key) {
    for (; *key; key++) {
        if ((uint8_t)*key < ' ')
            return false;
    }
    return true;
}

static status s3_remove(object_store *store, const char *bucket, const char *const *keys,
                        size_t count, error *err) {
    SCOPED(buffer_release) buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        if (count == 1 || !fits_in_xml(keys[i])) {
            TRY(remove_one((s3_store *)store, (object_name){bucket, keys[i]}, err));
            continue;
        }
        buffer_append_text(&list, list.len ? "<Object><Key>" : "<Delete><Object><Key>");
        xml_escape(&list, slice_text(keys[i]));
        buffer_append_text(&list, "</Key></Object>");
    }
    if (!list.len)
        return OK;
    buffer_append_text(&list, "<Quiet>true</Quiet></Delete>");
    return remove_listed((s3_store *)store, bucket, buffer_view(&list), err);
}

// The store

static void s3_close(object_store *store) {
    arena_release(&((s3_store *)store)->mem);
    memory_free(store);
}

static const object_backend s3_backend = {
    .create = s3_create,
    .commit = s3_commit,
    .close_writer = s3_close_writer,
    .open = s3_open,
    .close_reader = s3_close_reader,
    .head = s3_head,
    .list = s3_list,
    .remove = s3_remove,
    .close = s3_close,
};

status objects_open_s3(const s3_options *options, object_store **out, error *err) {
    s3_store *store = NEW(s3_store);
    arena *mem = &store->mem;
    store->base.backend = &s3_backend;
    store->http = options->http;
    store->spool = options->spool;
    store->max_attempts = options->max_attempts;
    store->patience_ms = options->patience_ms;
    store->signing = (http_signing){options->keys, arena_copy_text(mem, options->region), "s3"};
    store->endpoint = options->endpoint ? http_url_base(mem, options->endpoint)
                                        : aws_endpoint(mem, "s3", options->region);
    status result = http_url_parse(store->endpoint, mem, &store->endpoint_parts, err);
    if (failed(result)) {
        s3_close(&store->base);
        error_prefix(err, "the S3 endpoint");
        return result;
    }
    *out = &store->base;
    return OK;
}
