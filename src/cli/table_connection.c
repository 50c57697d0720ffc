#include "cli/table_connection.h"

#include "base/arn.h"
#include "catalog/rest_client.h"

const flag catalog_flags[] = {
    {"table-bucket-arn", "ARN", "Use this table bucket of AWS S3 Tables"},
    {"catalog", "URI", "Use this Iceberg REST catalog"},
    {"warehouse", "NAME", "The catalog's warehouse"},
    {"catalog-auth", "KIND", "sigv4, oauth2 or none; by default oauth2 if it is set up, else none"},
    {"signing-name", "NAME", "The service to sign catalog calls for", "s3tables"},
    {"oauth-token", "TOKEN", "A bearer token for the catalog"},
    {"oauth-client", "ID:SECRET", "Client credentials to get tokens with"},
    {"oauth-scope", "SCOPE", "The scope to ask for", "catalog"},
    {"oauth-uri", "URI", "Where to ask for tokens, if not at the catalog"},
    {"s3-endpoint", "URL", "Where the table's files are, whatever the catalog says"},
    {0},
};

// Dots between the first name and the last separate the levels of a nested namespace.
static bool parse_table_name(slice text, arena *mem, table_name *out) {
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

static status choose_auth(invocation *in, rest_client_options *options, error *err) {
    static const char *const kinds[] = {[CATALOG_AUTH_NONE] = "none",
                                        [CATALOG_AUTH_SIGV4] = "sigv4",
                                        [CATALOG_AUTH_OAUTH2] = "oauth2",
                                        NULL};
    options->token = flag_text(in, "oauth-token");
    options->scope = flag_text(in, "oauth-scope");
    options->token_uri = flag_text(in, "oauth-uri");
    slice client = slice_text(flag_text(in, "oauth-client"));
    if (slice_find_byte(client, ':') != SLICE_NONE)
        options->client_id = arena_text(&in->mem, slice_cut(&client, ':'));
    options->client_secret = client.len ? arena_text(&in->mem, client) : NULL;

    bool has_oauth = options->token || options->client_secret;
    const char *given = flag_text(in, "catalog-auth");
    int kind = text_index(kinds, given ?: kinds[has_oauth ? CATALOG_AUTH_OAUTH2 : options->auth]);
    if (kind < 0)
        return fail(err, ST_INVALID, "--catalog-auth must be sigv4, oauth2 or none, not '%s'",
                    given);
    if (has_oauth != (kind == CATALOG_AUTH_OAUTH2))
        return fail(err, ST_INVALID,
                    "--catalog-auth oauth2 goes together with --oauth-token or --oauth-client");
    options->auth = (catalog_auth)kind;
    return OK;
}

static status use_table_bucket(invocation *in, const char *text, rest_client_options *options,
                               error *err) {
    arn parts;
    slice resource = {0};
    if (arn_parse(text, &in->mem, &parts) && text_equal(parts.service, "s3tables") && *parts.region)
        resource = slice_text(parts.resource);
    if (!slice_skip_prefix(&resource, SLICE("bucket/")) || !resource.len ||
        slice_find_byte(resource, '/') != SLICE_NONE)
        return fail(err, ST_INVALID,
                    "'%s' is not a table bucket's ARN, which looks like "
                    "arn:aws:s3tables:us-east-1:123456789012:bucket/NAME",
                    text);
    const char *endpoint = flag_text(in, "endpoint");
    endpoint = endpoint ? http_url_base(&in->mem, endpoint)
                        : aws_endpoint(&in->mem, "s3tables", parts.region);
    options->uri = arena_format(&in->mem, "%s/iceberg", endpoint);
    options->warehouse = text;
    options->region = parts.region;
    options->auth = CATALOG_AUTH_SIGV4;
    return OK;
}

static status locate_catalog(invocation *in, slice *operand, rest_client_options *options,
                             error *err) {
    const char *bucket_arn = flag_text(in, "table-bucket-arn");
    const char *uri = flag_text(in, "catalog");
    const char *warehouse = flag_text(in, "warehouse");
    if ((bucket_arn && uri) || (warehouse && !uri))
        return fail(err, ST_INVALID,
                    "give either --catalog, with its --warehouse, or "
                    "--table-bucket-arn");
    server_connection to;
    TRY(bucket_arn || uri ? server_connect_elsewhere(in, &to, err) : server_connect(in, &to, err));
    *options = (rest_client_options){
        .http = to.http,
        .uri = uri,
        .warehouse = warehouse,
        .keys = to.keys,
        .region = to.region,
        .signing_name = flag_text(in, "signing-name"),
        .s3_endpoint = flag_text(in, "s3-endpoint"),
    };
    if (bucket_arn)
        return use_table_bucket(in, bucket_arn, options, err);
    if (!uri) {
        options->uri = arena_format(&in->mem, "%s/iceberg", to.endpoint);
        options->warehouse = arena_text(&in->mem, slice_cut(operand, '.'));
        options->auth = CATALOG_AUTH_SIGV4;
    }
    return OK;
}

// Under --strict-aws a warehouse must be named by its ARN.
static bool find_bucket_arn(invocation *in, rest_client_options *options) {
    server_connection to;
    json_t *listing;
    error ignored;
    SCOPED(buffer_release) buffer path = {0};
    buffer_append_text(&path, "/buckets?");
    http_append_parameter(&path, "prefix", options->warehouse);
    server_request request = {"s3tables", "GET", buffer_text(&path)};
    if (failed(server_connect(in, &to, &ignored)) ||
        failed(server_call(&to, &request, &in->mem, &listing, &ignored)))
        return false;
    // A name sorts before all others that start with it.
    const json_t *first = json_array_get(doc_get(listing, "tableBuckets"), 0);
    if (!text_equal(doc_text(first, "name"), options->warehouse))
        return false;
    options->warehouse = doc_text(first, "arn");
    return true;
}

static void close_client(void *object) {
    catalog_client *client = object;
    catalog_client_close(&client);
}

status table_connect(invocation *in, const char *operand, catalog_client **client, table_name *name,
                     error *err) {
    rest_client_options options;
    slice rest = slice_text(operand);
    TRY(locate_catalog(in, &rest, &options, err));
    TRY(choose_auth(in, &options, err));
    bool names_bucket = !slice_is(rest, operand);
    if (!parse_table_name(rest, &in->mem, name))
        return fail(err, ST_INVALID, "'%s' is not a table's name: write %sNAMESPACE.TABLE", operand,
                    names_bucket ? "BUCKET." : "");
    status result = rest_client_open(&options, client, err);
    if (result.code == ST_INVALID && names_bucket && find_bucket_arn(in, &options))
        result = rest_client_open(&options, client, err);
    TRY(result);
    arena_defer(&in->mem, close_client, *client);
    return OK;
}
