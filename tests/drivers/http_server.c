/* Usage: http_server SETTINGS
 *
 * The HTTP server with a handler for each way of answering, and limits that a test can reach.
 * SETTINGS is a JSON object. It prints its URL, and stops when standard input ends. A request
 * with a signature is checked against the secret "secret".
 *
 *     /echo, and any other path   answers with the body
 *     /park, /release             waits with no worker; answers all that wait
 *     /sink                       streams the body in; answers with its SHA-256
 *     /sink/unread, /sink/full    answers without reading; fails at the first piece
 *     /source?bytes=N[&declare=M] streams N bytes out, counting up modulo 251
 *     /ticks[?idle=MS]            streams a line whenever it is woken, which /release also does
 *     /stats                      what the server holds
 */
#include "base/bytes.h"
#include "base/document.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "net/aws_chunked.h"
#include "net/http/server.h"
#include "net/tls.h"

#include <stdio.h>

typedef VEC(http_exchange *) exchange_vec;

typedef struct {
    runtime rt;
    mutex lock;
    exchange_vec parked;
    exchange_vec ticking;
    _Atomic int64_t open_sinks;
    _Atomic int64_t produced_bytes;
} driver;

typedef struct {
    driver *driver;
    http_exchange *http;
    http_pairs query;
    sigv4_request signature;
    payload_decoder *payload;
    hasher hash;
    int64_t position;
    int64_t length;
} request;

static void answer_text(http_exchange *x, int code, const char *text) {
    buffer body = {0};
    buffer_append_text(&body, text);
    http_respond(x, code, &body);
}

static void refuse(void *unused, http_exchange *x, status why, const error *err) {
    (void)unused;
    http_add_header(x, "x-kind", err->kind ?: "");
    static const int codes[ST_CORRUPT + 1] = {
        [ST_LIMIT] = 413, [ST_THROTTLED] = 429, [ST_UNAUTHENTICATED] = 403};
    answer_text(x, codes[why.code] ?: 400, err->text);
}

static int64_t parameter(const request *r, const char *name, int64_t fallback) {
    int64_t value;
    return slice_to_i64(slice_text(http_find(&r->query, name)), &value) ? value : fallback;
}

static void echo(http_exchange *x) {
    http_add_header(x, "x-target", arena_format(&x->mem, "%s %s?%s", x->method, x->path, x->query));
    http_add_header(x, "x-host", http_find(&x->headers, "host") ?: "");
    http_add_header(x, "x-note", http_find(&x->headers, "x-note") ?: "none");
    buffer body = {0};
    buffer_append(&body, x->body);
    http_respond(x, 200, &body);
}

static void release(driver *d) {
    LOCK_SCOPE(&d->lock);
    VEC_EACH (x, &d->parked)
        echo(*x);
    d->parked.len = 0;
    VEC_EACH (x, &d->ticking)
        http_wake(*x);
}

static void enlist(driver *d, exchange_vec *list, http_exchange *x) {
    LOCK_SCOPE(&d->lock);
    VEC_PUSH(list, x);
}

static status hash_piece(void *context, slice bytes, error *err) {
    request *r = context;
    if (text_equal(r->http->path, "/sink/full"))
        return fail(err, ST_NO_SPACE, "the sink is full");
    sleep_ms(parameter(r, "pause", 0));
    hasher_add(&r->hash, bytes);
    return OK;
}

static status take_piece(void *context, slice bytes, error *err) {
    return payload_write(((request *)context)->payload, bytes, err);
}

static void end_sink(void *context, status result, error *err) {
    request *r = context;
    r->driver->open_sinks--;
    if (succeeded(result))
        result = payload_finish(r->payload, err);
    if (failed(result)) {
        refuse(NULL, r->http, result, err);
        return;
    }
    VEC_EACH (trailer, payload_trailers(r->payload))
        http_add_header(r->http, trailer->name, trailer->value);
    digest sum = hasher_finish(&r->hash);
    buffer body = {0};
    hex_encode(&body, digest_view(&sum));
    http_respond(r->http, 200, &body);
}

static status start_sink(request *r, error *err) {
    if (text_equal(r->http->path, "/sink/unread"))
        return fail(err, ST_DENIED, "the body is not wanted");
    r->hash = hasher_start(DIGEST_SHA256);
    const sigv4_request *verified = r->signature.key_id ? &r->signature : NULL;
    TRY(payload_open(r->http, verified, (byte_sink){hash_piece, r}, &r->payload, err));
    r->driver->open_sinks++;
    http_receive(r->http, (http_consumer){take_piece, end_sink, r});
    return OK;
}

static http_progress next_bytes(void *context, buffer *out) {
    request *r = context;
    int64_t end = MIN(r->length, r->position + 100000);
    r->driver->produced_bytes += end - r->position;
    for (; r->position < end; r->position++)
        buffer_append_byte(out, (uint8_t)(r->position % 251));
    return r->position < r->length ? PRODUCED_MORE : PRODUCED_END;
}

static http_progress next_tick(void *context, buffer *out) {
    (void)context;
    buffer_append_text(out, "tick\n");
    return PRODUCED_WAIT;
}

static void end_ticks(void *context) {
    request *r = context;
    exchange_vec *ticking = &r->driver->ticking;
    LOCK_SCOPE(&r->driver->lock);
    VEC_EACH (x, ticking) {
        if (*x == r->http)
            *x = ticking->items[--ticking->len];
    }
}

static void report(driver *d, http_exchange *x) {
    LOCK_SCOPE(&d->lock);
    json_t *stats = doc_keep(&x->mem, json_object());
    doc_set_int(stats, "reserved", (int64_t)budget_used(&d->rt.request_memory));
    doc_set_int(stats, "parked", (int64_t)d->parked.len);
    doc_set_int(stats, "ticking", (int64_t)d->ticking.len);
    doc_set_int(stats, "sinks", d->open_sinks);
    doc_set_int(stats, "produced", d->produced_bytes);
    answer_text(x, 200, doc_dump(&x->mem, stats));
}

static bool streams_body(void *unused, const http_exchange *x) {
    (void)unused;
    return text_starts_with(x->path, "/sink");
}

static status route(request *r, error *err) {
    http_exchange *x = r->http;
    bool is_streamed = streams_body(NULL, x);
    if (sigv4_is_present(x)) {
        TRY(sigv4_parse(x, &r->signature, err));
        TRY(sigv4_verify(&r->signature, x, "secret", system_time_ms(),
                         is_streamed ? SIGV4_BODY_STREAMED : SIGV4_BODY_WHOLE, err));
        http_add_header(x, "x-signer", r->signature.key_id);
        http_add_header(x, "x-token", r->signature.session_token ?: "");
    }
    TRY(http_parse_query(slice_text(x->query), &x->mem, &r->query, err));
    if (is_streamed)
        return start_sink(r, err);
    if (text_equal(x->path, "/source")) {
        r->length = parameter(r, "bytes", 0);
        http_respond_stream(x, 200, parameter(r, "declare", HTTP_LENGTH_UNKNOWN),
                            (http_producer){next_bytes, NULL, r});
    } else if (text_equal(x->path, "/ticks")) {
        enlist(r->driver, &r->driver->ticking, x);
        http_respond_stream(x, 200, HTTP_LENGTH_UNKNOWN,
                            (http_producer){next_tick, end_ticks, r, parameter(r, "idle", 0)});
    } else if (text_equal(x->path, "/park")) {
        enlist(r->driver, &r->driver->parked, x);
    } else if (text_equal(x->path, "/release")) {
        release(r->driver);
        http_respond(x, 204, NULL);
    } else if (text_equal(x->path, "/stats")) {
        report(r->driver, x);
    } else {
        echo(x);
    }
    return OK;
}

static void handle(void *context, http_exchange *x) {
    request *r = ARENA_NEW(&x->mem, request);
    *r = (request){context, x};
    error err;
    status result = route(r, &err);
    if (failed(result))
        refuse(NULL, x, result, &err);
}

static status serve(driver *d, const char *settings_text, error *err) {
    SCOPED(arena_release) arena mem = {0};
    json_t *settings;
    TRY(doc_parse(slice_text(settings_text), &mem, &settings, err));
    runtime_init(&d->rt, (size_t)doc_int(settings, "memory", DEFAULT_MEMORY_BYTES));
    SCOPED(tls_identity_close) tls_identity *tls = NULL;
    if (doc_text(settings, "key"))
        TRY(tls_identity_open(doc_text(settings, "cert"), doc_text(settings, "key"), &tls, err));
    http_server_options options = {
        .listen = "127.0.0.1:0",
        .worker_count = 2,
        .handler = {streams_body, handle, refuse, d},
        .tls = tls,
        .limits = {(size_t)doc_int(settings, "connections", 0), doc_int(settings, "head_ms", 0),
                   doc_int(settings, "stall_ms", 0), doc_int(settings, "idle_ms", 0),
                   doc_int(settings, "memory_wait_ms", 0)},
    };
    SCOPED(http_server_close) http_server *server = NULL;
    TRY(http_server_open(&d->rt, &options, &server, err));
    puts(http_server_url(server));
    fflush(stdout);
    while (getchar() != EOF) {
    }
    release(d);
    return OK;
}

int main(int count, char **arguments) {
    driver d = {0};
    error err;
    status result = serve(&d, count > 1 ? arguments[1] : "{}", &err);
    if (failed(result))
        fprintf(stderr, "%s\n", err.text);
    INVARIANT(budget_used(&d.rt.request_memory) == 0);
    vec_release(&d.parked);
    vec_release(&d.ticking);
    return failed(result);
}
