// Takes a request in: its headers, the memory that it needs, and its body.
#include "base/memory.h"
#include "net/http/connection.h"

enum {
    OVERHEAD_BYTES = 8 * 1024,  // An exchange and its arena, before any body.
    PIECE_BYTES = 256 * 1024,   // The most that is gathered for a consumer.
    SMALL_NEED_BYTES = 1 << 16, // Requests this small may pass those that wait for memory.
    MAX_UNRESERVED_BYTES = 16 * 1024 * 1024,
    MEMORY_RETRY_MS = 10,
    HOARDING_GRACE_MS = 2000,
    HOARDING_BYTES_PER_MS = 64,
};

#define SHORT_OF_MEMORY "the server is short of memory for requests; try again, or raise --memory"

static bool is_over_allowance(const http_server *server) {
    return server->unreserved_bytes > MAX_UNRESERVED_BYTES;
}

// What arrives before a request has its reservation comes out of one allowance for all of them.
// False if that is overspent.
static bool hold_unreserved(exchange *x, size_t bytes) {
    x->server->unreserved_bytes += bytes;
    x->request.unreserved_bytes += bytes;
    return !is_over_allowance(x->server);
}

exchange *exchange_open(connection *c) {
    exchange *x = NEW(exchange);
    x->server = c->server;
    x->connection = c;
    x->http.peer = arena_copy_text(&x->http.mem, c->peer);
    x->http.is_tls = c->tls != NULL;
    x->http.path = "/";
    x->http.query = "";
    intake_set_state(x, INTAKE_HEAD);
    hold_unreserved(x, OVERHEAD_BYTES);
    x->server->exchange_count++;
    return x;
}

void intake_set_state(exchange *x, intake_state state) {
    x->request.state = state;
    x->request.since_ms = server_now_ms(x->server);
    x->progress_ms = x->request.since_ms;
    if (state != INTAKE_NO_MEMORY)
        list_remove(&x->server->memory_waiters, &x->waiting_link);
    if (state == INTAKE_DISCARD)
        buffer_release(&x->request.gathered);
}

static void release_unreserved(exchange *x) {
    x->server->unreserved_bytes -= x->request.unreserved_bytes;
    x->request.unreserved_bytes = 0;
}

void intake_release(exchange *x) {
    intake_set_state(x, INTAKE_DISCARD);
    release_unreserved(x);
    buffer_release(&x->request.piece);
}

status exchange_count_head(exchange *x, size_t bytes, error *err) {
    x->request.head_bytes += bytes;
    if (x->request.head_bytes > HTTP_MAX_HEAD_BYTES)
        return fail(err, ST_LIMIT, "the request's headers are longer than the limit of 64 KiB");
    // Ordinary headers always pass, so that clients with long ones cannot shut out the rest.
    if (x->request.state == INTAKE_HEAD && !hold_unreserved(x, bytes) &&
        x->request.head_bytes > OVERHEAD_BYTES)
        return fail(err, ST_THROTTLED, SHORT_OF_MEMORY);
    return OK;
}

void exchange_set_target(exchange *x, slice target) {
    slice path = slice_cut(&target, '?');
    // RFC 9112, 3.2.2: a server must accept the absolute form that is sent to proxies.
    if (slice_skip_prefix(&path, SLICE("http://")) || slice_skip_prefix(&path, SLICE("https://")))
        path = slice_drop(path, slice_find_byte(path, '/'));
    if (path.len)
        x->http.path = arena_text(&x->http.mem, path);
    if (target.len)
        x->http.query = arena_text(&x->http.mem, target);
}

void exchange_add_header(exchange *x, slice name, slice value) {
    arena *mem = &x->http.mem;
    const char *lower_name = arena_lower(mem, name);
    VEC_PUSH_IN(mem, &x->http.headers, (http_pair){lower_name, arena_text(mem, slice_trim(value))});
}

static void refuse(exchange *x, status why) {
    x->request.outcome = why;
    intake_release(x);
}

static void refuse_as_too_large(exchange *x) {
    refuse(x, fail(&x->request.failure, ST_LIMIT,
                   "the request's body is longer than the limit of 16 MiB"));
}

static void refuse_for_memory(exchange *x) {
    refuse(x, fail(&x->request.failure, ST_THROTTLED, SHORT_OF_MEMORY));
}

// A body counts twice: for its decoded form, or for the piece that follows the one being consumed.
static size_t memory_needed(const exchange *x, uint64_t body_bytes) {
    if (x->request.is_streamed)
        body_bytes = MIN(body_bytes, PIECE_BYTES + HTTP_READ_BYTES);
    // Subscriptions always hold a little, so a need for the whole budget might never be met.
    size_t limit = x->server->rt->request_memory.limit_bytes;
    return MIN(OVERHEAD_BYTES + x->request.head_bytes + (2 * body_bytes), limit - (limit / 8));
}

static size_t first_need(const exchange *x) {
    const exchange_request *r = &x->request;
    if (r->declared_bytes != HTTP_LENGTH_UNKNOWN)
        return memory_needed(x, (uint64_t)r->declared_bytes);
    return memory_needed(x, r->is_streamed ? UINT64_MAX : r->gathered.len);
}

static bool try_to_admit(exchange *x, bool is_first_in_line) {
    exchange_request *r = &x->request;
    size_t need = first_need(x);
    if (!is_first_in_line && need > SMALL_NEED_BYTES)
        return false;
    if (!budget_reserve(&x->server->rt->request_memory, need, 0, &x->memory))
        return false;
    release_unreserved(x);
    intake_set_state(x, r->is_streamed ? INTAKE_HELD : INTAKE_WHOLE);
    if (!r->is_streamed && r->declared_bytes > 0)
        buffer_reserve(&r->gathered, (size_t)r->declared_bytes - r->gathered.len);
    return true;
}

static void on_memory_retry(uv_timer_t *timer) {
    exchanges_admit_waiters(timer->loop->data);
}

void exchanges_admit_waiters(http_server *server) {
    list *waiters = &server->memory_waiters;
    SCOPED(vec_release) VEC(exchange *) moved = {0};
    LIST_EACH (link, waiters) {
        exchange *x = link->member;
        if (!try_to_admit(x, link == waiters->first)) {
            if (server_now_ms(server) - x->request.since_ms < server->limits.memory_wait_ms)
                continue;
            refuse_for_memory(x);
        }
        VEC_PUSH(&moved, x);
    }
    // By mail, because attending to one connection could detach other waiters.
    VEC_EACH (x, &moved)
        exchange_post(*x, 0);
    // Handlers release memory too, and tell nobody.
    if (waiters->len)
        uv_timer_start(&server->memory_retry, on_memory_retry, MEMORY_RETRY_MS, 0);
}

static void wait_for_memory(exchange *x) {
    if (is_over_allowance(x->server)) {
        refuse_for_memory(x);
        return;
    }
    intake_set_state(x, INTAKE_NO_MEMORY);
    list_append(&x->server->memory_waiters, &x->waiting_link, x);
}

void exchange_end_head(exchange *x, int64_t body_bytes) {
    http_server *server = x->server;
    exchange_request *r = &x->request;
    const char *expectation = http_find(&x->http.headers, "expect");
    r->declared_bytes = body_bytes;
    r->awaits_continue = slice_equal_folded(slice_text(expectation), SLICE("100-continue"));
    r->is_streamed = server->handler.streams_body(server->handler.context, &x->http);
    if (!r->is_streamed && body_bytes > HTTP_MAX_BODY_BYTES) {
        refuse_as_too_large(x);
    } else if (!try_to_admit(x, server->memory_waiters.len == 0)) {
        wait_for_memory(x);
    }
    exchange_advance(x);
}

bool exchange_wants_body(const exchange *x) {
    const exchange_request *r = &x->request;
    if (r->state == INTAKE_STREAM)
        return r->gathered.len < PIECE_BYTES;
    return r->state == INTAKE_WHOLE || r->state == INTAKE_DISCARD;
}

uint8_t *exchange_body_space(exchange *x, size_t *count) {
    exchange_request *r = &x->request;
    bool is_kept = r->state == INTAKE_WHOLE || r->state == INTAKE_STREAM;
    if (!is_kept || r->has_ended || r->declared_bytes == HTTP_LENGTH_UNKNOWN)
        return NULL;
    *count = (uint64_t)r->declared_bytes - r->received_bytes;
    if (r->state == INTAKE_STREAM)
        *count = MIN(*count, PIECE_BYTES - r->gathered.len);
    return buffer_reserve(&r->gathered, *count);
}

// A body of unknown length reserves as it grows. It never waits, which could deadlock.
static bool grow_reservation(exchange *x, size_t body_bytes) {
    size_t need = memory_needed(x, body_bytes);
    if (need <= x->memory.bytes)
        return true;
    reservation more;
    if (!budget_reserve(x->memory.from, need - x->memory.bytes, 0, &more))
        return false;
    x->memory.bytes += more.bytes;
    return true;
}

static void make_room(exchange *x, size_t bytes) {
    exchange_request *r = &x->request;
    if (!r->is_streamed && r->received_bytes > HTTP_MAX_BODY_BYTES)
        refuse_as_too_large(x);
    else if (r->state == INTAKE_NO_MEMORY && !hold_unreserved(x, bytes))
        refuse_for_memory(x);
    else if (r->state == INTAKE_WHOLE && !grow_reservation(x, r->received_bytes))
        refuse_for_memory(x);
}

void exchange_add_body(exchange *x, slice bytes) {
    exchange_request *r = &x->request;
    if (r->state == INTAKE_DISCARD || !bytes.len)
        return;
    r->received_bytes += bytes.len;
    x->progress_ms = server_now_ms(x->server);
    make_room(x, bytes.len);
    if (r->state != INTAKE_DISCARD) {
        if (r->gathered.ptr && bytes.ptr == r->gathered.ptr + r->gathered.len)
            r->gathered.len += bytes.len;
        else
            buffer_append(&r->gathered, bytes);
    }
    exchange_advance(x);
}

void exchange_end_body(exchange *x) {
    x->request.has_ended = true;
    exchange_advance(x);
}

bool exchange_take_continue(exchange *x) {
    exchange_request *r = &x->request;
    // botocore loses its place on the connection unless even an empty body is asked for.
    bool is_due = r->has_ended || r->state == INTAKE_WHOLE || r->state == INTAKE_STREAM;
    if (!r->awaits_continue || !is_due)
        return false;
    r->awaits_continue = false;
    return true;
}

// Whether it holds memory that others need, while its client dribbles.
bool intake_is_hoarding(const exchange *x) {
    const exchange_request *r = &x->request;
    int64_t late_ms = server_now_ms(x->server) - r->since_ms - HOARDING_GRACE_MS;
    if (r->state == INTAKE_HEAD)
        return late_ms > 0 && is_over_allowance(x->server);
    bool is_reading =
        r->state == INTAKE_WHOLE || (r->state == INTAKE_STREAM && exchange_wants_body(x));
    if (!is_reading || r->has_ended || !x->server->memory_waiters.len)
        return false;
    return late_ms * HOARDING_BYTES_PER_MS > (int64_t)r->received_bytes;
}
