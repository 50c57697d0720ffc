/* wire.h: Kinesis speaks JSON and CBOR. This writes either one directly, with no tree. */
#pragma once
#include "api/core/service.h"
#include "format/cbor/cbor.h"

const api_protocol *kinesis_protocol(const http_exchange *x);
bool kinesis_is_cbor(const api_call *call);
const char *kinesis_content_type(const api_call *call);

typedef struct {
    buffer *out;
    bool is_cbor;
    bool needs_comma;
} wire;

static inline wire wire_for(const api_call *call, buffer *out) {
    return (wire){.out = out, .is_cbor = kinesis_is_cbor(call)};
}

// `bracket` is JSON's, for an object or an array.
static inline void wire_open(wire *w, char bracket) {
    cbor_major major = bracket == '{' ? CBOR_MAJOR_MAP : CBOR_MAJOR_ARRAY;
    if (w->needs_comma)
        buffer_append_byte(w->out, ',');
    buffer_append_byte(w->out,
                       (uint8_t)(w->is_cbor ? major << 5 | CBOR_INDEFINITE : (uint8_t)bracket));
    w->needs_comma = false;
}

static inline void wire_close(wire *w, char bracket) {
    buffer_append_byte(w->out, w->is_cbor ? CBOR_BREAK_BYTE : (uint8_t)bracket);
    w->needs_comma = !w->is_cbor;
}

// A string that needs no escapes.
static inline void wire_plain(wire *w, slice text) {
    if (w->is_cbor) {
        cbor_write_string(w->out, CBOR_MAJOR_TEXT, text);
        return;
    }
    uint8_t *quoted = buffer_extend(w->out, text.len + 2);
    quoted[0] = '"';
    memcpy(quoted + 1, text.ptr, text.len);
    quoted[text.len + 1] = '"';
    w->needs_comma = true;
}

// Returns `w`, for the call that writes the value.
static inline wire *wire_key(wire *w, const char *key) {
    if (w->needs_comma)
        buffer_append_byte(w->out, ',');
    wire_plain(w, slice_of(key, strlen(key)));
    if (!w->is_cbor)
        buffer_append_byte(w->out, ':');
    w->needs_comma = false;
    return w;
}

// Each follows a key.
void wire_text(wire *w, slice text);
void wire_blob(wire *w, slice bytes);
void wire_int(wire *w, int64_t value);
void wire_time(wire *w, int64_t epoch_ms);
void wire_document(wire *w, const json_t *value);
