/* service.h: an API as data: its protocol, its operations and the names of its errors.
 *
 * The dispatcher, the tests that walk every operation, and docs/compatibility.md all read these.
 */
#pragma once
#include "api/core/call.h"
#include "api/core/shape.h"

typedef status (*api_step)(api_call *call, error *err);

typedef struct api_operation {
    const char *name;
    const char *action; // "kinesis:PutRecords". Null: any authenticated caller, or see `locate`.

    // For REST protocols. The first row that matches wins. In a path, {name} is one segment and
    // {name+} all the rest. "?a&b=c" at its end demands those query parameters.
    const char *method;
    const char *path;
    const char *header; // Not null: the row matches only requests with this header.
    int http_status;    // Of success; 0 means 200.

    const shape *input; // May be null.
    api_step decode;    // Replaces the protocol's decoding and the check of `input`: for hot paths.
    // Sets call->resource, which is "*" without it. Where the action depends on the resource, it
    // changes call->action, or calls api_authorize itself.
    api_step locate;
    api_step run;

    bool streams_body;       // The handler reads the body with http_receive, and checks its hash.
    bool is_public;          // Needs no credentials.
    const char *unsupported; // Not null: the operation is refused, with this reason.
    const char *note;        // How it differs from AWS, for docs/compatibility.md.
} api_operation;

// Names a failure on the wire. A row with a `kind` matches errors of that kind, and wins over a row
// without one, which matches by `code`. The dispatcher has fallbacks for what no row matches.
typedef struct {
    status_code code;
    const char *kind;
    int http_status;
    const char *name;
} api_error_name;

// A wire format.
typedef struct api_protocol {
    // Sets call->operation, usually through api_find_named or api_find_routed. Fails with
    // ST_NOT_FOUND, of kind "UnknownOperation". It must not need the body if any operation streams.
    api_step find;
    api_step decode;    // Fills call->input.
    bool input_is_text; // See shape_check.
    json_t *(*time)(int64_t epoch_ms);
    void (*reply)(api_call *call); // Encodes call->output and answers.
    void (*reply_error)(api_call *call, const api_error_name *name, const char *message);
} api_protocol;

// A request goes to the service with its X-Amz-Target prefix, else the one with its path prefix,
// else the one that it was signed for, else S3.
typedef struct api_service {
    const char *title;                // "Kinesis Data Streams"
    const char *const *signing_names; // Those accepted in a signature's scope, ending with null.
    const char *target_prefix;        // "Kinesis_20131202", or null.
    const char *path_prefix;          // "/iceberg", or null.
    const char *xml_namespace;        // For the query protocol.
    bool is_query_compatible; // It has left that protocol, but clients want its error names.
    bool accepts_basic_auth;  // An access key and its secret, in place of a signature.
    bool accepts_bearer;      // An OAuth2 access token, likewise.
    const api_protocol *(*protocol)(const http_exchange *x);
    const api_operation *const *operations; // Tables that each end with {0}; the list with null.
    const api_error_name *errors;           // Ends with {0}.
} api_service;

// Kinds that the dispatcher itself fails with, for a service to name in `errors`:
//   MissingAuthentication, MalformedAuthorization, SignatureMismatch, RequestExpired, UnknownKey,
//   InvalidToken, ExpiredToken, BadBearerToken (all ST_UNAUTHENTICATED); UnknownOperation;
//   Serialization, Validation, InvalidPageToken (ST_INVALID); BodyTooLarge (ST_LIMIT).

MUST_USE status api_find_named(api_call *call, const char *name, error *err);
MUST_USE status api_find_routed(api_call *call, error *err); // By method and path; sets call->path.

// The protocols that several services share.
extern const api_protocol aws_json_protocol;  // X-Amz-Target; times are epoch seconds.
extern const api_protocol rest_json_protocol; // Routed; times are RFC 3339; 204 has no body.

// Their parts, for protocols that differ in one respect.
MUST_USE status aws_json_find(api_call *call, error *err);
// Sets the header that names the error, and returns the body.
json_t *aws_json_error(api_call *call, const api_error_name *name, const char *message);
MUST_USE status rest_json_decode(api_call *call, error *err);
void rest_json_reply(api_call *call);
json_t *rfc3339_time(int64_t epoch_ms);
