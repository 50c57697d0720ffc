// Reads the errors that servers answer with, in AWS's, Iceberg's and OAuth2's envelopes.
#include "base/document.h"
#include "base/utf8.h"
#include "net/http/client.h"
#include "net/xml.h"

enum { MAX_ENVELOPE_BYTES = 1 << 20, MAX_MESSAGE_CHARACTERS = 700 };

typedef struct {
    const char *name;
    const char *message;
} refusal;

static refusal from_json(const json_t *body) {
    const json_t *iceberg = doc_get(body, "error");
    if (json_is_object(iceberg))
        return (refusal){doc_text(iceberg, "type"), doc_text(iceberg, "message")};
    if (json_is_string(iceberg))
        return (refusal){json_string_value(iceberg), doc_text(body, "error_description")};
    return (refusal){doc_text(body, "__type") ?: doc_text(body, "code"),
                     doc_text(body, "message") ?: doc_text(body, "Message")};
}

static refusal from_xml(slice body, arena *mem) {
    const json_t *envelope =
        xml_read(body, "Error", mem) ?: doc_get(xml_read(body, "ErrorResponse", mem), "Error");
    return (refusal){doc_text(envelope, "Code"), doc_text(envelope, "Message")};
}

static refusal read_refusal(http_response *response) {
    arena *mem = &response->mem;
    slice body = slice_trim(slice_take(buffer_view(&response->body), MAX_ENVELOPE_BYTES));
    error ignored;
    json_t *document;
    refusal found = {0};
    if (succeeded(doc_parse(body, mem, &document, &ignored)))
        found = from_json(document);
    else if (slice_starts_with(body, SLICE("<")))
        found = from_xml(body, mem);
    else if (body.len && utf8_is_valid(body))
        found.message = arena_text(mem, utf8_take(body, MAX_MESSAGE_CHARACTERS));

    // AWS may write "prefix#Name" or "Name:suffix".
    slice name = slice_text(found.name ?: http_find(&response->headers, "x-amzn-errortype"));
    name = slice_cut(&name, ':');
    if (slice_find_byte(name, '#') != SLICE_NONE)
        slice_cut(&name, '#');
    found.name = arena_text(mem, name);
    return found;
}

const char *http_error_name(http_response *response) {
    return read_refusal(response).name;
}

bool http_is_throttling(http_response *response) {
    static const char *const names[] = {
        "SlowDown",
        "Throttling",
        "ThrottlingException",
        "TooManyRequestsException",
        "RequestLimitExceeded",
        "ProvisionedThroughputExceededException",
        NULL,
    };
    return response->status_code == 429 || text_index(names, http_error_name(response)) >= 0;
}

static status_code classify(http_response *response, const char *name) {
    if (http_is_throttling(response))
        return ST_THROTTLED;
    if (response->status_code == 404 || text_ends_with(name, "NotFoundException"))
        return ST_NOT_FOUND;
    if (text_ends_with(name, "AlreadyExistsException"))
        return ST_EXISTS;
    if (text_equal(name, "ResourceInUseException"))
        return ST_IN_USE;
    if (response->status_code == 403 || text_starts_with(name, "AccessDenied"))
        return ST_DENIED;
    switch (response->status_code) {
    case 401:
    case 419:
        return ST_UNAUTHENTICATED;
    case 409:
    case 412:
        return ST_CONFLICT;
    case 413:
        return ST_LIMIT;
    case 406:
    case 501:
        return ST_UNSUPPORTED;
    default:
        return response->status_code >= 500 || response->status_code == 408 ? ST_UNAVAILABLE
                                                                            : ST_INVALID;
    }
}

status http_check(http_response *response, error *err) {
    if (http_succeeded(response))
        return OK;
    refusal found = read_refusal(response);
    return fail(err, classify(response, found.name), "%s (HTTP %d%s%s)",
                found.message ?: "the server refused the request", response->status_code,
                *found.name ? ", " : "", found.name);
}
