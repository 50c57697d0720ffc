/* rest_client.h: the Catalog interface over any Iceberg REST catalog, AWS's S3 Tables included.
 *
 * A table's files are reached with the endpoint and the keys that the catalog vends, which are
 * renewed before they expire; failing those, with the caller's own. The levels of a nested
 * namespace are joined by the byte 0x1F, as in the specification's paths.
 *
 * Promise   A commit is sent again only when it is certain not to have happened.
 */
#pragma once
#include "catalog/catalog_client.h"
#include "net/http/client.h"

typedef enum { CATALOG_AUTH_NONE, CATALOG_AUTH_SIGV4, CATALOG_AUTH_OAUTH2 } catalog_auth;

typedef struct {
    http_client *http;     // Outlives the client.
    const char *uri;       // Without "/v1": "http://127.0.0.1:4566/iceberg".
    const char *warehouse; // May be null.
    catalog_auth auth;

    credentials *keys; // For SigV4, and for files. May be null otherwise. Outlive the client.
    const char *region;
    const char *signing_name; // Null means "s3tables".
    const char *s3_endpoint;  // Wins over the catalog's. May be null.

    // For OAuth2: a token, or what it takes to get one.
    const char *token;
    const char *client_id;
    const char *client_secret;
    const char *scope;     // Null means "catalog".
    const char *token_uri; // Null means the catalog's own.
} rest_client_options;

// Copies the options, and fetches the catalog's configuration.
MUST_USE status rest_client_open(const rest_client_options *options, catalog_client **out,
                                 error *err);
