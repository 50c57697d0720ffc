// Decides which of an exchange's callbacks runs next, and hands its response to the protocol.
#include "base/memory.h"
#include "net/http/connection.h"

// The mailbox

// With the lock held. True if the caller must ring the bell, after unlocking.
static bool enqueue(mailbox *mail, exchange *x) {
    if (x->mail_link.member)
        return false;
    list_append(&mail->exchanges, &x->mail_link, x);
    if (mail->exchanges.len > 1)
        return false;
    mail->ringing++;
    return true;
}

static void unlock_and_ring(mailbox *mail, bool must_ring) {
    mutex_unlock(&mail->lock);
    if (must_ring) {
        uv_async_send(&mail->bell);
        mail->ringing--;
    }
}

void exchange_post(exchange *x, unsigned news) {
    mailbox *mail = &x->server->mail;
    mutex_lock(&mail->lock);
    x->news |= news;
    unlock_and_ring(mail, enqueue(mail, x));
}

static exchange *take_mail(mailbox *mail, unsigned *news) {
    LOCK_SCOPE(&mail->lock);
    if (!mail->exchanges.first)
        return NULL;
    exchange *x = mail->exchanges.first->member;
    list_remove(&mail->exchanges, &x->mail_link);
    *news = x->news;
    x->news = 0;
    return x;
}

// Jobs

static void call_application(exchange *x) {
    const http_handler *handler = &x->server->handler;
    exchange_request *in = &x->request;
    exchange_response *out = &x->response;
    switch (x->job) {
    case JOB_HANDLE:
        handler->handle(handler->context, &x->http);
        break;
    case JOB_REFUSE:
        handler->refuse(handler->context, &x->http, in->outcome, &in->failure);
        break;
    case JOB_CONSUME:
        in->outcome =
            in->consumer.piece(in->consumer.context, buffer_view(&in->piece), &in->failure);
        break;
    case JOB_END_BODY:
        in->consumer.end(in->consumer.context, in->outcome, &in->failure);
        break;
    case JOB_PRODUCE:
        out->next_progress = out->producer.next(out->producer.context, &out->next);
        break;
    case JOB_CLOSE_PRODUCER:
        if (out->producer.close)
            out->producer.close(out->producer.context);
        break;
    case JOB_NONE:
        break;
    }
}

static void run_job(void *argument) {
    exchange *x = argument;
    call_application(x);
    mailbox *mail = &x->server->mail;
    mutex_lock(&mail->lock);
    x->job_is_running = false;
    unlock_and_ring(mail, x->job_must_report && enqueue(mail, x));
}

static void start_job(exchange *x, job_kind job) {
    x->job = job;
    x->has_started = true;
    x->job_is_running = true;
    // A handler's return is no news in itself: a parked request wakes the loop only to be answered.
    x->job_must_report = job != JOB_HANDLE;
    x->job_task = (task){.run = run_job, .argument = x};
    pool_submit(x->server->workers, &x->job_task);
}

// If it has not, the loop will hear when it does.
static bool job_has_returned(exchange *x) {
    LOCK_SCOPE(&x->server->mail.lock);
    x->job_must_report = true;
    return !x->job_is_running;
}

static void swap_buffers(buffer *a, buffer *b) {
    buffer was_a = *a;
    *a = *b;
    *b = was_a;
}

// The request's jobs

static job_kind first_job(exchange *x) {
    exchange_request *in = &x->request;
    if (!x->connection)
        return JOB_NONE;
    if (failed(in->outcome))
        return JOB_REFUSE;
    if (in->state == INTAKE_HELD)
        return JOB_HANDLE;
    if (in->state != INTAKE_WHOLE || !in->has_ended)
        return JOB_NONE;
    buffer_reserve(&in->gathered, 0);
    in->piece = buffer_move(&in->gathered);
    x->http.body = buffer_view(&in->piece);
    return JOB_HANDLE;
}

static job_kind consumer_job(exchange *x) {
    exchange_request *in = &x->request;
    if (succeeded(in->outcome) && x->response.is_ready)
        in->outcome = fail(&in->failure, ST_CANCELLED, "the request has been answered");
    if (succeeded(in->outcome) && !x->connection && !in->has_ended)
        in->outcome = fail(&in->failure, ST_UNAVAILABLE,
                           "the client stalled or went away before the end of the request's body");
    if (succeeded(in->outcome) && in->gathered.len) {
        swap_buffers(&in->gathered, &in->piece);
        in->gathered.len = 0;
        return JOB_CONSUME;
    }
    if (succeeded(in->outcome) && !in->has_ended)
        return JOB_NONE;
    in->has_consumer = false;
    intake_set_state(x, INTAKE_DISCARD);
    return JOB_END_BODY;
}

// The response's jobs

bool exchange_status_has_body(const exchange *x) {
    return x->response.status_code != 204 && x->response.status_code != 304;
}

// A response exists before it is counted, so it holds back later requests instead of waiting.
static void charge_for_response(exchange *x, size_t bytes) {
    budget_overdraw(&x->server->rt->request_memory, bytes, &x->memory);
}

static void accept_answer(exchange *x) {
    exchange_response *out = &x->response;
    out->is_ready = true;
    out->has_producer = out->producer.next != NULL;
    out->progress = out->has_producer ? PRODUCED_MORE : PRODUCED_END;
    if (!exchange_status_has_body(x) || text_equal(x->http.method, "HEAD")) {
        buffer_release(&out->outgoing);
        out->progress = PRODUCED_END;
    }
    intake_set_state(x, INTAKE_DISCARD);
    charge_for_response(x, out->outgoing.cap);
}

static void on_idle_timer(uv_timer_t *timer) {
    exchange_post(timer->data, NEWS_WAKE);
}

static void start_idle_timer(exchange *x) {
    exchange_response *out = &x->response;
    if (!out->idle_timer) {
        out->idle_timer = NEW(uv_timer_t);
        uv_timer_init(&x->server->loop, out->idle_timer);
        out->idle_timer->data = x;
    }
    uv_timer_start(out->idle_timer, on_idle_timer, (uint64_t)out->producer.idle_ms, 0);
}

static bool breaks_declared_length(const exchange_response *out) {
    if (out->length == HTTP_LENGTH_UNKNOWN)
        return false;
    return out->produced_bytes > out->length ||
           (out->progress == PRODUCED_END && out->produced_bytes < out->length);
}

// Makes the piece that was produced the one to send.
static void promote_next_piece(exchange *x) {
    exchange_response *out = &x->response;
    swap_buffers(&out->outgoing, &out->next);
    out->next.len = 0;
    out->sent_bytes = 0;
    out->has_next = false;
    out->progress = out->next_progress;
    out->produced_bytes += (int64_t)out->outgoing.len;
    if (breaks_declared_length(out)) {
        out->outgoing.len = 0;
        out->progress = PRODUCED_ABORT;
    }
    if (out->progress == PRODUCED_WAIT && out->producer.idle_ms > 0)
        start_idle_timer(x);
    if (out->progress != PRODUCED_MORE)
        buffer_release(&out->next);
    charge_for_response(x, out->outgoing.cap + out->next.cap);
}

static job_kind producer_job(exchange *x) {
    exchange_response *out = &x->response;
    if (out->has_next && !exchange_output(x).len)
        promote_next_piece(x);
    if (!x->connection || out->progress == PRODUCED_END || out->progress == PRODUCED_ABORT) {
        out->has_producer = false;
        return JOB_CLOSE_PRODUCER;
    }
    if (out->has_next || (out->progress == PRODUCED_WAIT && !out->is_woken))
        return JOB_NONE;
    out->is_woken = false;
    return JOB_PRODUCE;
}

// The life of an exchange

static job_kind next_job(exchange *x) {
    if (!x->has_started)
        return first_job(x);
    if (x->request.has_consumer)
        return consumer_job(x);
    return x->response.has_producer ? producer_job(x) : JOB_NONE;
}

static bool has_mail(exchange *x) {
    LOCK_SCOPE(&x->server->mail.lock);
    return x->mail_link.member != NULL;
}

static void free_handle(uv_handle_t *handle) {
    memory_free(handle);
}

static void destroy(exchange *x) {
    if (x->response.idle_timer)
        uv_close((uv_handle_t *)x->response.idle_timer, free_handle);
    arena_release(&x->http.mem);
    intake_release(x);
    buffer_release(&x->response.outgoing);
    buffer_release(&x->response.next);
    reservation_release(&x->memory);
    x->server->exchange_count--;
    memory_free(x);
}

void exchange_advance(exchange *x) {
    if (x->job != JOB_NONE) {
        if (!job_has_returned(x))
            return;
        x->response.has_next |= x->job == JOB_PRODUCE;
        x->job = JOB_NONE;
    }
    job_kind job = next_job(x);
    bool awaits_answer = x->has_started && !x->response.is_ready;
    if (job != JOB_NONE)
        start_job(x, job);
    else if (!x->connection && !awaits_answer && !has_mail(x))
        destroy(x);
}

static void hear(exchange *x, unsigned news) {
    if (news & NEWS_RECEIVE) {
        x->request.has_consumer = true;
        intake_set_state(x, INTAKE_STREAM);
    }
    if (news & NEWS_ANSWER)
        accept_answer(x);
    if (news & NEWS_WAKE)
        x->response.is_woken = true;
}

void exchanges_read_mail(http_server *server) {
    enum { MAX_PER_TURN = 256 }; // So that busy streams cannot keep the loop from its sockets.
    for (int count = 0; count < MAX_PER_TURN; count++) {
        unsigned news;
        exchange *x = take_mail(&server->mail, &news);
        if (!x)
            return;
        connection *c = x->connection;
        hear(x, news);
        exchange_advance(x);
        if (c)
            connection_attend(c, x);
    }
    uv_async_send(&server->mail.bell);
}

void exchange_detach(exchange *x) {
    x->connection = NULL;
    x->stream = NULL;
    if (!x->has_started)
        intake_release(x);
    exchange_advance(x);
}

// What protocols ask

slice exchange_output(const exchange *x) {
    return slice_drop(buffer_view(&x->response.outgoing), x->response.sent_bytes);
}

output_state exchange_output_state(const exchange *x) {
    if (x->response.progress == PRODUCED_END)
        return OUTPUT_COMPLETE;
    bool is_cut_short = x->server->is_stopping && x->response.progress == PRODUCED_WAIT &&
                        x->job == JOB_NONE && !x->response.has_next;
    return x->response.progress == PRODUCED_ABORT || is_cut_short ? OUTPUT_BROKEN : OUTPUT_OPEN;
}

void exchange_output_sent(exchange *x, size_t count) {
    exchange_response *out = &x->response;
    if (!count)
        return;
    out->sent_bytes += count;
    x->progress_ms = server_now_ms(x->server);
    if (out->sent_bytes < out->outgoing.len || !out->has_producer)
        return;
    if (out->progress == PRODUCED_WAIT) {
        buffer_release(&out->outgoing);
        out->sent_bytes = 0;
        reservation_shrink(&x->memory, MIN(x->memory.bytes, sizeof *x + x->request.head_bytes));
    }
    exchange_advance(x);
}

bool exchange_is_idle_stream(const exchange *x) {
    return x->response.is_ready && x->response.progress == PRODUCED_WAIT && !exchange_output(x).len;
}

bool exchange_is_overdue(exchange *x) {
    const http_limits *limits = &x->server->limits;
    const exchange_request *in = &x->request;
    int64_t now_ms = server_now_ms(x->server);
    if (in->state == INTAKE_HEAD)
        return now_ms - in->since_ms > limits->head_ms || intake_is_hoarding(x);
    bool awaits_body = !in->has_ended && in->state != INTAKE_DISCARD && exchange_wants_body(x);
    bool awaits_reading = x->response.is_ready && exchange_output(x).len;
    if (!awaits_body && !awaits_reading)
        x->progress_ms = now_ms;
    return now_ms - x->progress_ms > limits->stall_ms || intake_is_hoarding(x);
}
