// Tries a remote catalog or bucket, and turns its refusal into advice.
#include "catalog/remote.h"

typedef struct {
    const json_t *settings;
    const char *permission; // That the step in hand needs, in AWS's words.
} probe;

static status probe_catalog(probe *p, const remote_defaults *defaults, arena *mem,
                            const char **finding, error *err) {
    catalog_client *client;
    p->permission = "s3tables:GetTableBucket";
    TRY(remote_open_catalog(p->settings, defaults, mem, &client, err));
    text_vec names = {0};
    p->permission = "s3tables:ListNamespaces";
    TRY(client_list_namespaces(client, mem, &names, err));
    *finding = arena_format(mem, "The catalog answers, and has %zu namespace%s.", names.len,
                            names.len == 1 ? "" : "s");
    return OK;
}

static status probe_bucket(probe *p, const remote_defaults *defaults, arena *mem,
                           const char **finding, error *err) {
    object_store *objects;
    p->permission = "s3:ListBucket";
    TRY(remote_open_bucket(p->settings, defaults, mem, &objects, err));
    object_page page;
    object_query query = {doc_text(p->settings, "bucket"), "", .max_count = 1};
    TRY(objects_list(objects, &query, mem, &page, err));
    *finding = "The bucket answers, and can be listed.";
    return OK;
}

static const char *advise_on_access(const probe *p, const error *err, arena *mem) {
    const json_t *settings = p->settings;
    if (doc_text(settings, "oauth-token") || doc_text(settings, "oauth-client"))
        return "Check oauth-token or oauth-client, and what it is allowed";
    if (doc_text(settings, "catalog") && !text_equal(doc_text(settings, "catalog-auth"), "sigv4"))
        return "The catalog wants credentials: set catalog-auth to sigv4, or give oauth-token or "
               "oauth-client";
    if (strcasestr(err->text, "not authorized") || strcasestr(err->text, "denied"))
        return arena_format(mem, "The keys are known, but need the permission %s", p->permission);
    if (strcasestr(err->text, "expired") || strcasestr(err->text, "skew"))
        return "Check this machine's clock, and whether the keys have expired";
    if (strcasestr(err->text, "signature"))
        return "Check the secret access key, and the region";
    return "Check the access key's id, and any session token";
}

static const char *advise(const probe *p, status result, const error *err, arena *mem) {
    bool is_catalog = doc_text(p->settings, "catalog");
    switch (result.code) {
    case ST_UNAUTHENTICATED:
    case ST_DENIED:
        return advise_on_access(p, err, mem);
    case ST_NOT_FOUND:
    case ST_INVALID:
        if (is_catalog)
            return "Check warehouse, and that catalog is the address without /v1";
        return doc_text(p->settings, "bucket") ? "Check bucket and region"
                                               : "Check table-bucket-arn";
    case ST_THROTTLED:
        return "The settings may be right: try again later";
    default:
        return is_catalog ? "Check catalog, the network, any proxy, and AWS_CA_BUNDLE"
                          : "Check endpoint and region, the network, any proxy, and AWS_CA_BUNDLE";
    }
}

status remote_probe(const json_t *settings, const remote_defaults *defaults, arena *mem,
                    const char **finding, error *err) {
    TRY(remote_check_settings(settings, err));
    probe p = {settings};
    status result = remote_kind_of(settings) == REMOTE_BUCKET
                        ? probe_bucket(&p, defaults, mem, finding, err)
                        : probe_catalog(&p, defaults, mem, finding, err);
    if (succeeded(result))
        return OK;
    const char *stop = text_ends_with(err->text, ".") ? "" : ".";
    return fail(err, result.code, "%s%s %s.", err->text, stop, advise(&p, result, err, mem));
}
