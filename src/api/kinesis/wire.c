#include "api/kinesis/wire.h"

#include "api/core/cbor_protocol.h"
#include "base/base64.h"
#include "base/encoding.h"

#include <inttypes.h>

#define CBOR_CONTENT_TYPE "application/x-amz-cbor-1.1"

// Times come as milliseconds, tagged or not, where the input rules expect JSON's seconds.
static void times_to_seconds(json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++)
        times_to_seconds(json_array_get(value, i));
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        if (json_is_number(member) && text_ends_with(key, "Timestamp"))
            doc_set(value, key, json_real(json_number_value(member) / 1000));
        else
            times_to_seconds(member);
    }
}

static status decode_cbor(api_call *call, error *err) {
    TRY(cbor_decode_body(call, err));
    times_to_seconds(call->input);
    return OK;
}

static json_t *epoch_milliseconds(int64_t epoch_ms) {
    return json_integer(epoch_ms);
}

static void send_cbor(api_call *call, const json_t *document) {
    buffer body = {0};
    cbor_write_document(&body, document);
    api_respond(call, CBOR_CONTENT_TYPE, &body);
}

static void reply_cbor(api_call *call) {
    send_cbor(call, call->output);
}

static void reply_cbor_error(api_call *call, const api_error_name *name, const char *message) {
    send_cbor(call, aws_json_error(call, name, message));
}

static const api_protocol cbor_protocol = {
    .find = aws_json_find,
    .decode = decode_cbor,
    .time = epoch_milliseconds,
    .reply = reply_cbor,
    .reply_error = reply_cbor_error,
};

const api_protocol *kinesis_protocol(const http_exchange *x) {
    bool is_cbor = text_starts_with(http_find(&x->headers, "content-type"), CBOR_CONTENT_TYPE);
    return is_cbor ? &cbor_protocol : &aws_json_protocol;
}

bool kinesis_is_cbor(const api_call *call) {
    return call->protocol == &cbor_protocol;
}

const char *kinesis_content_type(const api_call *call) {
    return kinesis_is_cbor(call) ? CBOR_CONTENT_TYPE : "application/x-amz-json-1.1";
}

void wire_text(wire *w, slice text) {
    if (w->is_cbor)
        cbor_write_string(w->out, CBOR_MAJOR_TEXT, text);
    else
        json_quote(w->out, text);
    w->needs_comma = !w->is_cbor;
}

void wire_blob(wire *w, slice bytes) {
    if (w->is_cbor) {
        cbor_write_string(w->out, CBOR_MAJOR_BYTES, bytes);
        return;
    }
    buffer_append_byte(w->out, '"');
    base64_encode(w->out, bytes);
    buffer_append_byte(w->out, '"');
    w->needs_comma = true;
}

void wire_int(wire *w, int64_t value) {
    if (w->is_cbor)
        cbor_write_int(w->out, value);
    else
        buffer_format(w->out, "%" PRId64, value);
    w->needs_comma = !w->is_cbor;
}

void wire_time(wire *w, int64_t epoch_ms) {
    wire_int(w, w->is_cbor ? epoch_ms : epoch_ms / 1000);
    if (!w->is_cbor)
        buffer_format(w->out, ".%03d", (int)(MAX(epoch_ms, 0) % 1000));
}

void wire_document(wire *w, const json_t *value) {
    if (w->is_cbor)
        cbor_write_document(w->out, value);
    else
        doc_write(w->out, value);
    w->needs_comma = !w->is_cbor;
}
