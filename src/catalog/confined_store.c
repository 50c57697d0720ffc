#include "catalog/confined_store.h"

#include "catalog/internal.h"

typedef struct {
    object_store base;
    object_store *whole;
    const char *root;
} confined_store;

static object_store *whole_of(object_store *store) {
    return ((confined_store *)store)->whole;
}

static status check(object_store *store, const char *bucket, const char *key, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *root = ((confined_store *)store)->root;
    const char *location = object_location(&mem, (object_name){bucket, key ? key : ""});
    if (!location_is_within(location, root))
        return fail(err, ST_DENIED, "%s is outside the table's location, %s", location, root);
    return OK;
}

static status confined_create(object_store *store, object_name name, const object_options *options,
                              object_writer **out, error *err) {
    TRY(check(store, name.bucket, name.key, err));
    return object_create(whole_of(store), name, options, out, err);
}

static status confined_open(object_store *store, object_name name, object_reader **out,
                            error *err) {
    TRY(check(store, name.bucket, name.key, err));
    return object_open(whole_of(store), name, out, err);
}

static status confined_head(object_store *store, object_name name, arena *mem, object_info *out,
                            error *err) {
    TRY(check(store, name.bucket, name.key, err));
    return object_head(whole_of(store), name, mem, out, err);
}

// A prefix is inside only if every key that starts with it is.
static status confined_list(object_store *store, const object_query *query, arena *mem,
                            object_page *out, error *err) {
    const char *a_match = arena_format(mem, "%s*", query->prefix ? query->prefix : "");
    TRY(check(store, query->bucket, a_match, err));
    return objects_list(whole_of(store), query, mem, out, err);
}

static status confined_remove(object_store *store, const char *bucket, const char *const *keys,
                              size_t count, error *err) {
    for (size_t i = 0; i < count; i++)
        TRY(check(store, bucket, keys[i], err));
    return objects_delete(whole_of(store), bucket, keys, count, err);
}

static status confined_relabel(object_store *store, object_name name, const char *attribute,
                               const char *value, error *err) {
    TRY(check(store, name.bucket, name.key, err));
    return object_relabel(whole_of(store), name, attribute, value, err);
}

static void confined_close(object_store *store) {
    (void)store;
}

// Readers and writers are the whole store's own, and carry its backend.
static const object_backend confined_backend = {
    .create = confined_create,
    .open = confined_open,
    .head = confined_head,
    .list = confined_list,
    .remove = confined_remove,
    .relabel = confined_relabel,
    .close = confined_close,
};

object_store *objects_confine(object_store *whole, const char *root, arena *mem) {
    confined_store *store = ARENA_NEW(mem, confined_store);
    *store = (confined_store){{&confined_backend}, whole, arena_copy_text(mem, root)};
    return &store->base;
}
