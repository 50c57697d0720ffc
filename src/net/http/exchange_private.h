/* exchange_private.h: an exchange as the event loop sees it, whichever protocol carries it.
 *
 * The protocol pushes the request in and pulls the response out, and detaches when it has finished
 * or the client has gone. The exchange then frees itself, once the application has finished too.
 */
#pragma once
#include "net/http/server_private.h"

typedef enum {
    INTAKE_HEAD,      // The headers are still arriving.
    INTAKE_NO_MEMORY, // Waiting for a reservation.
    INTAKE_WHOLE,     // Gathering the body for the handler.
    INTAKE_HELD,      // The body is to be streamed, and the handler has not asked for it yet.
    INTAKE_STREAM,
    INTAKE_DISCARD,
} intake_state;

// The calls into the application. One runs at a time, on a worker.
typedef enum {
    JOB_NONE,
    JOB_HANDLE,
    JOB_REFUSE,
    JOB_CONSUME,
    JOB_END_BODY,
    JOB_PRODUCE,
    JOB_CLOSE_PRODUCER,
} job_kind;

typedef enum {
    NEWS_ANSWER = 1,
    NEWS_RECEIVE = 2,
    NEWS_WAKE = 4,
} exchange_news;

typedef struct {
    intake_state state;
    int64_t declared_bytes; // Or HTTP_LENGTH_UNKNOWN.
    uint64_t received_bytes;
    size_t head_bytes;
    size_t unreserved_bytes;
    bool is_streamed;
    bool awaits_continue;
    bool has_ended;
    int64_t since_ms; // When `state` last changed.
    buffer gathered;
    buffer piece; // A job's.
    http_consumer consumer;
    bool has_consumer;
    status outcome; // Why it was refused, or why its stream broke off.
    error failure;
} exchange_request;

typedef struct {
    // Written by whichever thread answers, before it posts NEWS_ANSWER.
    int status_code;
    int64_t length; // Or HTTP_LENGTH_UNKNOWN.
    buffer outgoing;
    http_producer producer;

    bool is_ready; // The loop has heard of the above.
    bool has_producer;
    size_t sent_bytes; // Of `outgoing`.
    int64_t produced_bytes;
    http_progress progress;
    buffer next;                 // A job's, until it becomes `outgoing`.
    http_progress next_progress; // Likewise.
    bool has_next;
    bool is_woken;
    uv_timer_t *idle_timer;
} exchange_response;

typedef struct exchange {
    http_exchange http; // First, so that either pointer gives the other.
    http_server *server;
    struct connection *connection; // Null once detached.
    void *stream;                  // The protocol's.
    exchange_request request;
    exchange_response response;
    reservation memory;
    list_link waiting_link;
    int64_t progress_ms; // When the client last did what was awaited of it.

    job_kind job;
    task job_task;
    bool has_started; // The application knows of it, and so owes an answer.

    // Under the mailbox's lock.
    list_link mail_link;
    unsigned news;
    bool job_is_running;
    bool job_must_report;
} exchange;

// For protocols: the request (intake.c).

exchange *exchange_open(struct connection *c);
// Counts part of the request line or headers. ST_LIMIT or ST_THROTTLED if there is no room for it.
MUST_USE status exchange_count_head(exchange *x, size_t bytes, error *err);
void exchange_set_target(exchange *x, slice target);
void exchange_add_header(exchange *x, slice name, slice value);
void exchange_end_head(exchange *x, int64_t body_bytes);
bool exchange_wants_body(const exchange *x); // If not, hold the client back.
// Where up to *count bytes of body may be read to, so that adding them copies nothing. May be null.
uint8_t *exchange_body_space(exchange *x, size_t *count);
void exchange_add_body(exchange *x, slice bytes);
void exchange_end_body(exchange *x);
bool exchange_take_continue(exchange *x); // True, once, when "100 Continue" is due.

// For protocols: the response, once response.is_ready (schedule.c).

typedef enum { OUTPUT_OPEN, OUTPUT_COMPLETE, OUTPUT_BROKEN } output_state;

bool exchange_status_has_body(const exchange *x);
slice exchange_output(const exchange *x);
output_state exchange_output_state(const exchange *x); // Of what follows exchange_output.
void exchange_output_sent(exchange *x, size_t count);
bool exchange_is_idle_stream(const exchange *x); // All is sent, and its producer waits.

bool exchange_is_overdue(exchange *x); // The client has stalled. Call it on every sweep.
void exchange_detach(exchange *x);

// For the server.

void exchange_post(exchange *x, unsigned news); // Any thread.
void exchange_advance(exchange *x); // Starts the next job, or frees a detached exchange.
void exchanges_read_mail(http_server *server);
void exchanges_admit_waiters(http_server *server);
void intake_set_state(exchange *x, intake_state state);
bool intake_is_hoarding(const exchange *x);
void intake_release(exchange *x);
