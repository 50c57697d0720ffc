/* server_connection.h: how a client command finds a Calve server, and calls it.
 *
 * The server is at --endpoint or AWS_ENDPOINT_URL, and the keys come from the AWS chain. With no
 * endpoint set, the address comes from the data directory. So do the root keys, for that server,
 * unless the environment names keys.
 *
 * Failure   A refusal carries the server's own message, and the status that http_check gives it.
 * Memory    A connection lasts as long as its invocation.
 * Threads   Any may make calls.
 */
#pragma once
#include "base/document.h"
#include "cli/command.h"
#include "net/http/client.h"

extern const flag connection_flags[]; // --endpoint, --region, --data

typedef struct {
    http_client *http;
    credentials *keys;
    const char *endpoint;
    const char *region;
    bool has_passed_over_root; // The data directory's keys, for the environment's.
} server_connection;

// The address alone.
MUST_USE status server_find(const invocation *in, arena *mem, const char **endpoint, error *err);

// Sends nothing yet.
MUST_USE status server_connect(invocation *in, server_connection *out, error *err);

// The same for a peer that is not a Calve server: it finds the keys and the region, and no
// endpoint.
MUST_USE status server_connect_elsewhere(invocation *in, server_connection *out, error *err);

// Returns `result`, after adding to a refusal where the keys came from, if that could surprise.
MUST_USE status server_explain(const server_connection *to, status result, error *err);

typedef struct {
    const char *signing_name;    // Null means "calve", for the routes under /_calve/v1/.
    const char *method;          // Null means POST.
    const char *path;            // Escaped, with any query. Null means "/".
    const char *target;          // For AWS's JSON protocol: "Kinesis_20131202.ListStreams".
    const json_t *input;         // May be null.
    slice body;                  // Sent as it is, if there is no input.
    const char *idempotency_key; // May be null.
    bool is_repeatable;          // These two as in http_request.
    int64_t patience_ms;
    const char *activity; // Not null: a terminal shows this while the answer is awaited.
} server_request;

// "/_calve/v1/COLLECTION/NAME", with the name escaped, and then `rest`.
const char *server_path(arena *mem, const char *collection, const char *name, const char *rest);

// *output, held by `mem`, is an empty object if the answer has no body. `output` may be null.
MUST_USE status server_call(const server_connection *to, const server_request *request, arena *mem,
                            json_t **output, error *err);

// Connects and makes one call. *output lasts as long as the invocation.
MUST_USE status server_call_once(invocation *in, const server_request *request, json_t **output,
                                 error *err);

// Waits until a channel, or with null every channel, has delivered all that was acknowledged.
MUST_USE status server_flush(invocation *in, const char *channel_name, json_t **output, error *err);
