/* call.h: one API call, as its handler sees it.
 *
 * By the time a handler runs, the call is authenticated, decoded, checked and authorised. The
 * handler calls one service and fills in `output`; the dispatcher encodes that, or the error.
 * A handler that answers by itself, or later, calls api_detach first.
 *
 * Memory    The call lives in its exchange's arena, `mem`, until it is answered.
 */
#pragma once
#include "access/access.h"
#include "api/core/services.h"
#include "base/document.h"
#include "net/http/exchange.h"

typedef struct api_call {
    http_exchange *http;
    arena *mem;
    const services *services;
    const struct api_service *service;
    const struct api_protocol *protocol;
    const struct api_operation *operation;
    struct shape_checker *shapes;

    const char *request_id;
    const char *region;         // The one that the request was signed for.
    const char *account;        // The server's.
    const char *claimed_key_id; // Null if the request names none. It may be unproved.
    principal caller;
    const struct sigv4_request *signature; // Null if it was not checked. For signed chunks.

    http_pairs query;         // Decoded.
    json_t *path;             // The decoded {labels} of the operation's path, as strings.
    json_t *input;            // An object. REST protocols add the labels and the query to it.
    const char *action;       // The operation's, unless its `locate` finds that another applies.
    access_resource resource; // Set by the operation's `locate`.
    void *state;              // For `decode` and `locate` to leave their findings to `run`.

    json_t *output;  // An object, empty at first.
    int http_status; // For success. At first the operation's, or 200.
    bool is_detached;

    struct {
        const char *action;
        const char *arn;
    } denial; // The last that api_authorize gave, for the audit log.
    bool is_audited;
} api_call;

// Takes over the duty to answer. The handler then returns OK, and some thread, now or later, calls
// api_finish or api_respond, or answers call->http itself.
void api_detach(api_call *call);

// Encodes and sends `output`, or the error. Any thread. The call is gone afterwards.
void api_finish(api_call *call, status result, const error *err);

// Sends a body that the handler encoded, taking its bytes. Detaches the call if need be.
void api_respond(api_call *call, const char *content_type, buffer *body);

// A text member of the input, or null if the operation has no rule for it. Code that operations
// share must read through this, or a stray member could change what is authorised.
const char *api_declared_text(const api_call *call, const char *name);

// For actions beyond the operation's own, such as iam:PassRole.
MUST_USE status api_authorize(api_call *call, const char *action, const access_resource *resource,
                              error *err);

// The address that this client should be told to use: --advertise, or the one that it called.
const char *api_endpoint(api_call *call);

// Sets a timestamp in an output document, in the form that the call's protocol wants.
void api_set_time(const api_call *call, json_t *object, const char *key, int64_t epoch_ms);
json_t *api_time(const api_call *call, int64_t epoch_ms);

// Opaque paging tokens. A token opens only under the `scope` that it was made for, so put the
// resource and the filters there. Otherwise ST_INVALID, of kind "InvalidPageToken". A null token
// gives an empty position.
const char *api_page_token(api_call *call, const char *scope, const char *position);
MUST_USE status api_page_position(api_call *call, const char *scope, const char *token,
                                  const char **position, error *err);

// The same for a position that is a number, from 0 to API_PAGE_NUMBER_MAX. A null token gives 0.
#define API_PAGE_NUMBER_MAX (INT64_MAX / 2)
const char *api_number_token(api_call *call, const char *scope, int64_t position);
MUST_USE status api_page_number(api_call *call, const char *scope, const char *token,
                                int64_t *position, error *err);
