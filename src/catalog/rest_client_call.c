// One authenticated call to a REST catalog, and the meaning of its refusals.
#include "base/clock.h"
#include "base/stored_document.h"
#include "catalog/rest_client_private.h"

static status ask_for_token(const rest_client_options *options, arena *mem, json_t **answer,
                            error *err) {
    SCOPED(buffer_release) buffer form = {0};
    http_append_parameter(&form, "grant_type", "client_credentials");
    http_append_parameter(&form, "client_id", options->client_id);
    http_append_parameter(&form, "client_secret", options->client_secret);
    http_append_parameter(&form, "scope", options->scope ?: "catalog");
    http_pair type = {"content-type", "application/x-www-form-urlencoded"};
    http_request request = {
        .method = "POST",
        .url = options->token_uri ?: arena_format(mem, "%s/v1/oauth/tokens", options->uri),
        .headers = {&type, 1},
        .body = buffer_view(&form),
        .is_repeatable = true,
    };
    SCOPED(http_response_release) http_response response = {0};
    TRY(http_send(options->http, &request, &response, err));
    TRY(http_check(&response, err));
    if (failed(stored_parse(buffer_view(&response.body), mem, answer, err)) ||
        !doc_text(*answer, "access_token"))
        return fail(err, ST_UNAUTHENTICATED, "the answer holds no access_token");
    return OK;
}

static status fetch_token(void *client, arena *mem, aws_keys *out, error *err) {
    json_t *answer;
    status result = ask_for_token(&((rest_client *)client)->options, mem, &answer, err);
    if (failed(result)) {
        bool is_passing = result.code == ST_UNKNOWN_OUTCOME || result.code == ST_UNAVAILABLE ||
                          result.code == ST_THROTTLED;
        return fail(err, is_passing ? ST_UNAVAILABLE : ST_UNAUTHENTICATED,
                    "cannot get an OAuth2 token: %s", err->text);
    }
    int64_t seconds = doc_int(answer, "expires_in", 0);
    *out = (aws_keys){.key_id = "Bearer", .secret = doc_text(answer, "access_token")};
    if (seconds > 0)
        out->expires_ms = system_time_ms() + (MIN(seconds, INT32_MAX) * SECOND_MS);
    return OK;
}

credentials *rest_token_open(rest_client *c) {
    if (c->options.token)
        return credentials_fixed(&(aws_keys){.key_id = "Bearer", .secret = c->options.token});
    return credentials_renewed_by(fetch_token, NULL, c);
}

static status send_once(rest_client *c, const rest_call *call, http_response *response,
                        error *err) {
    const rest_client_options *options = &c->options;
    SCOPED(arena_release) arena mem = {0};
    http_request request = {
        .method = call->method,
        .url = arena_format(&mem, "%s/%s", c->root_url, call->path),
        .is_repeatable = call->is_repeatable,
    };
    VEC_PUSH_IN(&mem, &request.headers,
                (http_pair){"x-iceberg-access-delegation", "vended-credentials"});
    if (call->body) {
        request.body = slice_text(doc_dump(&mem, call->body));
        VEC_PUSH_IN(&mem, &request.headers, (http_pair){"content-type", "application/json"});
    }
    if (options->auth == CATALOG_AUTH_SIGV4)
        request.signing = (http_signing){options->keys, options->region, options->signing_name};
    if (options->auth == CATALOG_AUTH_OAUTH2) {
        aws_keys token;
        TRY(credentials_get(c->token, &mem, &token, err));
        VEC_PUSH_IN(&mem, &request.headers,
                    (http_pair){"authorization", arena_format(&mem, "Bearer %s", token.secret)});
    }
    return http_send(options->http, &request, response, err);
}

// AWS has names of its own for errors, so the message is consulted too.
static const char *missing_kind(http_response *response, const rest_call *call, const error *err) {
    const char *name = http_error_name(response);
    if (text_equal(name, "NoSuchTableException"))
        return "NoSuchTable";
    if (strcasestr(name, "namespace") || strcasestr(err->text, "namespace does not exist"))
        return "NoSuchNamespace";
    if (strcasestr(name, "bucket") || strcasestr(name, "warehouse"))
        return NULL;
    if (strstr(call->path, "/tables/"))
        return "NoSuchTable";
    return strstr(call->path, "/tables") ? "NoSuchNamespace" : NULL;
}

// A tree of a table's whole metadata would take ten times its size, so that stays as text.
static status parse_answer(slice body, arena *mem, json_t **out, error *err) {
    slice metadata = stored_member(body, "metadata");
    if (!slice_starts_with(metadata, SLICE("{")))
        return stored_parse(body, mem, out, err);
    size_t start = (size_t)(metadata.ptr - body.ptr);
    SCOPED(buffer_release) buffer others = {0};
    buffer_append(&others, slice_take(body, start));
    buffer_append(&others, SLICE("null"));
    buffer_append(&others, slice_drop(body, start + metadata.len));
    TRY(stored_parse(buffer_view(&others), mem, out, err));

    json_t *brief = doc_set_object(*out, "metadata");
    doc_set(brief, "text", json_stringn_nocheck((const char *)metadata.ptr, metadata.len));
    static const char *const keys[] = {"location", "table-uuid"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *value;
        if (succeeded(stored_parse(stored_member(metadata, keys[i]), mem, &value, err)))
            doc_set(brief, keys[i], json_incref(value));
    }
    return OK;
}

status rest_send(rest_client *c, const rest_call *call, arena *mem, json_t **answer, error *err) {
    SCOPED(http_response_release) http_response response = {0};
    TRY(send_once(c, call, &response, err));
    bool is_token_refused = response.status_code == 401 || response.status_code == 419;
    if (is_token_refused && c->token && credentials_invalidate(c->token))
        TRY(send_once(c, call, &response, err));

    bool is_change = !text_equal(call->method, "GET");
    status result = http_check(&response, err);
    if (result.code == ST_NOT_FOUND)
        err->kind = missing_kind(&response, call, err);
    if (result.code == ST_UNAVAILABLE && is_change)
        return fail(err, ST_UNKNOWN_OUTCOME, "the change may or may not have been made: %s",
                    err->text);
    TRY(result);
    status parsed = answer ? parse_answer(buffer_view(&response.body), mem, answer, err) : OK;
    if (failed(parsed)) // Only a limit is quoted, since malformed text may hold a secret.
        return fail(err, is_change ? ST_UNKNOWN_OUTCOME : ST_UNAVAILABLE,
                    "%s does not answer as an Iceberg REST catalog does%s%s", c->options.uri,
                    parsed.code == ST_LIMIT ? ": " : "", parsed.code == ST_LIMIT ? err->text : "");
    return OK;
}
