/* authenticate.h: proves who sent a request. The dispatcher's alone. */
#pragma once
#include "api/core/call.h"
#include "net/sigv4.h"

// Sets call->caller and call->signature. `claimed` is the request's parsed signature, or null.
MUST_USE status api_authenticate(api_call *call, sigv4_request *claimed, error *err);

// What follows the scheme, such as "Basic", in the Authorization header. Empty for another scheme.
slice api_credentials(const api_call *call, const char *scheme);
// Sets call->caller from the base64 of ACCESS_KEY_ID:SECRET.
MUST_USE status api_sign_in(api_call *call, slice basic_credentials, error *err);
