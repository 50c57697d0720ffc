/* query_protocol.h: AWS's oldest protocol: a form that names an Action in, and XML out.
 *
 * "Tags.member.1.Key=a" reaches the handler as {"Tags": [{"Key": "a"}]}, wherever the operation's
 * input rules have a list. The reply is call->output inside <ActionResponse><ActionResult>, under
 * the service's `xml_namespace`, with each item of an array as a <member>.
 */
#pragma once
#include "api/core/service.h"

extern const api_protocol query_protocol;

// The request's body, unpacked into the call's arena if its Content-Encoding is gzip.
MUST_USE status api_unpack_body(api_call *call, slice *out, error *err);
