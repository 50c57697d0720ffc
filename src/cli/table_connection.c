#include "cli/table_connection.h"

const flag catalog_flags[] = {
    {"table-bucket-arn", "ARN", "Use this table bucket of AWS S3 Tables"},
    {"catalog", "URI", "Use this Iceberg REST catalog"},
    {"warehouse", "NAME", "The catalog's warehouse"},
    {"catalog-auth", "KIND", "sigv4, oauth2 or none; by default oauth2 if it is set up, else none"},
    {"signing-name", "NAME", "The service to sign catalog calls for, if not s3tables"},
    {"oauth-token", "TOKEN", "A bearer token for the catalog"},
    {"oauth-client", "ID:SECRET", "Client credentials to get tokens with"},
    {"oauth-scope", "SCOPE", "The scope to ask for, if not catalog"},
    {"oauth-uri", "URI", "Where to ask for tokens, if not at the catalog"},
    {"s3-endpoint", "URL", "Where the table's files are, whatever the catalog says"},
    {"access-key-id", "ID", "A key to use in place of the AWS chain's"},
    {"secret-access-key", "SECRET", "Its secret; better set as CALVE_SECRET_ACCESS_KEY"},
    {"session-token", "TOKEN", "Its token, if it is temporary"},
    {0},
};

json_t *catalog_settings(invocation *in) {
    json_t *settings = doc_keep(&in->mem, json_object());
    for (const flag *f = catalog_flags; f->name; f++)
        doc_set_text(settings, f->name, flag_text(in, f->name));
    doc_set_text(settings, "region", flag_text(in, "region"));
    return settings;
}

bool names_other_catalog(const invocation *in) {
    return flag_text(in, "table-bucket-arn") || flag_text(in, "catalog");
}

static remote_defaults defaults_of(const server_connection *to) {
    return (remote_defaults){to->http, to->keys, to->region};
}

status remote_connect(invocation *in, json_t *settings, remote_defaults *out, error *err) {
    server_connection to;
    TRY(server_connect_elsewhere(in, &to, err));
    *out = defaults_of(&to);
    if (!doc_text(settings, "catalog"))
        doc_set_text(settings, "endpoint", flag_text(in, "endpoint"));
    return OK;
}

// Under --strict-aws a warehouse must be named by its ARN. Null if it is not found.
static const char *find_bucket_arn(const server_connection *to, const char *name, arena *mem) {
    json_t *listing;
    error ignored;
    SCOPED(buffer_release) buffer path = {0};
    buffer_append_text(&path, "/buckets?");
    http_append_parameter(&path, "prefix", name);
    server_request request = {"s3tables", "GET", buffer_text(&path)};
    if (failed(server_call(to, &request, mem, &listing, &ignored)))
        return NULL;
    // A name sorts before all others that start with it.
    const json_t *first = json_array_get(doc_get(listing, "tableBuckets"), 0);
    return text_equal(doc_text(first, "name"), name) ? doc_text(first, "arn") : NULL;
}

static status open_own_catalog(invocation *in, const char *bucket, catalog_client **client,
                               error *err) {
    if (flag_text(in, "warehouse"))
        return fail(err, ST_INVALID, "--warehouse goes together with --catalog");
    server_connection to;
    TRY(server_connect(in, &to, err));
    json_t *settings = catalog_settings(in);
    doc_set_text(settings, "catalog", arena_format(&in->mem, "%s/iceberg", to.endpoint));
    doc_set_text(settings, "warehouse", bucket);
    doc_set_text(settings, "s3-endpoint", doc_text(settings, "s3-endpoint") ?: to.endpoint);
    if (!doc_text(settings, "catalog-auth") && !doc_text(settings, "oauth-token") &&
        !doc_text(settings, "oauth-client"))
        doc_set_text(settings, "catalog-auth", "sigv4");
    remote_defaults defaults = defaults_of(&to);
    status result = remote_open_catalog(settings, &defaults, &in->mem, client, err);
    const char *bucket_arn =
        result.code == ST_INVALID ? find_bucket_arn(&to, bucket, &in->mem) : NULL;
    if (!bucket_arn)
        return server_explain(&to, result, err);
    doc_set_text(settings, "warehouse", bucket_arn);
    return remote_open_catalog(settings, &defaults, &in->mem, client, err);
}

status table_connect(invocation *in, const char *operand, catalog_client **client, table_name *name,
                     error *err) {
    slice rest = slice_text(operand);
    bool is_own = !names_other_catalog(in);
    const char *bucket = is_own ? arena_text(&in->mem, slice_cut(&rest, '.')) : NULL;
    if (text_equal(bucket, "") || !table_name_parse(rest, &in->mem, name))
        return fail(err, ST_INVALID, "'%s' is not a table's name: write %sNAMESPACE.TABLE", operand,
                    is_own ? "BUCKET." : "");
    if (is_own)
        return open_own_catalog(in, bucket, client, err);
    json_t *settings = catalog_settings(in);
    remote_defaults defaults;
    TRY(remote_connect(in, settings, &defaults, err));
    return remote_open_catalog(settings, &defaults, &in->mem, client, err);
}
