#include "catalog/destinations.h"

#include "base/memory.h"
#include "net/aws_profiles.h"
#include "net/credential_chain.h"
#include "stream/outside/outside.h"
#include "stream/outside/settings.h"

enum { MAX_NAME_LENGTH = 128, MAX_DESTINATIONS = 1000 };

struct destinations {
    meta_store *meta;
    http_client *http;
    credentials *own_keys;
    atomic_bool is_cancelled;
};

status destinations_open(meta_store *meta, destinations **out, error *err) {
    static const char *const steps[] = {
        "CREATE TABLE destinations (name TEXT PRIMARY KEY, settings TEXT NOT NULL)",
        NULL,
    };
    TRY(meta_migrate(meta, "destinations", steps, err));
    destinations *d = NEW(destinations);
    d->meta = meta;
    d->http = http_client_open(NULL);
    d->own_keys = credentials_default_chain(d->http);
    *out = d;
    return OK;
}

void destinations_cancel(destinations *d) {
    atomic_store(&d->is_cancelled, true);
    http_client_cancel(d->http);
}

void destinations_close(destinations **d) {
    if (!*d)
        return;
    credentials_close(&(*d)->own_keys);
    http_client_close(&(*d)->http);
    memory_free(*d);
    *d = NULL;
}

static status no_such_destination(const char *name, error *err) {
    return fail(err, ST_NOT_FOUND, "There is no destination %s. `calve destination add` makes one.",
                name);
}

static status load_in(meta_txn *txn, const char *name, arena *mem, json_t **settings, error *err) {
    meta_rows rows;
    TRY(meta_query(txn, SQL("SELECT settings FROM destinations WHERE name = $1", name), mem, &rows,
                   err));
    if (rows.len == 0)
        return no_such_destination(name, err);
    return doc_parse(slice_text(row_text(rows.items, 0)), mem, settings, err);
}

static status load(destinations *d, const char *name, arena *mem, json_t **settings, error *err) {
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_read(d->meta, &txn, err));
    return load_in(txn, name, mem, settings, err);
}

static bool names_address(const json_t *settings) {
    return doc_text(settings, "catalog") || doc_text(settings, "endpoint") ||
           doc_text(settings, "s3-endpoint");
}

static bool is_source(const json_t *settings) {
    return remote_kind_of(settings) == REMOTE_SOURCE;
}

static const char *const *setting_names_for(const json_t *settings) {
    return is_source(settings) ? outside_setting_names : remote_setting_names;
}

static status check_settings(const json_t *settings, error *err) {
    if (is_source(settings))
        return outside_check_settings(settings, err);
    TRY(remote_check_settings(settings, err));
    bool must_sign =
        !doc_text(settings, "catalog") || text_equal(doc_text(settings, "catalog-auth"), "sigv4");
    if (must_sign && names_address(settings) && !doc_text(settings, "access-key-id"))
        return fail(err, ST_INVALID,
                    "A destination with an address of its own needs keys of its own: give "
                    "access-key-id and secret-access-key.");
    return OK;
}

static status check_name(const char *name, error *err) {
    bool is_good = ascii_is_alnum((uint8_t)*name) && strlen(name) <= MAX_NAME_LENGTH;
    for (const char *c = name; *c; c++)
        is_good = is_good && (ascii_is_alnum((uint8_t)*c) || strchr("_.-", *c));
    if (!is_good)
        return fail(err, ST_INVALID,
                    "A destination's name has 1 to %d letters, digits and _.- and starts with a "
                    "letter or a digit.",
                    MAX_NAME_LENGTH);
    return OK;
}

status destinations_add(destinations *d, const char *name, const json_t *settings, error *err) {
    TRY(check_name(name, err));
    TRY(check_settings(settings, err));
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(d->meta, &txn, err));
    int64_t count;
    TRY(meta_query_int(txn, SQL("SELECT count(*) FROM destinations"), &count, err));
    if (count >= MAX_DESTINATIONS)
        return fail(err, ST_LIMIT, "There can be at most %d destinations.", MAX_DESTINATIONS);
    const char *text = doc_dump(&mem, settings);
    status result = meta_run(
        txn, SQL("INSERT INTO destinations (name, settings) VALUES ($1, $2)", name, text), err);
    if (result.code == ST_EXISTS)
        return fail(err, ST_EXISTS, "The destination %s already exists.", name);
    TRY(result);
    return meta_commit(txn, err);
}

static bool is_changed(const json_t *before, const json_t *after, const char *name) {
    return !text_equal(doc_text(before, name), doc_text(after, name));
}

static status check_change(const json_t *before, const json_t *after, const json_t *changes,
                           error *err) {
    if (is_source(before) || is_source(after))
        return outside_check_change(before, after, changes, err);
    if (remote_kind_of(before) != remote_kind_of(after))
        return fail(err, ST_INVALID, "A bucket cannot become a catalog, nor a catalog a bucket.");
    bool has_moved = is_changed(before, after, "catalog") ||
                     is_changed(before, after, "endpoint") ||
                     is_changed(before, after, "oauth-uri");
    static const char *const sent_as_they_are[] = {"oauth-token", "oauth-client"};
    for (size_t i = 0; i < COUNT_OF(sent_as_they_are); i++) {
        const char *secret = sent_as_they_are[i];
        if (has_moved && doc_text(after, secret) && !doc_text(changes, secret))
            return fail(err, ST_INVALID, "Give %s again: it would be sent to the new address.",
                        secret);
    }
    return check_settings(after, err);
}

static json_t *apply_changes(const json_t *before, const json_t *changes, arena *mem) {
    json_t *after = doc_keep(mem, json_deep_copy(before));
    // A session's token is good only with the key that it came with.
    if (doc_text(changes, "access-key-id") && is_changed(before, changes, "access-key-id"))
        json_object_del(after, "session-token");
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)changes, name, value) {
        if (text_equal(json_string_value(value), "") &&
            text_index(setting_names_for(before), name) >= 0)
            json_object_del(after, name);
        else
            doc_set(after, name, json_deep_copy(value));
    }
    return after;
}

status destinations_edit(destinations *d, const char *name, const json_t *changes, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_write(d->meta, &txn, err));
    json_t *before;
    TRY(load_in(txn, name, &mem, &before, err));
    const json_t *after = apply_changes(before, changes, &mem);
    TRY(check_change(before, after, changes, err));
    const char *text = doc_dump(&mem, after);
    TRY(meta_run(txn, SQL("UPDATE destinations SET settings = $2 WHERE name = $1", name, text),
                 err));
    return meta_commit(txn, err);
}

status destinations_remove(destinations *d, const char *name, error *err) {
    int64_t removed;
    TRY(meta_write(d->meta, SQL("DELETE FROM destinations WHERE name = $1", name), &removed, err));
    return removed ? OK : no_such_destination(name, err);
}

// Takes the secrets out of `settings`.
static destination_info describe(const char *name, json_t *settings, arena *mem) {
    destination_info info = {arena_copy_text(mem, name), remote_kind_of(settings),
                             doc_text(settings, "bucket"), settings};
    for (const char *const *setting = setting_names_for(settings); *setting; setting++) {
        bool is_secret = remote_setting_is_secret(*setting) || outside_setting_is_secret(*setting);
        if (is_secret && json_object_del(settings, *setting) == 0)
            VEC_PUSH_IN(mem, &info.secret_names, *setting);
    }
    return info;
}

status destinations_get(destinations *d, const char *name, arena *mem, destination_info *out,
                        error *err) {
    json_t *settings;
    TRY(load(d, name, mem, &settings, err));
    *out = describe(name, settings, mem);
    return OK;
}

status destinations_list(destinations *d, arena *mem, destination_info_vec *out, error *err) {
    meta_rows rows;
    TRY(meta_read(d->meta, SQL("SELECT name, settings FROM destinations ORDER BY name"), mem, &rows,
                  err));
    *out = (destination_info_vec){0};
    VEC_EACH (row, &rows) {
        json_t *settings;
        TRY(doc_parse(slice_text(row_text(row, 1)), mem, &settings, err));
        VEC_PUSH_IN(mem, out, describe(row_text(row, 0), settings, mem));
    }
    return OK;
}

static status prepare(destinations *d, const char *name, arena *mem, json_t **settings,
                      remote_defaults *defaults, error *err) {
    TRY(load(d, name, mem, settings, err));
    *defaults = (remote_defaults){d->http};
    if (names_address(*settings))
        return OK;
    defaults->keys = d->own_keys;
    return aws_default_region(mem, &defaults->region, err);
}

status destinations_reach_catalog(destinations *d, const char *name, arena *mem,
                                  catalog_client **out, error *err) {
    json_t *settings;
    remote_defaults defaults;
    TRY(prepare(d, name, mem, &settings, &defaults, err));
    TRY_IN(remote_open_catalog(settings, &defaults, mem, out, err), err, "The destination %s",
           name);
    return OK;
}

status destinations_reach_bucket(destinations *d, const char *name, arena *mem, object_store **out,
                                 const char **bucket, error *err) {
    json_t *settings;
    remote_defaults defaults;
    TRY(prepare(d, name, mem, &settings, &defaults, err));
    TRY_IN(remote_open_bucket(settings, &defaults, mem, out, err), err, "The destination %s", name);
    *bucket = doc_text(settings, "bucket");
    return OK;
}

static status load_for_source(void *d, const char *name, arena *mem, json_t **out, error *err) {
    return load(d, name, mem, out, err);
}

channel_source *destinations_open_source(destinations *d, const char *name, runtime *rt) {
    return outside_open(
        &(outside_options){rt, d->http, d->own_keys, &d->is_cancelled, load_for_source, d, name});
}

static status probe_source(destinations *d, const char *name, runtime *rt, arena *mem,
                           const char **finding, error *err) {
    SCOPED(source_close) channel_source *source = destinations_open_source(d, name, rt);
    source_shards shards = {0};
    TRY(source_list_shards(source, mem, &shards, err));
    *finding =
        arena_format(mem, "Reached the source, which has %zu shards or partitions.", shards.len);
    return OK;
}

status destinations_probe(destinations *d, const char *name, runtime *rt, arena *mem,
                          const char **finding, error *err) {
    json_t *settings;
    remote_defaults defaults;
    TRY(prepare(d, name, mem, &settings, &defaults, err));
    if (is_source(settings))
        return probe_source(d, name, rt, mem, finding, err);
    return remote_probe(settings, &defaults, mem, finding, err);
}
