// OAuth2 for engines that cannot sign: an access key is the client, and a token stands for its
// user.
#include "api/core/authenticate.h"
#include "api/core/body_memory.h"
#include "api/core/call_audit.h"
#include "api/iceberg/operations.h"

#define TOKEN_EXCHANGE "urn:ietf:params:oauth:grant-type:token-exchange"
#define ACCESS_TOKEN "urn:ietf:params:oauth:token-type:access_token"

enum { HTTP_BAD_REQUEST = 400, HTTP_UNAUTHORIZED = 401 };

static bool names_client(const api_call *call, const http_pairs *form) {
    return api_credentials(call, "Basic").len || http_find(form, "client_secret");
}

static status identify_client(api_call *call, const http_pairs *form, error *err) {
    slice basic = api_credentials(call, "Basic");
    if (basic.len)
        return api_sign_in(call, basic, err);
    const char *id = http_find(form, "client_id");
    if (!id)
        return fail(err, ST_UNAUTHENTICATED,
                    "Give an access key id as client_id and its secret as client_secret. In an "
                    "engine's settings that is the credential KEY_ID:SECRET.");
    return access_sign_in(call->services->access, id, slice_text(http_find(form, "client_secret")),
                          call->mem, &call->caller, err);
}

// Iceberg's Java client renews a token so, and adds its credentials once the token has expired.
static status identify_subject(api_call *call, const http_pairs *form, error *err) {
    const char *token = http_find(form, "subject_token");
    if (!token)
        return fail(err, ST_INVALID, "A token exchange needs a subject_token.");
    status identified =
        access_identify_bearer(call->services->access, token, call->mem, &call->caller, err);
    if (failed(identified) && error_is(err, "ExpiredToken") && names_client(call, form))
        return identify_client(call, form, err);
    return identified;
}

static status identify(api_call *call, error *err) {
    http_pairs form = {0};
    TRY(api_parse_form(call, call->http->body, &form, err));
    const char *grant = http_find(&form, "grant_type");
    if (text_equal(grant, "client_credentials"))
        return identify_client(call, &form, err);
    if (text_equal(grant, TOKEN_EXCHANGE))
        return identify_subject(call, &form, err);
    return fail(err, grant ? ST_UNSUPPORTED : ST_INVALID,
                "The form's grant_type must be client_credentials or " TOKEN_EXCHANGE ".");
}

static const char *oauth_error_of(status result) {
    switch (result.code) {
    case ST_UNAUTHENTICATED:
        return "invalid_client";
    case ST_INVALID:
        return "invalid_request";
    case ST_UNSUPPORTED:
        return "unsupported_grant_type";
    default:
        return NULL;
    }
}

// This endpoint's errors have OAuth's form, not the catalog's.
static status refuse_token(api_call *call, status why, const error *err) {
    call->caller = (principal){0};
    if (!oauth_error_of(why))
        return why;
    api_audit(call, why, err);
    call->http_status = why.code == ST_UNAUTHENTICATED ? HTTP_UNAUTHORIZED : HTTP_BAD_REQUEST;
    doc_set_text(call->output, "error", oauth_error_of(why));
    doc_set_text(call->output, "error_description", err->text);
    return OK;
}

static status get_token(api_call *call, error *err) {
    http_add_header(call->http, "Cache-Control", "no-store");
    status identified = identify(call, err);
    if (failed(identified))
        return refuse_token(call, identified, err);
    access_keys keys;
    TRY(access_issue_bearer(call->services->access, &call->caller, call->mem, &keys, err));
    int64_t life_ms = keys.expires_ms - clock_now_ms(&call->services->rt->clock);
    doc_set_text(call->output, "access_token", keys.session_token);
    doc_set_text(call->output, "token_type", "bearer");
    doc_set_text(call->output, "issued_token_type", ACCESS_TOKEN);
    doc_set_int(call->output, "expires_in", life_ms / SECOND_MS);
    return OK;
}

// The body is a form, which the handler reads.
static status skip_decoding(api_call *call, error *err) {
    (void)call;
    (void)err;
    return OK;
}

const api_operation oauth_operations[] = {
    {"issueToken", NULL, "POST", REST_ROOT "/v1/oauth/tokens", .decode = skip_decoding,
     .run = get_token, .is_public = true,
     .note =
         "AWS does not offer it. The client is an access key; a scope does not narrow a token."},
    {0},
};
