/* body_memory.h: memory for what a request's body is decoded into.
 *
 * A body of tiny values makes a tree a hundred times its size, so each decoder first measures the
 * tree and reserves it. The reservation lasts as long as the call.
 */
#pragma once
#include "api/core/call.h"

// ST_LIMIT if that is over half of the memory for requests; ST_THROTTLED if it does not come free.
MUST_USE status api_reserve_decoded(api_call *call, size_t bytes, error *err);

// For a handler's own work, until it releases *out. ST_THROTTLED if the memory does not come free.
MUST_USE status api_reserve_memory(api_call *call, size_t bytes, reservation *out, error *err);

// http_parse_query, with room reserved for the pairs and for a tree of their dotted names.
MUST_USE status api_parse_form(api_call *call, slice form, http_pairs *out, error *err);
