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

const api_protocol *speaks_query(const http_exchange *x); // For a service that speaks nothing else.

// The rows of `errors` that such services share.
// clang-format off
#define QUERY_ERROR_NAMES \
    {ST_UNAUTHENTICATED, "MissingAuthentication", 403, "MissingAuthenticationToken"}, \
    {ST_UNAUTHENTICATED, "MalformedAuthorization", 400, "IncompleteSignature"}, \
    {ST_UNAUTHENTICATED, "SignatureMismatch", 403, "SignatureDoesNotMatch"}, \
    {ST_UNAUTHENTICATED, "RequestExpired", 403, "SignatureDoesNotMatch"}, \
    {ST_UNAUTHENTICATED, "ExpiredToken", 403, "ExpiredToken"}, \
    {ST_UNAUTHENTICATED, NULL, 403, "InvalidClientTokenId"}, \
    {ST_NOT_FOUND, "UnknownOperation", 400, "InvalidAction"}, \
    {ST_INVALID, "Serialization", 400, "MalformedInput"}, \
    {ST_INVALID, "Validation", 400, "ValidationError"}, \
    {ST_INVALID, NULL, 400, "ValidationError"}, \
    {ST_DENIED, NULL, 403, "AccessDenied"}
// clang-format on
