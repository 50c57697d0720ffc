#include "net/credential_chain.h"

#include "net/aws_profiles.h"
#include "net/key_sources.h"

enum { MAX_SOURCE_PROFILES = 8 };

typedef struct {
    key_fetch fetch;
    const json_t *profiles;
} key_search;

static status from_environment(aws_keys *out, error *err) {
    *out = (aws_keys){aws_variable("AWS_ACCESS_KEY_ID"), aws_variable("AWS_SECRET_ACCESS_KEY"),
                      aws_variable("AWS_SESSION_TOKEN")};
    if (!out->key_id || !out->secret)
        return fail(err, ST_UNAUTHENTICATED,
                    "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
    return OK;
}

static bool uses_login(const json_t *settings) {
    return doc_text(settings, "sso_session") || doc_text(settings, "sso_start_url") ||
           doc_text(settings, "login_session");
}

static bool has_own_keys(const json_t *settings) {
    return doc_text(settings, "aws_access_key_id") || doc_text(settings, "credential_process") ||
           uses_login(settings);
}

static status needs_the_aws_cli(const char *feature, error *err) {
    return fail(err, ST_UNSUPPORTED,
                "%s is not supported; export its keys first: "
                "eval \"$(aws configure export-credentials --format env)\"",
                feature);
}

static status from_own_keys(const key_search *search, const json_t *settings, aws_keys *out,
                            error *err) {
    *out = (aws_keys){doc_text(settings, "aws_access_key_id"),
                      doc_text(settings, "aws_secret_access_key"),
                      doc_text(settings, "aws_session_token")};
    if (uses_login(settings))
        return needs_the_aws_cli("signing in by SSO or the console", err);
    if (out->key_id && out->secret)
        return OK;
    const char *command_line = doc_text(settings, "credential_process");
    if (command_line && !out->key_id)
        return keys_from_process(search->fetch, command_line, out, err);
    return fail(err, ST_UNAUTHENTICATED, "it needs aws_access_key_id and aws_secret_access_key");
}

static status from_named_source(const key_search *search, const char *source, aws_keys *out,
                                error *err) {
    if (text_equal(source, "Environment"))
        return from_environment(out, err);
    if (text_equal(source, "EcsContainer"))
        return keys_from_container(search->fetch, out, err);
    if (text_equal(source, "Ec2InstanceMetadata"))
        return keys_from_instance(search->fetch, out, err);
    return fail(err, ST_INVALID,
                "its role_arn needs a source_profile, a web_identity_token_file, or a "
                "credential_source of Environment, EcsContainer or Ec2InstanceMetadata");
}

static status from_profile(const key_search *search, const char *name, int depth, aws_keys *out,
                           error *err);

static status from_role(const key_search *search, const json_t *settings, int depth, aws_keys *out,
                        error *err) {
    if (doc_text(settings, "mfa_serial"))
        return needs_the_aws_cli("a role that asks for MFA", err);
    role_request role = {doc_text(settings, "role_arn"), doc_text(settings, "role_session_name"),
                         doc_text(settings, "external_id"), doc_text(settings, "duration_seconds")};
    const char *token_path = doc_text(settings, "web_identity_token_file");
    if (token_path)
        return keys_from_web_identity(search->fetch, &role, token_path, out, err);
    const char *source = doc_text(settings, "source_profile");
    aws_keys caller;
    TRY(source ? from_profile(search, source, depth + 1, &caller, err)
               : from_named_source(search, doc_text(settings, "credential_source"), &caller, err));
    return keys_from_role(search->fetch, &role, &caller, out, err);
}

static status from_profile(const key_search *search, const char *name, int depth, aws_keys *out,
                           error *err) {
    const json_t *settings = doc_get(search->profiles, name);
    if (!settings)
        return fail(err, ST_UNAUTHENTICATED, "there is no AWS profile named '%s'", name);
    if (depth > MAX_SOURCE_PROFILES)
        return fail(err, ST_INVALID, "the source_profile settings go round in a loop");
    // As another's source, or its own, a profile gives its keys before its role.
    bool assumes_role =
        doc_text(settings, "role_arn") && (depth == 0 || !doc_text(settings, "aws_access_key_id"));
    TRY_IN(assumes_role ? from_role(search, settings, depth, out, err)
                        : from_own_keys(search, settings, out, err),
           err, "AWS profile '%s'", name);
    return OK;
}

static status from_web_identity(key_fetch fetch, const char *token_path, aws_keys *out,
                                error *err) {
    role_request role = {aws_variable("AWS_ROLE_ARN"), aws_variable("AWS_ROLE_SESSION_NAME")};
    if (!role.arn)
        return fail(err, ST_UNAUTHENTICATED, "AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN too");
    return keys_from_web_identity(fetch, &role, token_path, out, err);
}

static status search_chain(key_fetch fetch, aws_keys *out, error *err) {
    if (aws_variable("AWS_ACCESS_KEY_ID"))
        return from_environment(out, err);
    key_search search = {.fetch = fetch};
    TRY(aws_profiles_load(fetch.mem, &search.profiles, err));
    const char *name = aws_profile_name();
    const json_t *settings = doc_get(search.profiles, name);
    bool is_missing = !settings && !text_equal(name, "default");
    if (is_missing || doc_text(settings, "role_arn"))
        return from_profile(&search, name, 0, out, err);
    const char *token_path = aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (token_path)
        return from_web_identity(search.fetch, token_path, out, err);
    if (has_own_keys(settings))
        return from_profile(&search, name, 0, out, err);
    if (container_has_keys())
        return keys_from_container(search.fetch, out, err);
    if (succeeded(keys_from_instance(search.fetch, out, err)))
        return OK;
    return fail(err, ST_UNAUTHENTICATED,
                "no keys were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (`calve env` "
                "prints a server's), or AWS_PROFILE (%s)",
                err->text);
}

// A missing token file, say, must not pass for the absence of what the keys were wanted for.
static status fetch_from_chain(key_fetch fetch, aws_keys *out, error *err) {
    status result = search_chain(fetch, out, err);
    return result.code == ST_NOT_FOUND ? (status){ST_UNAUTHENTICATED} : result;
}

static status fetch_for_client(void *http, arena *mem, aws_keys *out, error *err) {
    return fetch_from_chain((key_fetch){http, mem}, out, err);
}

static status fetch_for_server(void *http, arena *mem, aws_keys *out, error *err) {
    return fetch_from_chain((key_fetch){http, mem, .ignores_endpoint_url = true}, out, err);
}

credentials *credentials_default_chain(http_client *http) {
    return credentials_renewed_by(fetch_for_client, NULL, http);
}

credentials *credentials_server_chain(http_client *http) {
    return credentials_renewed_by(fetch_for_server, NULL, http);
}

bool environment_names_credentials(void) {
    return aws_variable("AWS_ACCESS_KEY_ID") || aws_variable("AWS_PROFILE") ||
           aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE") || container_has_keys();
}
