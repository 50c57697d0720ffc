// The way to each remote table's files, as its catalog describes it.
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/rest_client_private.h"
#include "store/object/s3.h"

typedef struct {
    rest_client *client;
    arena mem;
    const char *path; // Under the client's lock: a table may be renamed.
    const char *uuid;
    aws_keys first_keys; // Until they have been handed out.
    credentials *vended;
    object_store *objects;
} table_storage;

// The settings of the credential whose prefix is the longest that fits the table's location.
static const json_t *best_credential(const json_t *reply) {
    const char *location = doc_text_or(doc_get(reply, "metadata"), "location", "");
    const json_t *best = NULL;
    size_t best_length = 0;
    size_t index;
    json_t *credential;
    json_array_foreach (doc_get(reply, "storage-credentials"), index, credential) {
        slice prefix = slice_text(doc_text(credential, "prefix"));
        if (slice_ends_with(prefix, SLICE("/")))
            prefix.len--;
        if (slice_starts_with(slice_text(location), prefix) && prefix.len >= best_length) {
            best = doc_get(credential, "config");
            best_length = prefix.len;
        }
    }
    return best;
}

// The settings that have `key`, of those that apply to a table, the most particular first.
static const json_t *settings_with(const rest_client *c, const json_t *reply, const char *key) {
    const json_t *layers[] = {best_credential(reply), doc_get(reply, "config"), c->overrides,
                              c->defaults};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        if (doc_text(layers[i], key))
            return layers[i];
    }
    return NULL;
}

static const char *setting(const rest_client *c, const json_t *reply, const char *key) {
    return doc_text(settings_with(c, reply, key), key);
}

static aws_keys vended_keys(const rest_client *c, const json_t *reply) {
    const json_t *settings = settings_with(c, reply, "s3.access-key-id");
    aws_keys keys = {doc_text(settings, "s3.access-key-id"),
                     doc_text(settings, "s3.secret-access-key"),
                     doc_text(settings, "s3.session-token")};
    slice expiry = slice_text(doc_text(settings, "s3.session-token-expires-at-ms"));
    if (!slice_to_i64(expiry, &keys.expires_ms) || keys.expires_ms < 0)
        keys.expires_ms = 0;
    return keys.secret ? keys : (aws_keys){0};
}

static const char *table_uuid(const json_t *reply) {
    return doc_text_or(doc_get(reply, "metadata"), "table-uuid", "");
}

static const char *copy_path(table_storage *storage, arena *mem) {
    LOCK_SCOPE(&storage->client->lock);
    return arena_copy_text(mem, storage->path);
}

// Loading the table again is the one way to fresh keys that every catalog has.
static status fetch_vended_keys(void *context, arena *mem, aws_keys *out, error *err) {
    table_storage *storage = context;
    if (storage->first_keys.key_id) {
        *out = storage->first_keys;
        storage->first_keys = (aws_keys){0};
        if (!out->expires_ms || out->expires_ms > system_time_ms())
            return OK;
    }
    json_t *reply;
    rest_call call = {"GET", copy_path(storage, mem)};
    TRY_IN(rest_send(storage->client, &call, mem, &reply, err), err,
           "cannot renew the table's keys");
    *out = vended_keys(storage->client, reply);
    if (!out->key_id || !text_equal(table_uuid(reply), storage->uuid))
        return fail(err, ST_DENIED, "the catalog no longer gives keys for the table's files");
    return OK;
}

static void close_storage(table_storage *storage) {
    objects_close(&storage->objects);
    credentials_close(&storage->vended);
    arena_release(&storage->mem);
    memory_free(storage);
}

static status open_objects(table_storage *storage, const json_t *reply, error *err) {
    const rest_client *c = storage->client;
    aws_keys keys = vended_keys(c, reply);
    storage->first_keys = aws_keys_copy(&keys, &storage->mem);
    if (keys.key_id)
        storage->vended = credentials_renewed_by(fetch_vended_keys, NULL, storage);
    const char *region = setting(c, reply, "s3.region") ?: setting(c, reply, "client.region");
    s3_options options = {
        .http = c->options.http,
        .keys = storage->vended ?: c->options.keys,
        .endpoint = c->options.s3_endpoint ?: setting(c, reply, "s3.endpoint"),
        .region = region ?: c->options.region,
    };
    return objects_open_s3(&options, &storage->objects, err);
}

object_store *rest_storage_find(rest_client *c, const char *uuid) {
    LOCK_SCOPE(&c->lock);
    const table_storage *storage = map_get(&c->storages, slice_text(uuid));
    return storage ? storage->objects : NULL;
}

status rest_storage_open(rest_client *c, const char *path, const json_t *reply, object_store **out,
                         error *err) {
    LOCK_SCOPE(&c->lock);
    table_storage *storage = map_get(&c->storages, slice_text(table_uuid(reply)));
    if (!storage) {
        storage = NEW(table_storage);
        storage->client = c;
        storage->uuid = arena_copy_text(&storage->mem, table_uuid(reply));
        status result = open_objects(storage, reply, err);
        if (failed(result)) {
            close_storage(storage);
            return result;
        }
        map_put(&c->storages, slice_text(storage->uuid), storage);
    }
    if (!text_equal(storage->path, path))
        storage->path = arena_copy_text(&storage->mem, path);
    *out = storage->objects;
    return OK;
}

void rest_storages_close(rest_client *c) {
    MAP_EACH (entry, &c->storages)
        close_storage(entry->value);
    map_release(&c->storages);
}
