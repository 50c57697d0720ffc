/* object_store.h: the Objects interface: whole objects, named by bucket and key.
 *
 * Promise   An object appears whole or not at all, and survives power loss once its commit returns
 *           OK. Every later call sees it. A bucket is only a name here: which buckets exist, and
 *           who may use them, is the caller's business.
 * Failure   A missing object is ST_NOT_FOUND, of kind "NoSuchKey". A broken write condition is of
 *           kind "PreconditionFailed": ST_EXISTS for `if_absent`, ST_CONFLICT for the others.
 *           After ST_UNKNOWN_OUTCOME the object may be the old one or the new.
 * Threads   Any, but one at a time per writer. Never call while holding a metadata write.
 * Memory    Arguments are borrowed for the call. The store outlives its readers and writers.
 *
 * Every call is inline, so code that takes a store links no backend.
 */
#pragma once
#include "base/document.h"
#include "base/stream_io.h"

enum { OBJECT_KEY_MAX_BYTES = 1024, OBJECT_PAGE_MAX = 1000 };

typedef struct {
    const char *bucket;
    const char *key; // Any UTF-8, from 1 to OBJECT_KEY_MAX_BYTES.
} object_name;

typedef struct {
    const char *key;
    uint64_t size_bytes;
    int64_t modified_ms;
    const char *etag; // Without quotes. Differs whenever the contents do.
    // Null, or strings under the lower-case names of S3's headers: "content-type",
    // "x-amz-storage-class", "x-amz-meta-*". A listing may leave some out.
    json_t *attributes;
} object_info;

typedef struct {
    bool if_absent;       // Commit only if the key is free.
    const char *if_match; // Commit only over the object with this ETag.
    bool skip_md5;        // The ETag need not be the MD5: for table files, which nobody checks.
    bool leaves_reserve;  // Fail with ST_NO_SPACE rather than take the last of a local disk.
    object_name while_present; // Commit only while this other object exists. Own stores only.
    bool is_new_key;           // No object has ever had this key, as when it holds a fresh UUID.
    const json_t *attributes;  // As in object_info; may be null.
} object_options;

// A test that Calve's own stores make in the transaction that commits an object.
struct meta_txn;
typedef struct {
    status (*check)(struct meta_txn *txn, const char *subject, error *err); // May be null.
    const char *subject;
} object_guard;

// What is known only once the last byte has passed. A remote backend may prefer its own findings.
typedef struct {
    const char *etag;         // Null for the backend's choice.
    const json_t *attributes; // Added to those of the options; may be null.
    object_guard guard;
} object_seal;

typedef struct {
    const char *bucket;
    const char *prefix;    // May be null.
    const char *delimiter; // Not null: keys with it after the prefix fold into common prefixes.
    const char *after;     // Not null: only keys and common prefixes that sort after it.
    size_t max_count;      // Of both together. 0 means OBJECT_PAGE_MAX.
} object_query;

// In the order of their bytes. A page that is not the last may be short, but is never empty.
typedef struct {
    VEC(object_info) objects;
    text_vec prefixes;
    const char *next; // The `after` of the next page, or null if this is the last.
} object_page;

// A backend's own structs begin with the next three.
typedef struct object_store {
    const struct object_backend *backend;
} object_store;

typedef struct {
    const struct object_backend *backend;
    byte_sink sink; // Takes the contents. After a failure, only closing is left.
} object_writer;

// Goes on reading the version that it opened while the key is replaced or deleted. A remote backend
// may fail with ST_CONFLICT instead; none ever mixes versions.
typedef struct {
    const struct object_backend *backend;
    byte_source source; // Named by the object's location.
    object_info info;
    uint64_t wanted_end; // A hint that a caller may set: it will read in order, up to here.
} object_reader;

typedef struct object_backend {
    status (*create)(object_store *store, object_name name, const object_options *options,
                     object_writer **out, error *err);
    status (*commit)(object_writer *writer, const object_seal *seal, error *err);
    void (*close_writer)(object_writer *writer);
    status (*open)(object_store *store, object_name name, object_reader **out, error *err);
    void (*close_reader)(object_reader *reader);
    status (*head)(object_store *store, object_name name, arena *mem, object_info *out, error *err);
    status (*list)(object_store *store, const object_query *query, arena *mem, object_page *out,
                   error *err);
    status (*remove)(object_store *store, const char *bucket, const char *const *keys, size_t count,
                     error *err);
    // These three may be null.
    status (*remove_if)(object_store *store, object_name name, const char *etag, error *err);
    status (*clear)(object_store *store, const char *bucket, error *err);
    status (*relabel)(object_store *store, object_name name, const char *attribute,
                      const char *value, error *err);
    void (*close)(object_store *store);
} object_backend;

// Splits "s3://bucket/key", or s3a:// or s3n://, decoding nothing. The key may come out empty.
MUST_USE static inline status object_name_parse(const char *location, arena *mem, object_name *out,
                                                error *err) {
    slice rest = slice_text(location);
    bool has_scheme = slice_skip_prefix(&rest, SLICE("s3://")) ||
                      slice_skip_prefix(&rest, SLICE("s3a://")) ||
                      slice_skip_prefix(&rest, SLICE("s3n://"));
    slice bucket = slice_cut(&rest, '/');
    if (!has_scheme || bucket.len == 0)
        return fail(err, ST_INVALID, "'%s' is not a location of the form s3://BUCKET/KEY",
                    location);
    *out = (object_name){arena_text(mem, bucket), arena_text(mem, rest)};
    return OK;
}

static inline const char *object_location(arena *mem, object_name name) {
    return arena_format(mem, "s3://%s/%s", name.bucket, name.key);
}

// The length of the common prefix that a key under the query's prefix folds into, or 0.
static inline size_t object_folded_length(const object_query *query, slice key) {
    size_t prefix_length = slice_text(query->prefix).len;
    slice delimiter = slice_text(query->delimiter);
    if (delimiter.len == 0)
        return 0;
    size_t at = slice_find(slice_drop(key, prefix_length), delimiter);
    return at == SLICE_NONE ? 0 : prefix_length + at + delimiter.len;
}

// Starts an object: write to (*out)->sink, commit, close. `options` may be null.
MUST_USE static inline status object_create(object_store *store, object_name name,
                                            const object_options *options, object_writer **out,
                                            error *err) {
    return store->backend->create(store, name, options ? options : &(object_options){0}, out, err);
}

MUST_USE static inline status object_commit_sealed(object_writer *writer, const object_seal *seal,
                                                   error *err) {
    return writer->backend->commit(writer, seal, err);
}

// Checks the conditions and publishes the object, in one step. At most once per writer.
MUST_USE static inline status object_commit(object_writer *writer, error *err) {
    return object_commit_sealed(writer, &(object_seal){0}, err);
}

// Abandons what was not committed. Clears *writer and accepts a null one.
static inline void object_writer_close(object_writer **writer) {
    if (*writer)
        (*writer)->backend->close_writer(*writer);
    *writer = NULL;
}

MUST_USE static inline status object_put(object_store *store, object_name name,
                                         const object_options *options, slice contents,
                                         error *err) {
    SCOPED(object_writer_close) object_writer *writer = NULL;
    TRY(object_create(store, name, options, &writer, err));
    TRY(sink_write(&writer->sink, contents, err));
    return object_commit(writer, err);
}

MUST_USE static inline status object_open(object_store *store, object_name name,
                                          object_reader **out, error *err) {
    return store->backend->open(store, name, out, err);
}

// Clears *reader and accepts a null one.
static inline void object_reader_close(object_reader **reader) {
    if (*reader)
        (*reader)->backend->close_reader(*reader);
    *reader = NULL;
}

// Appends the whole object to `out`. ST_LIMIT if it is longer than `max_bytes`.
MUST_USE static inline status object_get(object_store *store, object_name name, size_t max_bytes,
                                         buffer *out, error *err) {
    SCOPED(object_reader_close) object_reader *reader = NULL;
    TRY(object_open(store, name, &reader, err));
    if (reader->source.size_bytes > max_bytes)
        return fail(err, ST_LIMIT, "%s is longer than the limit of %zu bytes", reader->source.name,
                    max_bytes);
    return source_read(&reader->source, 0, reader->source.size_bytes, out, err);
}

MUST_USE static inline status object_head(object_store *store, object_name name, arena *mem,
                                          object_info *out, error *err) {
    return store->backend->head(store, name, mem, out, err);
}

// Sets one attribute of a stored object, or removes it if `value` is null.
MUST_USE static inline status object_relabel(object_store *store, object_name name,
                                             const char *attribute, const char *value, error *err) {
    if (!store->backend->relabel)
        return fail(err, ST_UNSUPPORTED, "this object store cannot change %s", attribute);
    return store->backend->relabel(store, name, attribute, value, err);
}

MUST_USE static inline status objects_list(object_store *store, const object_query *query,
                                           arena *mem, object_page *out, error *err) {
    *out = (object_page){0};
    return store->backend->list(store, query, mem, out, err);
}

// Up to OBJECT_PAGE_MAX keys, for about the cost of one. Missing ones are fine.
MUST_USE static inline status objects_delete(object_store *store, const char *bucket,
                                             const char *const *keys, size_t count, error *err) {
    return count ? store->backend->remove(store, bucket, keys, count, err) : OK;
}

MUST_USE static inline status object_delete(object_store *store, object_name name, error *err) {
    return objects_delete(store, name.bucket, &name.key, 1, err);
}

// Deletes the object only if it has this ETag, failing as a write with `if_match` does.
MUST_USE static inline status object_delete_if(object_store *store, object_name name,
                                               const char *etag, error *err) {
    if (!store->backend->remove_if)
        return fail(err, ST_UNSUPPORTED, "this object store has no conditional delete");
    return store->backend->remove_if(store, name, etag, err);
}

// Deletes every object whose key starts with `prefix`. After a failure, some may be left.
MUST_USE static inline status objects_delete_under(object_store *store, const char *bucket,
                                                   const char *prefix, error *err) {
    for (bool has_more = true; has_more;) {
        SCOPED(arena_release) arena mem = {0};
        object_page page;
        text_vec keys = {0};
        TRY(objects_list(store, &(object_query){bucket, prefix}, &mem, &page, err));
        VEC_EACH (object, &page.objects)
            VEC_PUSH_IN(&mem, &keys, object->key);
        TRY(objects_delete(store, bucket, keys.items, keys.len, err));
        has_more = page.next != NULL;
    }
    return OK;
}

// Deletes all of a bucket's objects, and whatever the backend kept for it.
MUST_USE static inline status objects_clear(object_store *store, const char *bucket, error *err) {
    TRY(objects_delete_under(store, bucket, NULL, err));
    return store->backend->clear ? store->backend->clear(store, bucket, err) : OK;
}

// Clears *store and accepts a null one.
static inline void objects_close(object_store **store) {
    if (*store)
        (*store)->backend->close(*store);
    *store = NULL;
}
