// The application's side of an exchange. Each call records its wish and tells the event loop.
#include "net/http/exchange_private.h"

static const char *copy_without_controls(arena *mem, const char *text) {
    char *copy = arena_text(mem, slice_text(text));
    for (char *c = copy; *c; c++) {
        if ((uint8_t)*c < ' ' || *c == 0x7f)
            *c = ' ';
    }
    return copy;
}

void http_add_header(http_exchange *x, const char *name, const char *value) {
    http_pair header = {copy_without_controls(&x->mem, name),
                        copy_without_controls(&x->mem, value)};
    VEC_PUSH_IN(&x->mem, &x->response_headers, header);
}

static exchange *begin_answer(http_exchange *x, int code, int64_t length) {
    exchange *state = (exchange *)x;
    INVARIANT(state->response.status_code == 0);
    state->response.status_code = code;
    state->response.length = length;
    return state;
}

void http_respond(http_exchange *x, int code, buffer *body) {
    exchange *state = begin_answer(x, code, body ? (int64_t)body->len : 0);
    if (body)
        state->response.outgoing = buffer_move(body);
    exchange_post(state, NEWS_ANSWER);
}

void http_respond_stream(http_exchange *x, int code, int64_t length, http_producer producer) {
    exchange *state = begin_answer(x, code, length);
    state->response.producer = producer;
    exchange_post(state, NEWS_ANSWER);
}

void http_receive(http_exchange *x, http_consumer consumer) {
    exchange *state = (exchange *)x;
    INVARIANT(state->request.is_streamed);
    state->request.consumer = consumer;
    exchange_post(state, NEWS_RECEIVE);
}

void http_wake(http_exchange *x) {
    exchange_post((exchange *)x, NEWS_WAKE);
}
