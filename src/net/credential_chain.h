/* credential_chain.h: finds AWS keys where AWS's own tools do. The first of these that is set up
 * is used, and its failure is final:
 *
 *   1. AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN
 *   2. the profile's role_arn, with source_profile, credential_source or web_identity_token_file
 *   3. AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN
 *   4. the profile's keys, or its credential_process
 *   5. the container's endpoint
 *   6. the instance's metadata, unless AWS_EC2_METADATA_DISABLED is true
 *
 * Failure   ST_UNAUTHENTICATED if there are none. Profiles with SSO or MFA are ST_UNSUPPORTED.
 */
#pragma once
#include "net/http/client.h"

// Looks for nothing until keys are first wanted. The client outlives the credentials.
credentials *credentials_default_chain(http_client *http);
// The same, but deaf to AWS_ENDPOINT_URL, which in a server's shell usually names that server.
credentials *credentials_server_chain(http_client *http);

// Whether the environment itself names keys, a profile, a web identity or a container's endpoint.
bool environment_names_credentials(void);
