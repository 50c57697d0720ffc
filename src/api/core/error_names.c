#include "api/core/error_names.h"

static const api_error_name common_names[] = {
    {ST_UNAUTHENTICATED, "MissingAuthentication", 403, "MissingAuthenticationTokenException"},
    {ST_UNAUTHENTICATED, "MalformedAuthorization", 400, "IncompleteSignatureException"},
    {ST_UNAUTHENTICATED, "SignatureMismatch", 403, "InvalidSignatureException"},
    {ST_UNAUTHENTICATED, "RequestExpired", 403, "InvalidSignatureException"},
    {ST_UNAUTHENTICATED, "ExpiredToken", 403, "ExpiredTokenException"},
    {ST_NOT_FOUND, "UnknownOperation", 404, "UnknownOperationException"},
    {ST_INVALID, "Serialization", 400, "SerializationException"},
    {ST_INVALID, "Validation", 400, "ValidationException"},
    {ST_LIMIT, "BodyTooLarge", 413, "RequestEntityTooLargeException"},

    {ST_INVALID, NULL, 400, "ValidationException"},
    {ST_NOT_FOUND, NULL, 404, "ResourceNotFoundException"},
    {ST_EXISTS, NULL, 409, "ConflictException"},
    {ST_IN_USE, NULL, 409, "ConflictException"},
    {ST_CONFLICT, NULL, 409, "ConflictException"},
    {ST_LIMIT, NULL, 400, "LimitExceededException"},
    {ST_THROTTLED, NULL, 429, "ThrottlingException"},
    {ST_UNAUTHENTICATED, NULL, 403, "UnrecognizedClientException"},
    {ST_DENIED, NULL, 403, "AccessDeniedException"},
    {ST_UNSUPPORTED, NULL, 400, "UnsupportedOperationException"},
    {ST_NO_SPACE, NULL, 503, "ServiceUnavailable"},
    {ST_UNAVAILABLE, NULL, 503, "ServiceUnavailable"},
    {ST_CANCELLED, NULL, 503, "ServiceUnavailable"},
    {0},
};

static const api_error_name internal_failure = {ST_IO, NULL, 500, "InternalFailure"};

static const api_error_name *find(const api_error_name *rows, status result, const char *kind) {
    for (const api_error_name *row = rows; row && row->name; row++) {
        if (text_equal(row->kind, kind) && (kind || row->code == result.code))
            return row;
    }
    return NULL;
}

const api_error_name *api_name_error(const api_service *service, status result, const error *err) {
    const api_error_name *name = NULL;
    if (err->kind)
        name = find(service->errors, result, err->kind);
    if (!name && err->kind)
        name = find(common_names, result, err->kind);
    if (!name)
        name = find(service->errors, result, NULL);
    if (!name)
        name = find(common_names, result, NULL);
    return name ? name : &internal_failure;
}
