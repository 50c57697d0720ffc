/* key_sources.h: the places that AWS keys can be fetched from. credential_chain.h picks one.
 *
 * Failure   No message holds a key or a token.
 * Memory    The keys' strings are put in the fetch's arena.
 */
#pragma once
#include "net/http/client.h"

typedef struct {
    http_client *http;
    arena *mem;
    bool ignores_endpoint_url; // AWS_ENDPOINT_URL does not say where STS is.
} key_fetch;

typedef struct {
    const char *arn;
    const char *session_name;     // May be null.
    const char *external_id;      // May be null.
    const char *duration_seconds; // May be null.
} role_request;

MUST_USE status keys_from_role(key_fetch fetch, const role_request *role, const aws_keys *caller,
                               aws_keys *out, error *err);
MUST_USE status keys_from_web_identity(key_fetch fetch, const role_request *role,
                                       const char *token_path, aws_keys *out, error *err);

// Runs a profile's credential_process with the shell.
MUST_USE status keys_from_process(key_fetch fetch, const char *command_line, aws_keys *out,
                                  error *err);

bool container_has_keys(void); // Whether the environment names a container's endpoint.
// The authorization token may travel in plain text only to an agent on this machine.
MUST_USE status container_endpoint_check(const char *address, error *err);
MUST_USE status keys_from_container(key_fetch fetch, aws_keys *out, error *err);
MUST_USE status keys_from_instance(key_fetch fetch, aws_keys *out, error *err);
