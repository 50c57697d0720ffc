#include "api/core/query_protocol.h"

#include "api/core/body_memory.h"
#include "base/compress.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "net/xml.h"

#define BODY_MAX_BYTES (2 * MIB) // Of a form, and of anything once unpacked.

enum { NAME_MAX_DEPTH = 16, FIRST_SERVER_ERROR = 500 };

status api_unpack_body(api_call *call, slice *out, error *err) {
    *out = call->http->body;
    if (!text_equal(http_find(&call->http->headers, "content-encoding"), "gzip") ||
        codec_sniff(*out) != CODEC_GZIP)
        return OK;
    SCOPED(compressor_release) compressor gzip = {0};
    SCOPED(buffer_release) buffer plain = {0};
    if (failed(decompress_append(&gzip, CODEC_GZIP, *out, BODY_MAX_BYTES, &plain, err)))
        return fail_as(err, ST_INVALID, "Serialization", "The gzipped body: %s", err->text);
    *out = arena_adopt(call->mem, &plain);
    return OK;
}

// Adds the form's parameters to those of the URL.
static status find(api_call *call, error *err) {
    slice body;
    TRY(api_unpack_body(call, &body, err));
    if (body.len > BODY_MAX_BYTES)
        return fail_as(err, ST_LIMIT, "BodyTooLarge", "The form is over the limit of 2 MiB.");
    http_pairs form = {0};
    TRY(api_parse_form(call, body, &form, err));
    VEC_EACH (parameter, &form)
        VEC_PUSH_IN(call->mem, &call->query, *parameter);
    const char *action = http_find(&call->query, "Action");
    if (!action)
        return fail_as(err, ST_NOT_FOUND, "UnknownOperation", "The request names no Action.");
    return api_find_named(call, action, err);
}

// "A.B=c" becomes {"A": {"B": "c"}}. False if the name is malformed or clashes with another.
static bool add_parameter(json_t *parent, const http_pair *parameter) {
    slice rest = slice_text(parameter->name);
    if (!utf8_is_valid(rest) || !utf8_is_valid(slice_text(parameter->value)))
        return false;
    for (int depth = 0; depth < NAME_MAX_DEPTH && json_is_object(parent); depth++) {
        slice key = slice_cut(&rest, '.');
        json_t *child = json_object_getn(parent, (const char *)key.ptr, key.len);
        bool is_new = !child;
        if (is_new) {
            child = rest.len ? json_object() : json_string(parameter->value);
            json_object_setn_new(parent, (const char *)key.ptr, key.len, child);
        }
        if (rest.len == 0)
            return is_new;
        parent = child;
    }
    return false;
}

static status gather_lists(const shape *members, json_t *object, arena *mem, error *err);

static status gather_list(const shape *rule, json_t *object, arena *mem, error *err) {
    json_t *given = doc_keep(mem, json_incref(json_object_get(object, rule->name)));
    json_t *by_number = json_object_get(given, "member");
    if (!json_is_object(by_number) && !text_equal(json_string_value(given), ""))
        return fail_as(err, ST_INVALID, "Serialization", "Give %s's items as %s.member.N.",
                       rule->name, rule->name);
    json_t *list = doc_set_array(object, rule->name);
    for (size_t number = 1; number <= json_object_size(by_number); number++) {
        json_t *item = json_object_get(by_number, arena_format(mem, "%zu", number));
        if (!item)
            return fail_as(err, ST_INVALID, "Serialization", "%s.member.%zu is missing.",
                           rule->name, number);
        if (rule->item)
            TRY(gather_lists(rule->item->members, item, mem, err));
        json_array_append(list, item);
    }
    return OK;
}

static status gather_lists(const shape *members, json_t *object, arena *mem, error *err) {
    for (const shape *rule = members; rule && rule->name; rule++) {
        json_t *value = json_object_get(object, rule->name);
        if (value && rule->type == SHAPE_LIST)
            TRY(gather_list(rule, object, mem, err));
        else if (value && rule->type == SHAPE_STRUCT)
            TRY(gather_lists(rule->members, value, mem, err));
    }
    return OK;
}

static status decode(api_call *call, error *err) {
    VEC_EACH (parameter, &call->query)
        if (!add_parameter(call->input, parameter))
            return fail_as(err, ST_INVALID, "Serialization",
                           "The parameter %s is malformed, or is given twice.", parameter->name);
    SCOPED(arena_release) arena mem = {0};
    return gather_lists(call->operation->input, call->input, &mem, err);
}

static void send_xml(api_call *call, const char *root, const json_t *document) {
    buffer body = {0};
    xml_write(&body, root, document, (xml_style){call->service->xml_namespace, "member"});
    api_respond(call, "text/xml", &body);
}

static void reply(api_call *call) {
    const char *action = call->operation->name;
    json_t *response = doc_keep(call->mem, json_object());
    json_object_set(response, arena_format(call->mem, "%sResult", action), call->output);
    doc_set_text(doc_set_object(response, "ResponseMetadata"), "RequestId", call->request_id);
    send_xml(call, arena_format(call->mem, "%sResponse", action), response);
}

static void reply_error(api_call *call, const api_error_name *name, const char *message) {
    json_t *response = doc_keep(call->mem, json_object());
    json_t *details = doc_set_object(response, "Error");
    doc_set_text(details, "Type", name->http_status < FIRST_SERVER_ERROR ? "Sender" : "Receiver");
    doc_set_text(details, "Code", name->name);
    doc_set_text(details, "Message", message);
    doc_set_text(response, "RequestId", call->request_id);
    send_xml(call, "ErrorResponse", response);
}

const api_protocol query_protocol = {
    .find = find,
    .decode = decode,
    .input_is_text = true,
    .time = rfc3339_time,
    .reply = reply,
    .reply_error = reply_error,
};

const api_protocol *speaks_query(const http_exchange *x) {
    (void)x;
    return &query_protocol;
}
