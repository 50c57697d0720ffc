#include "api/core/authenticate.h"

#include "api/core/origin_guard.h"
#include "api/core/service.h"
#include "base/base64.h"

static status by_signature(api_call *call, sigv4_request *claimed, error *err) {
    const char *const *names = call->service->signing_names;
    if (text_index(names, claimed->signing_name) < 0)
        return fail_as(err, ST_UNAUTHENTICATED, "SignatureMismatch",
                       "Credential should be scoped to correct service: '%s', not '%s'.", names[0],
                       claimed->signing_name);
    const char *secret;
    TRY(access_identify(call->services->access, claimed->key_id, claimed->session_token, call->mem,
                        &call->caller, &secret, err));
    bool is_streamed = call->operation && call->operation->streams_body;
    TRY(sigv4_verify(claimed, call->http, secret, system_time_ms(),
                     is_streamed ? SIGV4_BODY_STREAMED : SIGV4_BODY_WHOLE, err));
    call->signature = claimed;
    return OK;
}

status api_sign_in(api_call *call, slice basic_credentials, error *err) {
    SCOPED(buffer_release) buffer decoded = {0};
    if (!base64_decode(&decoded, basic_credentials))
        return fail_as(err, ST_UNAUTHENTICATED, "MalformedAuthorization",
                       "Basic credentials must be the base64 of ACCESS_KEY_ID:SECRET.");
    slice password = buffer_view(&decoded);
    const char *key_id = arena_text(call->mem, slice_cut(&password, ':'));
    return access_sign_in(call->services->access, key_id, password, call->mem, &call->caller, err);
}

slice api_credentials(const api_call *call, const char *scheme) {
    slice header = slice_text(http_find(&call->http->headers, "authorization"));
    bool is_of_scheme = slice_equal_folded(slice_cut(&header, ' '), slice_text(scheme));
    return is_of_scheme ? slice_trim(header) : (slice){0};
}

static status by_token(api_call *call, slice token, error *err) {
    status identified = access_identify_bearer(call->services->access, arena_text(call->mem, token),
                                               call->mem, &call->caller, err);
    if (identified.code == ST_UNAUTHENTICATED)
        err->kind = "BadBearerToken";
    return identified;
}

static status identify(api_call *call, sigv4_request *claimed, error *err) {
    access_control *access = call->services->access;
    if (access_is_open_to_all(access)) {
        call->caller = access_root(access);
        return OK;
    }
    if (claimed)
        return by_signature(call, claimed, err);

    const api_service *api = call->service;
    slice basic = api_credentials(call, "Basic");
    slice bearer = api_credentials(call, "Bearer");
    if (api->accepts_basic_auth && basic.len) {
        TRY(api_check_origin(call, err)); // A browser adds a remembered password to any request.
        return api_sign_in(call, basic, err);
    }
    if (api->accepts_bearer && bearer.len)
        return by_token(call, bearer, err);
    return fail_as(err, ST_UNAUTHENTICATED, "MissingAuthentication",
                   "Missing Authentication Token: sign the request with SigV4%s%s. `calve env` "
                   "prints the root keys.",
                   api->accepts_basic_auth ? ", or send an access key as Basic auth" : "",
                   api->accepts_bearer ? ", or send an OAuth2 bearer token" : "");
}

status api_authenticate(api_call *call, sigv4_request *claimed, error *err) {
    status identified = identify(call, claimed, err);
    if (failed(identified)) {
        call->caller = (principal){0}; // A key that was named is not yet a key that was proved.
        return identified;
    }
    call->caller.source_ip = call->http->peer;
    call->caller.region = call->region;
    call->caller.is_secure = call->http->is_tls;
    return OK;
}
