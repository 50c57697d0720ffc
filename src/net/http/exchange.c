// The application's side of an exchange. Each call records its wish and tells the event loop.
#include "base/encoding.h"
#include "net/http/exchange_private.h"

const char *http_find(const http_pairs *pairs, const char *name) {
    VEC_EACH (pair, pairs) {
        if (strcmp(pair->name, name) == 0)
            return pair->value;
    }
    return NULL;
}

static status decode_component(slice text, arena *mem, const char **out, error *err) {
    char *spaced = arena_text(mem, text);
    for (char *plus = strchr(spaced, '+'); plus; plus = strchr(plus, '+'))
        *plus = ' ';
    SCOPED(buffer_release) buffer decoded = {0};
    if (!percent_decode(&decoded, slice_of(spaced, text.len)))
        return fail(err, ST_INVALID, "a query or form has a %% without two hex digits after it");
    if (slice_find_byte(buffer_view(&decoded), 0) != SLICE_NONE)
        return fail(err, ST_INVALID, "a query or form holds a NUL character");
    *out = arena_text(mem, buffer_view(&decoded));
    return OK;
}

status http_parse_query(slice query, arena *mem, http_pairs *out, error *err) {
    *out = (http_pairs){0};
    while (query.len) {
        slice value = slice_cut(&query, '&');
        if (!value.len)
            continue;
        slice name = slice_cut(&value, '=');
        http_pair pair;
        TRY(decode_component(name, mem, &pair.name, err));
        TRY(decode_component(value, mem, &pair.value, err));
        VEC_PUSH_IN(mem, out, pair);
    }
    return OK;
}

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

void http_resume(http_exchange *x, void (*resume)(void *context), void *context) {
    exchange *state = (exchange *)x;
    state->resume = resume;
    state->resume_context = context;
    exchange_post(state, NEWS_RESUME);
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
