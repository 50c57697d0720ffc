#include "cost/request_counter.h"

#include "base/memory.h"

typedef struct {
    object_store store;
    object_store *inner;
    metric *counts[REQUESTS_KIND_COUNT];
} request_counter;

metric_key request_metric_key(request_class which) {
    static const char *const names[] = {"PutRequests", "GetRequests", "ListRequests"};
    return (metric_key){.space = "Calve/Objects", .name = names[which], .unit = "Count"};
}

object_store *request_counter_inner(object_store *store) {
    return ((request_counter *)store)->inner;
}

static object_store *count(object_store *store, request_class which) {
    metric_record(((request_counter *)store)->counts[which], 1);
    return request_counter_inner(store);
}

// Writers and readers are the inner store's own, so their calls do not come this way.
static status create(object_store *store, object_name name, const object_options *options,
                     object_writer **out, error *err) {
    return object_create(count(store, REQUESTS_PUT), name, options, out, err);
}

static status open_object(object_store *store, object_name name, object_reader **out, error *err) {
    return object_open(count(store, REQUESTS_GET), name, out, err);
}

static status head(object_store *store, object_name name, arena *mem, object_info *out,
                   error *err) {
    return object_head(count(store, REQUESTS_GET), name, mem, out, err);
}

static status list(object_store *store, const object_query *query, arena *mem, object_page *out,
                   error *err) {
    return objects_list(count(store, REQUESTS_LIST), query, mem, out, err);
}

static status relabel(object_store *store, object_name name, const char *attribute,
                      const char *value, error *err) {
    return object_relabel(count(store, REQUESTS_PUT), name, attribute, value, err);
}

// Deleting is free.
static status remove_keys(object_store *store, const char *bucket, const char *const *keys,
                          size_t key_count, error *err) {
    return objects_delete(request_counter_inner(store), bucket, keys, key_count, err);
}

static status remove_if(object_store *store, object_name name, const char *etag, error *err) {
    return object_delete_if(request_counter_inner(store), name, etag, err);
}

static status clear(object_store *store, const char *bucket, error *err) {
    return objects_clear(request_counter_inner(store), bucket, err);
}

static void close_counter(object_store *store) {
    request_counter *counter = (request_counter *)store;
    for (request_class which = 0; which < REQUESTS_KIND_COUNT; which++)
        metric_close(&counter->counts[which]);
    memory_free(counter);
}

static const object_backend counting_backend = {
    .create = create,
    .open = open_object,
    .head = head,
    .list = list,
    .remove = remove_keys,
    .remove_if = remove_if,
    .clear = clear,
    .relabel = relabel,
    .close = close_counter,
};

object_store *request_counter_open(object_store *inner, telemetry *t) {
    request_counter *counter = NEW(request_counter);
    counter->store.backend = &counting_backend;
    counter->inner = inner;
    for (request_class which = 0; which < REQUESTS_KIND_COUNT; which++) {
        metric_key key = request_metric_key(which);
        counter->counts[which] = metric_open(t, &key);
    }
    return &counter->store;
}
