/* From a request's method, host, path and query to its bucket, key and operation. */
#include "api/s3/request.h"
#include "api/s3/s3.h"
#include "base/encoding.h"
#include "base/utf8.h"

status s3_decode_path(slice encoded, arena *mem, const char **out, error *err) {
    SCOPED(buffer_release) buffer decoded = {0};
    if (!percent_decode(&decoded, encoded) || !utf8_is_valid(buffer_view(&decoded)) ||
        slice_find_byte(buffer_view(&decoded), '\0') != SLICE_NONE)
        return fail_as(err, ST_INVALID, "InvalidURI",
                       "A bucket or key must be percent-encoded UTF-8, with no NUL.");
    *out = arena_text(mem, buffer_view(&decoded));
    return OK;
}

static slice host_name(slice authority) {
    slice host = slice_cut(&authority, '/');
    return slice_cut(&host, ':');
}

static slice label_before(slice host, slice domain) {
    if (domain.len == 0 || host.len <= domain.len + 1 || !slice_ends_with(host, domain) ||
        host.ptr[host.len - domain.len - 1] != '.')
        return (slice){0};
    return slice_take(host, host.len - domain.len - 1);
}

// BUCKET.localhost, or BUCKET in front of the advertised host. Empty for a path-style request.
static slice bucket_in_host(const api_call *call) {
    slice host = host_name(slice_text(http_find(&call->http->headers, "host")));
    const char *url = call->services->advertised_url;
    const char *scheme_end = url ? strstr(url, "://") : NULL;
    slice advertised = host_name(slice_text(scheme_end ? scheme_end + strlen("://") : url));
    if (slice_equal(host, advertised))
        return (slice){0};
    slice bucket = label_before(host, advertised);
    return bucket.len ? bucket : label_before(host, SLICE("localhost"));
}

static status read_name(api_call *call, object_name *out, error *err) {
    slice key = slice_drop(slice_text(call->http->path), 1);
    slice bucket = bucket_in_host(call);
    if (bucket.len == 0)
        bucket = slice_cut(&key, '/');
    if (bucket.len || key.len)
        TRY(s3_decode_path(bucket, call->mem, &out->bucket, err));
    if (key.len)
        TRY(s3_decode_path(key, call->mem, &out->key, err));
    return OK;
}

// Some presigners move x-amz- headers into the query. A checksum there is that of an empty body,
// since they had no other, and S3 passes over it too.
static void gather_headers(api_call *call, http_pairs *out) {
    VEC_EACH (header, &call->http->headers)
        VEC_PUSH_IN(call->mem, out, *header);
    VEC_EACH (parameter, &call->query) {
        const char *name = arena_lower(call->mem, slice_text(parameter->name));
        bool is_checksum = strstr(name, "checksum") && !text_starts_with(name, "x-amz-meta-") &&
                           !text_equal(name, "x-amz-checksum-mode");
        if (text_starts_with(name, "x-amz-") && !is_checksum)
            VEC_PUSH_IN(call->mem, out, (http_pair){name, parameter->value});
    }
}

// The query parameters that a row's path demands.
static http_pairs selectors_of(const api_operation *row, arena *mem) {
    http_pairs selectors = {0};
    slice query = slice_text(row->path);
    slice_cut(&query, '?');
    error err;
    INVARIANT(succeeded(http_parse_query(query, mem, &selectors, &err)));
    return selectors;
}

static bool row_matches(api_call *call, const api_operation *row, const char *level) {
    slice path = slice_text(row->path);
    if (!text_equal(row->method, call->http->method) || !slice_is(slice_cut(&path, '?'), level) ||
        (row->header && !s3_header(call, row->header)))
        return false;
    while (path.len) {
        slice wanted = slice_cut(&path, '&');
        const char *value = http_find(&call->query, arena_text(call->mem, slice_cut(&wanted, '=')));
        if (!value || (wanted.len && !slice_is(wanted, value)))
            return false;
    }
    return true;
}

static const api_operation *first_match(api_call *call, const char *level) {
    for (const api_operation *const *table = s3_api.operations; *table; table++)
        for (const api_operation *row = *table; row->name; row++)
            if (row_matches(call, row, level))
                return row;
    return NULL;
}

// Names that start "x-" are for signing and for clients' own logs. The last three sign in
// version 2.
static bool is_understood(const api_operation *row, const char *parameter, arena *mem) {
    http_pairs selectors = selectors_of(row, mem);
    if (http_find(&selectors, parameter) ||
        text_starts_with(arena_lower(mem, slice_text(parameter)), "x-") ||
        text_index(TEXTS("AWSAccessKeyId", "Signature", "Expires"), parameter) >= 0)
        return true;
    for (const shape *rule = row->input; rule && rule->name; rule++)
        if (rule->type != SHAPE_ANY && rule->type != SHAPE_STRUCT &&
            text_equal(rule->name, parameter))
            return true;
    return false;
}

// S3 tells its operations apart by their query parameters. So one that the row does not know may
// make this a different operation, such as a PUT of an object's ACL and not of the object.
static const char *stray_parameter(api_call *call, const api_operation *row) {
    VEC_EACH (parameter, &call->query)
        if (!row || !is_understood(row, parameter->name, call->mem))
            return parameter->name;
    return NULL;
}

static const api_operation *refusal(api_call *call, const char *parameter) {
    api_operation *row = ARENA_NEW(call->mem, api_operation);
    row->name = parameter ? arena_format(call->mem, "%s with ?%s", call->http->method, parameter)
                          : arena_format(call->mem, "%s on this path", call->http->method);
    row->unsupported = "Calve serves the part of S3 that docs/s3.md lists";
    row->streams_body = true;
    return row;
}

status s3_find_operation(api_call *call, error *err) {
    s3_request *request = ARENA_NEW(call->mem, s3_request);
    call->state = request;
    gather_headers(call, &request->headers);
    if (http_find(&call->query, "AWSAccessKeyId") && !access_is_open_to_all(call->services->access))
        return fail_as(err, ST_INVALID, "InvalidRequest",
                       "This URL has a version 2 signature. Presign with AWS4-HMAC-SHA256: in "
                       "boto3, with Config(signature_version='s3v4').");
    object_name *name = &request->target.name;
    TRY(read_name(call, name, err));
    const char *bucket_level = name->bucket ? S3_BUCKET : S3_ROOT;
    const api_operation *row = first_match(call, name->key ? S3_OBJECT : bucket_level);
    const char *stray = stray_parameter(call, row);
    call->operation = row && (!stray || row->unsupported) ? row : refusal(call, stray);
    return OK;
}
