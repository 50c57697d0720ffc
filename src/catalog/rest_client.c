#include "base/encoding.h"
#include "base/memory.h"
#include "catalog/rest_client_private.h"

enum { LEVEL_SEPARATOR = 0x1f };

// Names

static const char *escaped(arena *mem, const char *name) {
    SCOPED(buffer_release) buffer text = {0};
    percent_encode(&text, slice_text(name), "");
    return arena_text(mem, buffer_view(&text));
}

static const char *tables_path(const rest_client *c, arena *mem, const char *namespace_name) {
    // Some servers refuse the usual separator, a control character, and name another, escaped.
    const char *separator = doc_text(c->overrides, "namespace-separator")
                                ?: doc_text_or(c->defaults, "namespace-separator", "%1F");
    SCOPED(buffer_release) buffer levels = {0};
    for (slice rest = slice_text(namespace_name); rest.len;) {
        percent_encode(&levels, slice_cut(&rest, LEVEL_SEPARATOR), "");
        buffer_append_text(&levels, rest.len ? separator : "");
    }
    return arena_format(mem, "namespaces/%s/tables", buffer_text(&levels));
}

static const char *table_path(const rest_client *c, arena *mem, table_name name) {
    return arena_format(mem, "%s/%s", tables_path(c, mem, name.namespace_name),
                        escaped(mem, name.name));
}

static json_t *namespace_to_json(const char *name) {
    json_t *levels = json_array();
    for (slice rest = slice_text(name); rest.len;)
        doc_append(levels, doc_string(slice_cut(&rest, LEVEL_SEPARATOR)));
    return levels;
}

static const char *read_namespace(const json_t *levels, arena *mem) {
    SCOPED(buffer_release) buffer name = {0};
    for (size_t i = 0; i < json_array_size(levels); i++) {
        if (i > 0)
            buffer_append_byte(&name, LEVEL_SEPARATOR);
        buffer_append_text(&name, json_string_value(json_array_get(levels, i)));
    }
    return arena_text(mem, buffer_view(&name));
}

static const char *read_table_name(const json_t *identifier, arena *mem) {
    return arena_copy_text(mem, doc_text_or(identifier, "name", ""));
}

// Namespaces and listings

// To a request that creates, 409 means that the name is taken.
static status as_creation(status result) {
    return result.code == ST_CONFLICT ? (status){ST_EXISTS} : result;
}

static status create_namespace(catalog_client *client, const char *name, error *err) {
    SCOPED(arena_release) arena mem = {0};
    json_t *body = doc_keep(&mem, json_object());
    doc_set(body, "namespace", namespace_to_json(name));
    rest_call call = {"POST", "namespaces", body, .is_repeatable = true};
    return as_creation(rest_send((rest_client *)client, &call, &mem, NULL, err));
}

typedef struct {
    const char *path;
    const char *member;
    const char *(*read_name)(const json_t *item, arena *mem);
} listing;

static status list_all(rest_client *c, listing what, arena *mem, text_vec *names, error *err) {
    const char *token = NULL;
    do {
        SCOPED(arena_release) arena page_mem = {0};
        rest_call call = {"GET", what.path};
        if (token)
            call.path =
                arena_format(&page_mem, "%s?pageToken=%s", what.path, escaped(&page_mem, token));
        json_t *page;
        TRY(rest_send(c, &call, &page_mem, &page, err));
        const json_t *items = doc_get(page, what.member);
        for (size_t i = 0; i < json_array_size(items); i++)
            VEC_PUSH_IN(mem, names, what.read_name(json_array_get(items, i), mem));
        const char *next = doc_text_or(page, "next-page-token", "");
        if (text_equal(next, token))
            return fail(err, ST_UNAVAILABLE, "the catalog gives the same page again and again");
        token = arena_copy_text(mem, next);
    } while (*token);
    return OK;
}

static status list_namespaces(catalog_client *client, arena *mem, text_vec *names, error *err) {
    listing what = {"namespaces", "namespaces", read_namespace};
    return list_all((rest_client *)client, what, mem, names, err);
}

static status list_tables(catalog_client *client, const char *namespace_name, arena *mem,
                          text_vec *names, error *err) {
    rest_client *c = (rest_client *)client;
    listing what = {tables_path(c, mem, namespace_name), "identifiers", read_table_name};
    return list_all(c, what, mem, names, err);
}

// Tables

static status read_metadata(const json_t *reply, table_name name, arena *mem, loaded_table *out,
                            error *err) {
    out->metadata_location = arena_copy_text(mem, doc_text(reply, "metadata-location"));
    slice text = slice_text(doc_text(doc_get(reply, "metadata"), "text"));
    return metadata_parse(text, out->metadata_location ?: name.name, mem, &out->metadata, err);
}

static status read_table(rest_client *c, const json_t *reply, table_name name, arena *mem,
                         loaded_table *out, error *err) {
    TRY(read_metadata(reply, name, mem, out, err));
    return rest_storage_open(c, table_path(c, mem, name), reply, &out->objects, err);
}

static status load_table(catalog_client *client, table_name name, arena *mem, loaded_table *out,
                         error *err) {
    rest_client *c = (rest_client *)client;
    SCOPED(arena_release) arena scratch = {0};
    json_t *reply;
    TRY(rest_send(c, &(rest_call){"GET", table_path(c, &scratch, name)}, &scratch, &reply, err));
    return read_table(c, reply, name, mem, out, err);
}

static status create_table(catalog_client *client, table_name name,
                           const table_definition *definition, arena *mem, loaded_table *out,
                           error *err) {
    rest_client *c = (rest_client *)client;
    SCOPED(arena_release) arena scratch = {0};
    json_t *body = doc_keep(&scratch, table_definition_to_json(definition));
    doc_set_text(body, "name", name.name);
    doc_set_bool(body, "stage-create", false); // AWS insists on being told.
    json_t *reply;
    rest_call call = {"POST", tables_path(c, &scratch, name.namespace_name), body};
    TRY(as_creation(rest_send(c, &call, &scratch, &reply, err)));
    return read_table(c, reply, name, mem, out, err);
}

// A commit's reply says nothing of where the files are.
static status read_committed(rest_client *c, const json_t *reply, table_name name, arena *mem,
                             loaded_table *out, error *err) {
    TRY(read_metadata(reply, name, mem, out, err));
    out->objects = rest_storage_find(c, out->metadata->uuid);
    if (out->objects)
        return OK;
    loaded_table latest;
    TRY(load_table(&c->base, name, mem, &latest, err));
    out->objects = latest.objects;
    return OK;
}

static status commit(catalog_client *client, table_name name, table_change change, arena *mem,
                     loaded_table *out, error *err) {
    rest_client *c = (rest_client *)client;
    SCOPED(arena_release) arena scratch = {0};
    json_t *body = doc_keep(&scratch, json_object());
    json_t *identifier = doc_set_object(body, "identifier");
    doc_set(identifier, "namespace", namespace_to_json(name.namespace_name));
    doc_set_text(identifier, "name", name.name);
    doc_set(body, "requirements", json_deep_copy(change.requirements) ?: json_array());
    doc_set(body, "updates", json_deep_copy(change.updates) ?: json_array());
    json_t *reply;
    TRY(rest_send(c, &(rest_call){"POST", table_path(c, &scratch, name), body}, &scratch, &reply,
                  err));
    // Any other failure would tell the caller that its files are unused.
    if (failed(read_committed(c, reply, name, mem, out, err)))
        return fail(err, ST_UNKNOWN_OUTCOME, "cannot read the catalog's answer to a commit: %s",
                    err->text);
    return OK;
}

static status drop_table(catalog_client *client, table_name name, bool purge, error *err) {
    rest_client *c = (rest_client *)client;
    SCOPED(arena_release) arena mem = {0};
    const char *path = arena_format(&mem, "%s?purgeRequested=%s", table_path(c, &mem, name),
                                    purge ? "true" : "false");
    return rest_send(c, &(rest_call){"DELETE", path}, &mem, NULL, err);
}

// The client

static void close_client(catalog_client *client) {
    rest_client *c = (rest_client *)client;
    rest_storages_close(c);
    credentials_close(&c->token);
    arena_release(&c->mem);
    memory_free(c);
}

static const catalog_backend rest_backend = {
    .create_namespace = create_namespace,
    .list_namespaces = list_namespaces,
    .list_tables = list_tables,
    .create_table = create_table,
    .load_table = load_table,
    .commit = commit,
    .drop_table = drop_table,
    .close = close_client,
};

static rest_client_options copy_options(const rest_client_options *given, arena *mem) {
    rest_client_options copy = *given;
    copy.uri = http_url_base(mem, given->uri);
    copy.signing_name = given->signing_name ?: "s3tables";
    copy.region = given->region ?: "us-east-1";
    const char **texts[] = {&copy.warehouse,     &copy.region, &copy.signing_name,
                            &copy.s3_endpoint,   &copy.token,  &copy.client_id,
                            &copy.client_secret, &copy.scope,  &copy.token_uri};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_copy_text(mem, *texts[i]);
    return copy;
}

static status configure(rest_client *c, error *err) {
    arena *mem = &c->mem;
    rest_call call = {"GET", "config"};
    if (c->options.warehouse)
        call.path = arena_format(mem, "config?warehouse=%s", escaped(mem, c->options.warehouse));
    json_t *config;
    c->root_url = arena_format(mem, "%s/v1", c->options.uri);
    TRY(rest_send(c, &call, mem, &config, err));
    c->defaults = doc_get(config, "defaults");
    c->overrides = doc_get(config, "overrides");
    const char *prefix = doc_text(c->overrides, "prefix") ?: doc_text(c->defaults, "prefix");
    if (prefix && *prefix) // It comes escaped.
        c->root_url = http_url_base(mem, arena_format(mem, "%s/%s", c->root_url, prefix));
    return OK;
}

status rest_client_open(const rest_client_options *options, catalog_client **out, error *err) {
    rest_client *c = NEW(rest_client);
    c->base.backend = &rest_backend;
    c->options = copy_options(options, &c->mem);
    if (options->auth == CATALOG_AUTH_OAUTH2)
        c->token = rest_token_open(c);
    status result = configure(c, err);
    if (failed(result)) {
        close_client(&c->base);
        return result;
    }
    *out = &c->base;
    return OK;
}
