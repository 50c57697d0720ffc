/* origin_guard.h: keeps web pages from using a browser to reach the server.
 *
 * A page can make a browser send a request anywhere, and by rebinding a name of its own can read
 * the answer. That matters where no signature is needed. Each check fails with ST_DENIED.
 */
#pragma once
#include "api/core/call.h"

// The Host header must be loopback, a name under localhost, or the advertised host or under it.
MUST_USE status api_check_host(api_call *call, error *err);
// An Origin header, if there is one, must be the server's own.
MUST_USE status api_check_origin(api_call *call, error *err);
