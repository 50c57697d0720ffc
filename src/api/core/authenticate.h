/* authenticate.h: proves who sent a request. The dispatcher's alone. */
#pragma once
#include "api/core/call.h"
#include "net/sigv4.h"

// Sets call->caller and call->signature. `claimed` is the request's parsed signature, or null.
MUST_USE status api_authenticate(api_call *call, sigv4_request *claimed, error *err);
