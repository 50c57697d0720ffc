#include "catalog/remote.h"

#include "base/arn.h"
#include "catalog/rest_client.h"
#include "store/object/s3.h"

const char *const remote_setting_names[] = {
    "table-bucket-arn", "catalog",     "bucket",       "warehouse",     "catalog-auth",
    "signing-name",     "oauth-token", "oauth-client", "oauth-scope",   "oauth-uri",
    "endpoint",         "s3-endpoint", "region",       "access-key-id", "secret-access-key",
    "session-token",    NULL,
};

bool remote_setting_is_secret(const char *name) {
    return text_index(TEXTS("oauth-token", "oauth-client", "secret-access-key", "session-token"),
                      name) >= 0;
}

remote_kind remote_kind_of(const json_t *settings) {
    if (doc_text(settings, "source"))
        return REMOTE_SOURCE;
    return doc_text(settings, "bucket") ? REMOTE_BUCKET : REMOTE_TABLES;
}

bool table_name_parse(slice text, arena *mem, table_name *out) {
    char *levels = arena_text(mem, text);
    char *last_dot = strrchr(levels, '.');
    if (!last_dot || levels[0] == '.' || !last_dot[1] || strstr(levels, ".."))
        return false;
    *last_dot = '\0';
    for (char *dot = strchr(levels, '.'); dot; dot = strchr(dot, '.'))
        *dot = '\x1f';
    *out = (table_name){levels, last_dot + 1};
    return true;
}

// Checking

static status check_setting(const char *name, const char *value, error *err) {
    if (text_index(remote_setting_names, name) < 0)
        return fail(err, ST_INVALID, "there is no setting \"%s\"", name);
    if (!value || !*value)
        return fail(err, ST_INVALID, "%s must be text, and not empty", name);
    for (const char *c = value; *c; c++) {
        if ((uint8_t)*c < ' ')
            return fail(err, ST_INVALID, "%s must not hold a control character", name);
    }
    SCOPED(arena_release) arena mem = {0};
    http_url url;
    if (text_index(TEXTS("catalog", "oauth-uri", "endpoint", "s3-endpoint"), name) >= 0)
        TRY_IN(http_url_parse(value, &mem, &url, err), err, "%s", name);
    const char *plain = "abcdefghijklmnopqrstuvwxyz0123456789-_.";
    if (text_index(TEXTS("bucket", "region"), name) >= 0 && value[strspn(value, plain)])
        return fail(err, ST_INVALID, "'%s' is not a %s's name", value, name);
    return OK;
}

static bool has_any(const json_t *settings, const char *const *names) {
    while (*names && !doc_text(settings, *names))
        names++;
    return *names != NULL;
}

static status check_companions(const json_t *settings, error *err) {
    const struct {
        const char *name;
        const char *const *needs; // One of these.
    } rules[] = {
        {"warehouse", TEXTS("catalog")},
        {"catalog-auth", TEXTS("catalog", "table-bucket-arn")},
        {"signing-name", TEXTS("catalog", "table-bucket-arn")},
        {"oauth-token", TEXTS("catalog", "table-bucket-arn")},
        {"oauth-client", TEXTS("catalog", "table-bucket-arn")},
        {"oauth-scope", TEXTS("oauth-client")},
        {"oauth-uri", TEXTS("oauth-client")},
        {"endpoint", TEXTS("table-bucket-arn", "bucket")},
        {"access-key-id", TEXTS("secret-access-key")},
        {"secret-access-key", TEXTS("access-key-id")},
        {"session-token", TEXTS("access-key-id")},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        const char *const *needs = rules[i].needs;
        if (doc_text(settings, rules[i].name) && !has_any(settings, needs))
            return fail(err, ST_INVALID, "%s goes together with %s%s%s", rules[i].name, needs[0],
                        needs[1] ? " or " : "", needs[1] ?: "");
    }
    return OK;
}

static status choose_auth(const json_t *settings, arena *mem, rest_client_options *options,
                          error *err) {
    static const char *const kinds[] = {[CATALOG_AUTH_NONE] = "none",
                                        [CATALOG_AUTH_SIGV4] = "sigv4",
                                        [CATALOG_AUTH_OAUTH2] = "oauth2",
                                        NULL};
    slice client = slice_text(doc_text(settings, "oauth-client"));
    if (slice_find_byte(client, ':') != SLICE_NONE)
        options->client_id = arena_text(mem, slice_cut(&client, ':'));
    options->client_secret = client.len ? arena_text(mem, client) : NULL;

    bool has_oauth = options->token || options->client_secret;
    const char *given = doc_text(settings, "catalog-auth");
    int kind = text_index(kinds, given ?: kinds[has_oauth ? CATALOG_AUTH_OAUTH2 : options->auth]);
    if (kind < 0)
        return fail(err, ST_INVALID, "catalog-auth must be sigv4, oauth2 or none, not '%s'", given);
    if (has_oauth != (kind == CATALOG_AUTH_OAUTH2))
        return fail(err, ST_INVALID,
                    "catalog-auth oauth2 goes together with oauth-token or oauth-client");
    options->auth = (catalog_auth)kind;
    return OK;
}

static status use_table_bucket(const json_t *settings, arena *mem, rest_client_options *options,
                               error *err) {
    const char *text = doc_text(settings, "table-bucket-arn");
    arn parts;
    slice resource = {0};
    if (arn_parse(text, mem, &parts) && text_equal(parts.service, "s3tables") &&
        succeeded(check_setting("region", parts.region, err)))
        resource = slice_text(parts.resource);
    if (!slice_skip_prefix(&resource, SLICE("bucket/")) || !resource.len ||
        slice_find_byte(resource, '/') != SLICE_NONE)
        return fail(err, ST_INVALID,
                    "'%s' is not a table bucket's ARN, which looks like "
                    "arn:aws:s3tables:us-east-1:123456789012:bucket/NAME",
                    text);
    if (options->region && !text_equal(options->region, parts.region))
        return fail(err, ST_INVALID, "the region is given as %s, but the table bucket is in %s",
                    options->region, parts.region);
    const char *endpoint = doc_text(settings, "endpoint");
    options->s3_endpoint = options->s3_endpoint ?: endpoint;
    endpoint =
        endpoint ? http_url_base(mem, endpoint) : aws_endpoint(mem, "s3tables", parts.region);
    options->uri = arena_format(mem, "%s/iceberg", endpoint);
    options->warehouse = text;
    options->region = parts.region;
    options->auth = CATALOG_AUTH_SIGV4;
    return OK;
}

static status read_settings(const json_t *settings, arena *mem, rest_client_options *options,
                            error *err) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)settings, name, value)
        TRY(check_setting(name, json_string_value(value), err));
    bool has_arn = doc_text(settings, "table-bucket-arn");
    if (has_arn + !!doc_text(settings, "catalog") + !!doc_text(settings, "bucket") != 1)
        return fail(err, ST_INVALID, "give exactly one of table-bucket-arn, catalog and bucket");
    TRY(check_companions(settings, err));
    *options = (rest_client_options){
        .uri = doc_text(settings, "catalog"),
        .warehouse = doc_text(settings, "warehouse"),
        .region = doc_text(settings, "region"),
        .signing_name = doc_text(settings, "signing-name"),
        .s3_endpoint = doc_text(settings, "s3-endpoint"),
        .token = doc_text(settings, "oauth-token"),
        .scope = doc_text(settings, "oauth-scope"),
        .token_uri = doc_text(settings, "oauth-uri"),
    };
    if (has_arn)
        TRY(use_table_bucket(settings, mem, options, err));
    return choose_auth(settings, mem, options, err);
}

status remote_check_settings(const json_t *settings, error *err) {
    SCOPED(arena_release) arena mem = {0};
    rest_client_options unused;
    return read_settings(settings, &mem, &unused, err);
}

// Opening

static void close_keys(void *object) {
    credentials *keys = object;
    credentials_close(&keys);
}

static void close_catalog(void *object) {
    catalog_client *client = object;
    catalog_client_close(&client);
}

static void close_objects(void *object) {
    object_store *objects = object;
    objects_close(&objects);
}

static credentials *choose_keys(const json_t *settings, const remote_defaults *defaults,
                                arena *mem) {
    aws_keys given = {doc_text(settings, "access-key-id"), doc_text(settings, "secret-access-key"),
                      doc_text(settings, "session-token")};
    if (!given.key_id)
        return defaults->keys;
    credentials *keys = credentials_fixed(&given);
    arena_defer(mem, close_keys, keys);
    return keys;
}

status remote_open_catalog(const json_t *settings, const remote_defaults *defaults, arena *mem,
                           catalog_client **out, error *err) {
    rest_client_options options;
    TRY(read_settings(settings, mem, &options, err));
    if (remote_kind_of(settings) != REMOTE_TABLES)
        return fail(err, ST_INVALID, "an S3 bucket holds no tables");
    options.http = defaults->http;
    options.keys = choose_keys(settings, defaults, mem);
    options.region = options.region ?: defaults->region;
    TRY(rest_client_open(&options, out, err));
    arena_defer(mem, close_catalog, *out);
    return OK;
}

status remote_open_bucket(const json_t *settings, const remote_defaults *defaults, arena *mem,
                          object_store **out, error *err) {
    TRY(remote_check_settings(settings, err));
    if (remote_kind_of(settings) != REMOTE_BUCKET)
        return fail(err, ST_INVALID, "a catalog is not an S3 bucket");
    s3_options options = {
        .http = defaults->http,
        .keys = choose_keys(settings, defaults, mem),
        .endpoint = doc_text(settings, "s3-endpoint") ?: doc_text(settings, "endpoint"),
        .region = doc_text(settings, "region") ?: defaults->region ?: "us-east-1",
    };
    TRY(objects_open_s3(&options, out, err));
    arena_defer(mem, close_objects, *out);
    return OK;
}
