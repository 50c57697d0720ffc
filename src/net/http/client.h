/* client.h: outbound HTTP, with signing, kept-alive connections, and retries that back off.
 *
 * Proxies come from http_proxy, https_proxy and no_proxy, and are not used for loopback. Redirects
 * are never followed. libcurl is loaded by the first request, so a process that makes none pays
 * nothing for it.
 *
 * Failure   An answer with any status code is success here. Without an answer: ST_UNAVAILABLE if
 *           the request changed nothing, else ST_UNKNOWN_OUTCOME. ST_LIMIT for too long an answer.
 * Threads   Any. A call blocks its thread.
 */
#pragma once
#include "base/stream_io.h"
#include "net/credentials.h"

typedef struct http_client http_client;

typedef struct {
    const char *ca_file; // Trusted in place of the system's. Null: AWS_CA_BUNDLE, if it is set.
} http_client_options;

http_client *http_client_open(const http_client_options *options); // They may be null.
void http_client_close(http_client **client);

// Makes calls in progress, and later ones, fail soon: with ST_CANCELLED or ST_UNKNOWN_OUTCOME.
void http_client_cancel(http_client *client);

typedef struct {
    credentials *keys; // Null: the request is not signed.
    const char *region;
    const char *signing_name;
    const char *body_hash; // As in sigv4_message.
} http_signing;

typedef struct {
    const char *method;
    const char *url;    // http or https, already escaped.
    http_pairs headers; // Names in lower case.
    slice body;
    const byte_source *long_body; // Not null: in place of `body`. To sign it, give its body_hash.
    http_signing signing;

    // Whether doing it twice is harmless, as it always is for GET and HEAD. Other requests are
    // retried only when they were never sent, or were throttled.
    bool is_repeatable;
    int max_attempts;        // 0 means 6.
    int64_t patience_ms;     // How long to bear silence. 0 means a minute.
    size_t max_answer_bytes; // 0 means 128 MiB.
    bool bypasses_proxy;
} http_request;

typedef struct {
    arena mem;
    int status_code;
    http_pairs headers; // Names in lower case.
    buffer body;
    bool is_repeat; // An earlier attempt may have taken effect.
} http_response;

// *out starts zeroed, and needs releasing whatever the result.
MUST_USE status http_send(http_client *client, const http_request *request, http_response *out,
                          error *err);
void http_response_release(http_response *response);

static inline bool http_succeeded(const http_response *response) {
    return response->status_code >= 200 && response->status_code < 300;
}

// The name of the error in an AWS (JSON or XML), Iceberg or OAuth2 answer. Empty if it has none.
const char *http_error_name(http_response *response);

bool http_is_throttling(http_response *response);

// Turns an answer that is not a success into a failure, with the server's own message.
MUST_USE status http_check(http_response *response, error *err);

typedef struct {
    bool is_tls;
    const char *host; // With the port, unless that is the scheme's own.
    const char *path; // "/" if there is none.
    const char *query;
} http_url;

MUST_USE status http_url_parse(const char *text, arena *mem, http_url *out, error *err);
bool http_url_is_loopback(const http_url *url);
const char *http_url_base(arena *mem, const char *text); // Without slashes at the end.

// Appends NAME=VALUE to a query or a form, escaped and after any "&" needed. Null appends nothing.
void http_append_parameter(buffer *out, const char *name, const char *value);

const char *aws_own_endpoint(arena *mem, const char *service, const char *region);
// AWS_ENDPOINT_URL_<SERVICE>, else AWS's own address of the service.
const char *aws_service_endpoint(arena *mem, const char *service, const char *region);
// The same, with AWS_ENDPOINT_URL between the two.
const char *aws_endpoint(arena *mem, const char *service, const char *region);
