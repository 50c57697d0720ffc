/* table_route.h: calls one of the server's own operations on the table that a command names. */
#pragma once
#include "cli/server_connection.h"

// The first operand is BUCKET.NAMESPACE.TABLE. With `input` the call is a POST that waits as long
// as the work takes, and without, a GET. *output lasts as long as the invocation.
MUST_USE status table_route_call(invocation *in, const char *operation, const json_t *input,
                                 json_t **output, error *err);
