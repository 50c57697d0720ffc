// HTTP/2 (RFC 9113), on nghttp2. A stream's window is reopened only while its exchange wants more
// of the body, so flow control is the back-pressure.
#include "base/calendar.h"
#include "base/memory.h"
#include "net/http/connection.h"

#include <inttypes.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>

enum {
    MAX_STREAMS = 256,
    CONNECTION_WINDOW_BYTES = 16 * 1024 * 1024,
    OPEN_STREAM_WINDOW_BYTES = 256 * 1024, // Until a body is wanted, it is the protocol's 64 KiB.
    OUTPUT_BATCH_BYTES = 128 * 1024,
    HEADER_FRAMING_BYTES = 4,
};

typedef struct {
    connection *connection;
    nghttp2_session *frames;
    list streams;
    bool has_said_goodbye;
} http2_session;

typedef struct {
    http2_session *session;
    list_link link;
    int32_t id;
    exchange *exchange;
    size_t unconsumed_bytes;
    int refusal_code; // Not 0: answered here, and never handed on.
    bool has_open_window;
    bool has_sent_head;
} http2_stream;

static http2_stream *find_stream(const http2_session *s, int32_t id) {
    return nghttp2_session_get_stream_user_data(s->frames, id);
}

// Whatever still arrives on the stream is dropped.
static void forget_stream(http2_stream *stream) {
    http2_session *s = stream->session;
    nghttp2_session_set_stream_user_data(s->frames, stream->id, NULL);
    list_remove(&s->streams, &stream->link);
    exchange_detach(stream->exchange);
    memory_free(stream);
}

static void reset_stream(http2_stream *stream, uint32_t code) {
    nghttp2_submit_rst_stream(stream->session->frames, NGHTTP2_FLAG_NONE, stream->id, code);
    forget_stream(stream);
}

// Responses

// nghttp2 copies both, and lowers the case of the name.
static nghttp2_nv field(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static ssize_t read_response_body(nghttp2_session *frames, int32_t id, uint8_t *into, size_t count,
                                  uint32_t *flags, nghttp2_data_source *source, void *session) {
    (void)frames;
    (void)source;
    http2_stream *stream = find_stream(session, id);
    if (!stream)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    exchange *x = stream->exchange;
    slice piece = slice_take(exchange_output(x), count);
    if (piece.len)
        memcpy(into, piece.ptr, piece.len);
    exchange_output_sent(x, piece.len);

    output_state state = exchange_output(x).len ? OUTPUT_OPEN : exchange_output_state(x);
    if (state == OUTPUT_COMPLETE)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    else if (!piece.len)
        return state == OUTPUT_BROKEN ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE
                                      : NGHTTP2_ERR_DEFERRED;
    return (ssize_t)piece.len;
}

static void submit_response(http2_stream *stream) {
    const exchange *x = stream->exchange;
    char code[16];
    char length[24];
    snprintf(code, sizeof code, "%d", x->response.status_code);
    snprintf(length, sizeof length, "%" PRId64, x->response.length);
    time_text date = time_to_text(system_time_ms(), TIME_HTTP);

    SCOPED(vec_release) VEC(nghttp2_nv) fields = {0};
    VEC_PUSH(&fields, field(":status", code));
    VEC_PUSH(&fields, field("date", date.text));
    if (exchange_status_has_body(x) && x->response.length != HTTP_LENGTH_UNKNOWN)
        VEC_PUSH(&fields, field("content-length", length));
    VEC_EACH (header, &x->http.response_headers)
        VEC_PUSH(&fields, field(header->name, header->value));

    bool is_empty = !exchange_output(x).len && exchange_output_state(x) == OUTPUT_COMPLETE;
    nghttp2_data_provider body = {.read_callback = read_response_body};
    nghttp2_submit_response(stream->session->frames, stream->id, fields.items, fields.len,
                            is_empty ? NULL : &body);
    stream->has_sent_head = true;
}

static void submit_refusal(http2_stream *stream) {
    nghttp2_nv code = field(":status", stream->refusal_code == 431 ? "431" : "503");
    nghttp2_submit_response(stream->session->frames, stream->id, &code, 1, NULL);
    forget_stream(stream);
}

static void reopen_window(http2_stream *stream) {
    nghttp2_session *frames = stream->session->frames;
    if (stream->exchange->request.has_ended || !exchange_wants_body(stream->exchange))
        return;
    if (stream->unconsumed_bytes)
        nghttp2_session_consume_stream(frames, stream->id, stream->unconsumed_bytes);
    stream->unconsumed_bytes = 0;
    if (!stream->has_open_window)
        nghttp2_session_set_local_window_size(frames, NGHTTP2_FLAG_NONE, stream->id,
                                              OPEN_STREAM_WINDOW_BYTES);
    stream->has_open_window = true;
}

static void notice(connection *c, exchange *x) {
    http2_session *s = c->session;
    http2_stream *stream = x->stream;
    reopen_window(stream);
    if (!stream->has_sent_head && exchange_take_continue(x)) {
        nghttp2_nv code = field(":status", "100");
        nghttp2_submit_headers(s->frames, NGHTTP2_FLAG_NONE, stream->id, NULL, &code, 1, NULL);
    }
    if (stream->has_sent_head)
        nghttp2_session_resume_data(s->frames, stream->id);
    else if (x->response.is_ready)
        submit_response(stream);
}

static bool ends_stream(const nghttp2_frame *frame) {
    bool is_message = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    return is_message && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
}

static int on_frame_sent(nghttp2_session *frames, const nghttp2_frame *frame, void *session) {
    (void)frames;
    http2_stream *stream = ends_stream(frame) ? find_stream(session, frame->hd.stream_id) : NULL;
    if (stream)
        forget_stream(stream);
    return 0;
}

// Requests

static bool opens_request(const nghttp2_frame *frame) {
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *frames, const nghttp2_frame *frame, void *session) {
    if (!opens_request(frame))
        return 0;
    http2_session *s = session;
    http2_stream *stream = NEW(http2_stream);
    stream->session = s;
    stream->id = frame->hd.stream_id;
    stream->exchange = exchange_open(s->connection);
    stream->exchange->stream = stream;
    stream->exchange->http.is_http2 = true;
    list_append(&s->streams, &stream->link, stream);
    nghttp2_session_set_stream_user_data(frames, stream->id, stream);
    return 0;
}

static void add_field(exchange *x, slice name, slice value) {
    if (slice_is(name, ":method")) {
        x->http.method = arena_text(&x->http.mem, value);
    } else if (slice_is(name, ":path")) {
        exchange_set_target(x, value);
    } else if (slice_is(name, ":authority") || slice_is(name, "host")) {
        if (!http_find(&x->http.headers, "host"))
            exchange_add_header(x, SLICE("host"), value);
    } else if (!slice_is(name, ":scheme")) {
        exchange_add_header(x, name, value);
    }
}

static int on_header(nghttp2_session *frames, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_bytes, const uint8_t *value, size_t value_bytes, uint8_t flags,
                     void *session) {
    (void)frames;
    (void)flags;
    http2_stream *stream = find_stream(session, frame->hd.stream_id);
    if (!stream || !opens_request(frame))
        return 0;
    error ignored;
    size_t bytes = name_bytes + value_bytes + HEADER_FRAMING_BYTES;
    status counted = exchange_count_head(stream->exchange, bytes, &ignored);
    if (failed(counted))
        stream->refusal_code = counted.code == ST_LIMIT ? 431 : 503;
    if (stream->exchange->request.head_bytes > (size_t)4 * HTTP_MAX_HEAD_BYTES)
        return NGHTTP2_ERR_CALLBACK_FAILURE; // Headers without end take the connection with them.
    if (!stream->refusal_code)
        add_field(stream->exchange, slice_of(name, name_bytes), slice_of(value, value_bytes));
    return 0;
}

// nghttp2 has checked the header, and holds the body to it.
static int64_t declared_length(const exchange *x) {
    int64_t length;
    slice text = slice_text(http_find(&x->http.headers, "content-length"));
    return slice_to_i64(text, &length) ? length : HTTP_LENGTH_UNKNOWN;
}

static int on_frame_received(nghttp2_session *frames, const nghttp2_frame *frame, void *session) {
    (void)frames;
    http2_stream *stream = find_stream(session, frame->hd.stream_id);
    if (!stream || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    if (stream->refusal_code) {
        submit_refusal(stream);
        return 0;
    }
    exchange *x = stream->exchange;
    if (opens_request(frame))
        exchange_end_head(x, ends_stream(frame) ? 0 : declared_length(x));
    if (ends_stream(frame))
        exchange_end_body(x);
    notice(stream->session->connection, x);
    return 0;
}

static int on_data(nghttp2_session *frames, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t length, void *session) {
    (void)flags;
    nghttp2_session_consume_connection(frames, length);
    http2_stream *stream = find_stream(session, id);
    if (!stream) {
        nghttp2_session_consume_stream(frames, id, length);
        return 0;
    }
    stream->unconsumed_bytes += length;
    exchange_add_body(stream->exchange, slice_of(data, length));
    return 0;
}

static int on_stream_closed(nghttp2_session *frames, int32_t id, uint32_t code, void *session) {
    (void)frames;
    (void)code;
    http2_stream *stream = find_stream(session, id);
    if (stream)
        forget_stream(stream);
    return 0;
}

// The session

static nghttp2_session *open_frames(http2_session *s) {
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    INVARIANT(nghttp2_session_callbacks_new(&callbacks) == 0);
    INVARIANT(nghttp2_option_new(&options) == 0);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
#ifdef HAVE_NGHTTP2_MAX_CONTINUATIONS
    // Some versions also count each read that ends between two frames, so the default of 8 would
    // cut off headers that are within the limit.
    nghttp2_option_set_max_continuations(options, 64);
#endif
    nghttp2_session *frames;
    INVARIANT(nghttp2_session_server_new2(&frames, callbacks, s, options) == 0);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return frames;
}

static void open_session(connection *c) {
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_MAX_HEAD_BYTES},
    };
    http2_session *s = NEW(http2_session);
    s->connection = c;
    s->frames = open_frames(s);
    nghttp2_submit_settings(s->frames, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings));
    nghttp2_session_set_local_window_size(s->frames, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW_BYTES);
    c->session = s;
}

static void close_session(connection *c) {
    http2_session *s = c->session;
    LIST_EACH (link, &s->streams)
        forget_stream(link->member);
    nghttp2_session_del(s->frames);
    memory_free(s);
    c->session = NULL;
}

static bool wants_input(const connection *c) {
    const http2_session *s = c->session;
    return nghttp2_session_want_read(s->frames);
}

static void read_frames(connection *c) {
    http2_session *s = c->session;
    slice input = connection_read(c, c->server->read_space, HTTP_READ_BYTES);
    if (c->peer_has_finished || nghttp2_session_mem_recv(s->frames, input.ptr, input.len) < 0)
        c->ending = ENDING_NOW;
}

// Returns whether nghttp2 may have more.
static bool gather_frames(connection *c) {
    http2_session *s = c->session;
    while (c->output.len < OUTPUT_BATCH_BYTES) {
        const uint8_t *frame;
        ssize_t length = nghttp2_session_mem_send(s->frames, &frame);
        if (length < 0)
            c->ending = ENDING_NOW;
        if (length <= 0)
            return false;
        buffer_append(&c->output, slice_of(frame, (size_t)length));
    }
    return true;
}

static void write_frames(connection *c) {
    http2_session *s = c->session;
    bool has_more;
    do {
        has_more = gather_frames(c);
        connection_send(c, (slice){0});
    } while (has_more && !c->output.len);
    bool is_over = !nghttp2_session_want_read(s->frames) && !nghttp2_session_want_write(s->frames);
    if (is_over && c->ending == ENDING_NONE)
        c->ending = ENDING_GENTLY;
}

static void say_goodbye(http2_session *s) {
    if (s->has_said_goodbye)
        return;
    int32_t last_id = nghttp2_session_get_last_proc_stream_id(s->frames);
    nghttp2_submit_goaway(s->frames, NGHTTP2_FLAG_NONE, last_id, NGHTTP2_NO_ERROR, NULL, 0);
    s->has_said_goodbye = true;
}

static void sweep(connection *c) {
    const http_server *server = c->server;
    http2_session *s = c->session;
    LIST_EACH (link, &s->streams) {
        http2_stream *stream = link->member;
        bool is_overdue = exchange_is_overdue(stream->exchange);
        if (is_overdue && stream->exchange->request.state == INTAKE_HEAD)
            c->ending = ENDING_NOW; // No other frame may come until the headers end.
        else if (is_overdue)
            reset_stream(stream, NGHTTP2_CANCEL);
        else if (server->is_stopping && stream->has_sent_head)
            nghttp2_session_resume_data(s->frames, stream->id);
    }
    int64_t quiet_ms = server_now_ms(server) - c->active_ms;
    bool is_idle = !s->streams.len && quiet_ms > server->limits.idle_ms;
    if ((c->output.len && quiet_ms > server->limits.stall_ms) || (is_idle && s->has_said_goodbye))
        c->ending = ENDING_NOW;
    else if (is_idle || server->is_stopping)
        say_goodbye(s);
}

const wire_protocol http2_protocol = {
    .open = open_session,
    .wants_input = wants_input,
    .read = read_frames,
    .write = write_frames,
    .notice = notice,
    .sweep = sweep,
    .close = close_session,
};
