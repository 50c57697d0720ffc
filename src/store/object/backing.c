// The bytes. Of the store this asks only put, multipart upload, ranged get, list and delete.
#include "base/memory.h"
#include "net/credential_chain.h"
#include "store/object/backing_private.h"
#include "store/object/s3_private.h"

// A request holds a worker, and clients retry for themselves, so a store that is down fails soon.
enum { MAX_ATTEMPTS = 4, PATIENCE_MS = 15000 };
enum { PREFIX_MAX_BYTES = 160 }; // Leaves room for the longest path in a key of the store.

static bool is_plain_prefix(slice prefix) {
    while (prefix.len) {
        slice segment = slice_cut(&prefix, '/');
        if (segment.len == 0 || segment.ptr[0] == '.')
            return false;
        for (size_t i = 0; i < segment.len; i++)
            if (!ascii_is_alnum(segment.ptr[i]) && !strchr("-_.=", segment.ptr[i]))
                return false;
    }
    return true;
}

static status parse_location(backing_store *b, const char *location, error *err) {
    object_name name;
    if (failed(object_name_parse(location, &b->mem, &name, err)))
        return fail(err, ST_INVALID, "the store must be given as s3://BUCKET/PREFIX");
    slice prefix = slice_of(name.key, strlen(name.key) - text_ends_with(name.key, "/"));
    if (!is_plain_prefix(slice_text(name.bucket)) || !is_plain_prefix(slice_text(name.key)) ||
        prefix.len > PREFIX_MAX_BYTES)
        return fail(err, ST_INVALID,
                    "the store's bucket and prefix must be names of letters, digits and - _ . =, "
                    "joined by single slashes; the prefix may have %d bytes",
                    PREFIX_MAX_BYTES);
    const char *slash = prefix.len ? "/" : "";
    b->bucket = name.bucket;
    b->prefix = arena_format(&b->mem, "%.*s%s", SLICE_ARG(prefix), slash);
    b->location = arena_format(&b->mem, "s3://%s%s%.*s", name.bucket, slash, SLICE_ARG(prefix));
    return OK;
}

status backing_open(runtime *rt, meta_store *meta, const backing_options *options,
                    backing_store **out, error *err) {
    SCOPED(backing_close) backing_store *b = NEW(backing_store);
    b->rt = rt;
    b->meta = meta;
    TRY(parse_location(b, options->location, err));
    b->http = http_client_open(NULL);
    b->keys = options->keys.key_id ? credentials_fixed(&options->keys)
                                   : credentials_server_chain(b->http);
    s3_options client = {
        .http = b->http,
        .keys = b->keys,
        .endpoint = options->endpoint ?: aws_own_endpoint(&b->mem, "s3", options->region),
        .region = options->region,
        .spool = rt,
        .max_attempts = MAX_ATTEMPTS,
        .patience_ms = PATIENCE_MS,
    };
    TRY(objects_open_s3(&client, &b->s3, err));
    *out = b;
    b = NULL;
    return OK;
}

void backing_close(backing_store **store) {
    backing_store *b = *store;
    if (!b)
        return;
    if (b->http)
        http_client_cancel(b->http);
    ticker_close(&b->sweeper);
    objects_close(&b->s3);
    credentials_close(&b->keys);
    http_client_close(&b->http);
    arena_release(&b->mem);
    memory_free(b);
    *store = NULL;
}

const char *backing_location(const backing_store *b) {
    return b->location;
}

static object_name name_of(const backing_store *b, const char *path, arena *mem) {
    return (object_name){b->bucket, arena_format(mem, "%s%s", b->prefix, path)};
}

// The store's refusal of Calve must not pass for Calve's refusal of its client. And an upload of
// unknown outcome has changed nothing, since no row keeps it.
static status as_outage(status result, error *err) {
    if (succeeded(result) || result.code == ST_NO_SPACE || result.code == ST_CORRUPT)
        return result;
    return fail(err, ST_UNAVAILABLE, "the object store failed: %s", err->text);
}

status backing_put(backing_store *b, const char *path, slice contents, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(http_response_release) http_response response = {0};
    s3_call call = {"PUT", name_of(b, path, &mem), .body = contents};
    return as_outage(s3_send((s3_store *)b->s3, &call, &response, err), err);
}

status backing_create(backing_store *b, const char *path, object_writer **out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    return object_create(b->s3, name_of(b, path, &mem), NULL, out, err);
}

status backing_write(object_writer *upload, slice bytes, error *err) {
    status result = sink_write(&upload->sink, bytes, err);
    return result.code == ST_LIMIT ? result : as_outage(result, err);
}

status backing_finish(object_writer *upload, error *err) {
    return as_outage(object_commit(upload, err), err);
}

static status as_read(status result, object_name name, error *err) {
    if (result.code == ST_NOT_FOUND && error_is(err, "NoSuchKey"))
        return fail(err, ST_CORRUPT, "s3://%s/%s is missing from the object store", name.bucket,
                    name.key);
    return as_outage(result, err);
}

status backing_read(backing_store *b, const char *path, uint64_t offset, size_t count, buffer *out,
                    error *err) {
    if (count == 0)
        return OK;
    SCOPED(arena_release) arena mem = {0};
    object_name name = name_of(b, path, &mem);
    return as_read(s3_get_range((s3_store *)b->s3, name, offset, count, out, err), name, err);
}

status backing_open_blob(backing_store *b, const char *path, object_reader **out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    object_name name = name_of(b, path, &mem);
    return as_read(object_open(b->s3, name, out, err), name, err);
}

status backing_list(backing_store *b, const char *folder, const char *after, arena *mem,
                    object_page *out, error *err) {
    object_query query = {
        .bucket = b->bucket,
        .prefix = name_of(b, folder, mem).key,
        .after = after ? name_of(b, after, mem).key : NULL,
    };
    TRY(as_outage(objects_list(b->s3, &query, mem, out, err), err));
    size_t prefix_length = strlen(b->prefix);
    VEC_EACH (object, &out->objects) {
        if (!text_starts_with(object->key, query.prefix))
            return fail(err, ST_UNAVAILABLE, "the object store listed a key outside %s",
                        query.prefix);
        object->key += prefix_length;
    }
    if (out->next && out->objects.len)
        out->next = out->objects.items[out->objects.len - 1].key;
    return OK;
}

status backing_delete(backing_store *b, const text_vec *paths, error *err) {
    SCOPED(arena_release) arena mem = {0};
    text_vec keys = {0};
    VEC_EACH (path, paths)
        VEC_PUSH_IN(&mem, &keys, name_of(b, *path, &mem).key);
    return as_outage(objects_delete(b->s3, b->bucket, keys.items, keys.len, err), err);
}

status backing_abort_uploads(backing_store *b, const char *path, error *err) {
    SCOPED(arena_release) arena mem = {0};
    return as_outage(s3_abort_uploads((s3_store *)b->s3, name_of(b, path, &mem), err), err);
}
