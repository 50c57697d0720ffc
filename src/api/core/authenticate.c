#include "api/core/authenticate.h"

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

static status by_password(api_call *call, slice encoded, error *err) {
    SCOPED(buffer_release) buffer decoded = {0};
    if (!base64_decode(&decoded, encoded))
        return fail_as(err, ST_UNAUTHENTICATED, "MalformedAuthorization",
                       "Basic credentials must be the base64 of ACCESS_KEY_ID:SECRET.");
    slice password = buffer_view(&decoded);
    const char *key_id = arena_text(call->mem, slice_cut(&password, ':'));
    const char *secret;
    TRY(access_identify(call->services->access, key_id, NULL, call->mem, &call->caller, &secret,
                        err));
    if (!secrets_equal(password, slice_text(secret)))
        return fail_as(err, ST_UNAUTHENTICATED, "SignatureMismatch",
                       "The password is not the secret of the access key %s.", key_id);
    return OK;
}

status api_authenticate(api_call *call, sigv4_request *claimed, error *err) {
    if (access_is_open_to_all(call->services->access)) {
        call->caller = access_root(call->services->access);
        return OK;
    }
    if (claimed)
        return by_signature(call, claimed, err);

    slice header = slice_text(http_find(&call->http->headers, "authorization"));
    bool takes_basic = call->service->accepts_basic_auth;
    if (takes_basic && slice_equal_folded(slice_cut(&header, ' '), SLICE("Basic")))
        return by_password(call, slice_trim(header), err);
    return fail_as(
        err, ST_UNAUTHENTICATED, "MissingAuthentication",
        "Missing Authentication Token: sign the request with SigV4%s. `calve env` prints "
        "the root keys.",
        takes_basic ? ", or send an access key as Basic auth" : "");
}
