#include "api/sts/sts.h"

#include "api/core/query_protocol.h"

enum { DEFAULT_DURATION_SECONDS = 3600 };

static status get_caller_identity(api_call *call, error *err) {
    (void)err;
    doc_set_text(call->output, "UserId", principal_id(&call->caller, call->mem));
    doc_set_text(call->output, "Account", call->account);
    doc_set_text(call->output, "Arn", call->caller.arn);
    return OK;
}

// The role's trust policy has a say, so access_assume_role does the authorising.
static status locate_role(api_call *call, error *err) {
    (void)err;
    call->resource.arn = doc_text(call->input, "RoleArn");
    call->action = NULL;
    return OK;
}

static status assume_role(api_call *call, error *err) {
    role_request request = {
        .role_arn = call->resource.arn,
        .session_name = doc_text(call->input, "RoleSessionName"),
        .external_id = doc_text(call->input, "ExternalId"),
        .policy = doc_text(call->input, "Policy"),
        .duration_ms =
            doc_int(call->input, "DurationSeconds", DEFAULT_DURATION_SECONDS) * SECOND_MS,
    };
    principal session;
    access_keys keys;
    TRY(access_assume_role(call->services->access, &call->caller, &request, call->mem, &session,
                           &keys, err));

    json_t *credentials = doc_set_object(call->output, "Credentials");
    doc_set_text(credentials, "AccessKeyId", keys.access_key_id);
    doc_set_text(credentials, "SecretAccessKey", keys.secret_access_key);
    doc_set_text(credentials, "SessionToken", keys.session_token);
    api_set_time(call, credentials, "Expiration", keys.expires_ms);
    json_t *user = doc_set_object(call->output, "AssumedRoleUser");
    doc_set_text(user, "AssumedRoleId", principal_id(&session, call->mem));
    doc_set_text(user, "Arn", session.arn);
    return OK;
}

static const shape assume_role_input[] = {
    {"RoleArn", SHAPE_STRING, .required = true, .min = 20, .max = 2048},
    {"RoleSessionName", SHAPE_STRING, .required = true, .min = 2, .max = 64,
     .pattern = "[A-Za-z0-9_+=,.@-]+"},
    {"DurationSeconds", SHAPE_INT, .min = 900, .max = 43200},
    {"ExternalId", SHAPE_STRING, .min = 2, .max = 1224, .is_private = true},
    {"Policy", SHAPE_STRING, .min = 1, .max = 2048},
    {"PolicyArns", SHAPE_ANY, .unsupported = "narrow the session with Policy instead"},
    {"Tags", SHAPE_ANY, .unsupported = "sessions have no tags; tag the role instead"},
    {"TransitiveTagKeys", SHAPE_ANY, .unsupported = "sessions have no tags"},
    {"SerialNumber", SHAPE_ANY, .unsupported = "Calve has no multi-factor authentication"},
    {"TokenCode", SHAPE_ANY, .unsupported = "Calve has no multi-factor authentication"},
    {"SourceIdentity", SHAPE_ANY, .unsupported = "put it in RoleSessionName instead"},
    {"ProvidedContexts", SHAPE_ANY, .unsupported = "Calve has no identity center"},
    {0},
};

static const api_operation sts_operations[] = {
    {"GetCallerIdentity", .run = get_caller_identity},
    {"AssumeRole", "sts:AssumeRole", .input = assume_role_input, .locate = locate_role,
     .run = assume_role, .note = "The root may assume a role too."},
    {0},
};

static const api_error_name errors[] = {
    {ST_INVALID, "MalformedPolicy", 400, "MalformedPolicyDocument"},
    QUERY_ERROR_NAMES,
    {0},
};

const api_service sts_api = {
    .title = "STS",
    .signing_names = TEXTS("sts"),
    .xml_namespace = "https://sts.amazonaws.com/doc/2011-06-15/",
    .protocol = speaks_query,
    .operations = (const api_operation *const[]){sts_operations, NULL},
    .errors = errors,
};
