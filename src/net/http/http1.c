// HTTP/1.1 (RFC 9112). One request is served at a time; those pipelined behind it wait unread.
#include "base/calendar.h"
#include "base/memory.h"
#include "net/http/connection.h"

#include <inttypes.h>
#include <llhttp.h>

enum {
    HEAD_READ_BYTES = 16 * 1024, // Small, since body bytes that come with the headers are copied.
    HEADER_FRAMING_BYTES = 4,
};

// Exists only from a request's first byte until its response has been sent.
typedef struct {
    connection *connection;
    exchange *exchange;
    llhttp_t parser;
    buffer token; // The target, or a header's name and then its value.
    size_t name_bytes;
    int refusal_code;
    error refusal;
    bool is_version_1_0;
    bool keeps_alive;
    bool has_sent_head;
    bool is_chunked;
    bool has_sent_last_chunk;
} http1_request;

static const char *reason_phrase(int code) {
    static const struct {
        int code;
        const char *phrase;
    } phrases[] = {
        {200, "OK"},
        {201, "Created"},
        {202, "Accepted"},
        {204, "No Content"},
        {206, "Partial Content"},
        {301, "Moved Permanently"},
        {302, "Found"},
        {304, "Not Modified"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {406, "Not Acceptable"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {411, "Length Required"},
        {412, "Precondition Failed"},
        {413, "Content Too Large"},
        {416, "Range Not Satisfiable"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {503, "Service Unavailable"},
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        if (phrases[i].code == code)
            return phrases[i].phrase;
    }
    return code < 400 ? "Done" : "Error";
}

static void append_header(buffer *out, const char *name, const char *value) {
    buffer_append_text(out, name);
    buffer_append(out, SLICE(": "));
    buffer_append_text(out, value);
    buffer_append(out, SLICE("\r\n"));
}

static void append_status(buffer *out, int code) {
    buffer_format(out, "HTTP/1.1 %d %s\r\n", code, reason_phrase(code));
    append_header(out, "Date", time_to_text(system_time_ms(), TIME_HTTP).text);
}

void http1_format_refusal(buffer *out, int code, const char *message) {
    append_status(out, code);
    append_header(out, "Content-Type", "text/plain; charset=utf-8");
    append_header(out, "Connection", "close");
    buffer_format(out, "Content-Length: %zu\r\n\r\n%s\n", strlen(message) + 1, message);
}

static void refuse(connection *c, int code, const char *message) {
    const http1_request *r = c->session;
    if (r->has_sent_head) {
        c->ending = ENDING_NOW;
        return;
    }
    http1_format_refusal(&c->output, code, message);
    c->ending = ENDING_GENTLY;
}

// Reading

static int count_head(http1_request *r, size_t bytes) {
    status result = exchange_count_head(r->exchange, bytes, &r->refusal);
    if (succeeded(result))
        return HPE_OK;
    r->refusal_code = result.code == ST_LIMIT ? 431 : 503;
    return HPE_USER;
}

static int on_token(llhttp_t *parser, const char *at, size_t length) {
    http1_request *r = parser->data;
    buffer_append(&r->token, slice_of(at, length));
    return count_head(r, length);
}

static int on_url_complete(llhttp_t *parser) {
    http1_request *r = parser->data;
    exchange_set_target(r->exchange, buffer_view(&r->token));
    r->token.len = 0;
    return HPE_OK;
}

static int on_name_complete(llhttp_t *parser) {
    http1_request *r = parser->data;
    r->name_bytes = r->token.len;
    if (slice_find_byte(buffer_view(&r->token), ' ') == SLICE_NONE)
        return HPE_OK;
    // llhttp 8 lets this pass, but a proxy may read such a header differently (RFC 9112, 5.1).
    error_set(&r->refusal, NULL, "a header's name must not hold a space");
    r->refusal_code = 400;
    return HPE_USER;
}

static int on_value_complete(llhttp_t *parser) {
    http1_request *r = parser->data;
    slice both = buffer_view(&r->token);
    bool is_trailer = r->exchange->request.state != INTAKE_HEAD;
    if (!is_trailer)
        exchange_add_header(r->exchange, slice_take(both, r->name_bytes),
                            slice_drop(both, r->name_bytes));
    r->token.len = 0;
    return count_head(r, HEADER_FRAMING_BYTES);
}

static int on_headers_complete(llhttp_t *parser) {
    http1_request *r = parser->data;
    exchange *x = r->exchange;
    const char *coding = http_find(&x->http.headers, "transfer-encoding");
    if (coding && !slice_equal_folded(slice_text(coding), SLICE("chunked"))) {
        error_set(&r->refusal, NULL, "the only Transfer-Encoding supported is chunked");
        r->refusal_code = 501;
        return -1;
    }
    parser->upgrade = 0; // An offer that is not taken up leaves an ordinary request.
    r->is_version_1_0 = parser->http_major < 1 || parser->http_minor == 0;
    r->keeps_alive = llhttp_should_keep_alive(parser);
    x->http.method = llhttp_method_name((llhttp_method_t)parser->method);
    int64_t length = (int64_t)MIN(parser->content_length, (uint64_t)INT64_MAX);
    exchange_end_head(x, parser->flags & F_CHUNKED ? HTTP_LENGTH_UNKNOWN : length);
    return HPE_OK;
}

static int on_body(llhttp_t *parser, const char *at, size_t length) {
    http1_request *r = parser->data;
    exchange_add_body(r->exchange, slice_of(at, length));
    return HPE_OK;
}

static int on_message_complete(llhttp_t *parser) {
    http1_request *r = parser->data;
    exchange_end_body(r->exchange);
    return HPE_PAUSED;
}

static const llhttp_settings_t parser_settings = {
    .on_url = on_token,
    .on_url_complete = on_url_complete,
    .on_header_field = on_token,
    .on_header_field_complete = on_name_complete,
    .on_header_value = on_token,
    .on_header_value_complete = on_value_complete,
    .on_headers_complete = on_headers_complete,
    .on_body = on_body,
    .on_message_complete = on_message_complete,
};

static http1_request *begin_request(connection *c) {
    http1_request *r = NEW(http1_request);
    r->connection = c;
    r->exchange = exchange_open(c);
    llhttp_init(&r->parser, HTTP_REQUEST, &parser_settings);
    r->parser.data = r;
    c->session = r;
    return r;
}

static void end_request(connection *c) {
    http1_request *r = c->session;
    if (!r)
        return;
    exchange_detach(r->exchange);
    buffer_release(&r->token);
    memory_free(r);
    c->session = NULL;
}

static void parse(connection *c, slice input) {
    http1_request *r = c->session ? c->session : begin_request(c);
    const char *start = (const char *)input.ptr;
    llhttp_errno_t result = llhttp_execute(&r->parser, start, input.len);
    if (result == HPE_PAUSED) {
        size_t used = (size_t)(llhttp_get_error_pos(&r->parser) - start);
        connection_unread(c, slice_drop(input, used));
    } else if (r->refusal_code) {
        refuse(c, r->refusal_code, r->refusal.text);
    } else if (result != HPE_OK) {
        error_set(&r->refusal, NULL, "this is not a valid HTTP/1.1 request: %s",
                  llhttp_get_error_reason(&r->parser));
        refuse(c, 400, r->refusal.text);
    }
}

static bool wants_input(const connection *c) {
    const http1_request *r = c->session;
    if (!r || r->exchange->request.state == INTAKE_HEAD)
        return true;
    // Reading on while the answer is awaited shows when the client goes.
    return r->exchange->request.has_ended ? !c->unread.len : exchange_wants_body(r->exchange);
}

static void read_request(connection *c) {
    http1_request *r = c->session;
    bool is_complete = r && r->exchange->request.has_ended;
    bool is_in_body = r && !is_complete && r->exchange->request.state != INTAKE_HEAD;
    size_t count = is_in_body ? HTTP_READ_BYTES : HEAD_READ_BYTES;
    uint8_t *space = is_in_body ? exchange_body_space(r->exchange, &count) : NULL;
    slice input = connection_read(c, space ? space : c->server->read_space, count);
    if (is_complete)
        connection_unread(c, input);
    else if (input.len)
        parse(c, input);
}

// Writing

static void append_head(http1_request *r) {
    const exchange *x = r->exchange;
    buffer *out = &r->connection->output;
    append_status(out, x->response.status_code);
    VEC_EACH (header, &x->http.response_headers)
        append_header(out, header->name, header->value);

    if (!exchange_status_has_body(x)) {
        // It takes no framing.
    } else if (x->response.length != HTTP_LENGTH_UNKNOWN) {
        buffer_format(out, "Content-Length: %" PRId64 "\r\n", x->response.length);
    } else if (r->is_version_1_0) {
        r->keeps_alive = false;
    } else {
        append_header(out, "Transfer-Encoding", "chunked");
        r->is_chunked = !text_equal(x->http.method, "HEAD");
    }
    if (!x->request.has_ended || x->server->is_stopping)
        r->keeps_alive = false;
    if (!r->keeps_alive || r->is_version_1_0)
        append_header(out, "Connection", r->keeps_alive ? "keep-alive" : "close");
    buffer_append(out, SLICE("\r\n"));
    r->has_sent_head = true;
}

// Returns whether there was anything to append.
static bool append_chunk(http1_request *r) {
    buffer *out = &r->connection->output;
    slice piece = exchange_output(r->exchange);
    bool is_complete = exchange_output_state(r->exchange) == OUTPUT_COMPLETE;
    if (r->has_sent_last_chunk || (!piece.len && !is_complete))
        return false;
    buffer_format(out, "%zx\r\n", piece.len);
    buffer_append(out, piece);
    buffer_append(out, SLICE("\r\n"));
    r->has_sent_last_chunk = !piece.len;
    exchange_output_sent(r->exchange, piece.len);
    return true;
}

static void send_body(http1_request *r) {
    connection *c = r->connection;
    if (r->is_chunked) {
        do
            connection_send(c, (slice){0});
        while (!c->output.len && append_chunk(r));
        return;
    }
    size_t sent;
    do {
        sent = connection_send(c, exchange_output(r->exchange));
        exchange_output_sent(r->exchange, sent);
    } while (sent);
}

static void send_response(http1_request *r) {
    connection *c = r->connection;
    exchange *x = r->exchange;
    if (!r->has_sent_head)
        append_head(r);
    send_body(r);
    if (c->output.len || exchange_output(x).len || c->ending == ENDING_NOW)
        return;
    output_state state = exchange_output_state(x);
    if (state == OUTPUT_BROKEN || (c->peer_has_finished && exchange_is_idle_stream(x)))
        c->ending = ENDING_NOW;
    else if (state == OUTPUT_COMPLETE && !r->keeps_alive)
        c->ending = ENDING_GENTLY;
    else if (state == OUTPUT_COMPLETE)
        end_request(c);
}

static void write_response(connection *c) {
    http1_request *r = c->session;
    if (r && !r->has_sent_head && exchange_take_continue(r->exchange) && !r->is_version_1_0)
        buffer_append(&c->output, SLICE("HTTP/1.1 100 Continue\r\n\r\n"));
    if (r && r->exchange->response.is_ready)
        send_response(r);
    else if (c->output.len)
        connection_send(c, (slice){0});

    // A client may close its half after a whole request, and still gets the answer.
    r = c->session;
    bool owes_answer = c->unread.len || (r && (r->exchange->request.has_ended || r->has_sent_head));
    if (c->ending == ENDING_NONE && c->peer_has_finished && !owes_answer)
        c->ending = ENDING_NOW;
}

static void sweep(connection *c) {
    const http_server *server = c->server;
    http1_request *r = c->session;
    int64_t quiet_ms = server_now_ms(server) - c->active_ms;
    if (!r) {
        if (server->is_stopping || quiet_ms > server->limits.idle_ms)
            c->ending = ENDING_NOW;
    } else if (c->output.len) {
        if (quiet_ms > server->limits.stall_ms)
            c->ending = ENDING_NOW;
    } else if (exchange_is_overdue(r->exchange)) {
        bool is_in_head = r->exchange->request.state == INTAKE_HEAD;
        refuse(c, 408,
               is_in_head ? "the request's headers took too long to arrive"
                          : "the request's body stalled, or arrived too slowly");
    }
}

const wire_protocol http1_protocol = {
    .wants_input = wants_input,
    .read = read_request,
    .write = write_response,
    .sweep = sweep,
    .close = end_request,
};
