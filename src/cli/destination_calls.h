/* destination_calls.h: what `calve destination` and `calve check` share. */
#pragma once
#include "cli/table_connection.h"

extern const flag bucket_flags[]; // --bucket

// Calls the route of the named destination, with `suffix` after it; of all, if the name is null.
MUST_USE status destination_call(invocation *in, const char *method, const char *name,
                                 const char *suffix, const json_t *input, json_t **output,
                                 error *err);
