#include "api/iam/iam.h"

#include "api/core/query_protocol.h"
#include "api/iam/common.h"

static const api_error_name errors[] = {
    {ST_INVALID, "MalformedPolicy", 400, "MalformedPolicyDocument"},
    {ST_NOT_FOUND, NULL, 404, "NoSuchEntity"},
    {ST_EXISTS, NULL, 409, "EntityAlreadyExists"},
    {ST_IN_USE, NULL, 409, "DeleteConflict"},
    {ST_LIMIT, NULL, 409, "LimitExceeded"},
    QUERY_ERROR_NAMES,
    {0},
};

static const api_operation *const operations[] = {
    iam_identity_operations, iam_key_operations, iam_grant_operations,
    iam_policy_operations,   iam_tag_operations, NULL,
};

const api_service iam_api = {
    .title = "IAM",
    .signing_names = TEXTS("iam"),
    .xml_namespace = "https://iam.amazonaws.com/doc/2010-05-08/",
    .protocol = speaks_query,
    .operations = operations,
    .errors = errors,
};
