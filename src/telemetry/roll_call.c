#include "telemetry/telemetry_private.h"

#include <inttypes.h>
#include <stdio.h>

// A node that is slower than this has its figures read the next time.
#define REPLY_WAIT_MS (2 * SECOND_MS)

#define REQUEST_TOPIC "telemetry-flush"
#define REPLY_TOPIC "telemetry-flushed"

typedef struct {
    char text[64];
} request_name;

// Needs the call's lock.
static request_name latest_request(const telemetry *t) {
    request_name name;
    snprintf(name.text, sizeof name.text, "%s/%" PRId64, peers_self(t->nodes),
             t->call.request_number);
    return name;
}

static void hear_request(void *context, const char *request) {
    telemetry *t = context;
    if (!request)
        return;
    LOCK_SCOPE(&t->call.lock);
    set_add(&t->call.owed, slice_text(request));
    ticker_wake(t->keeper);
}

static void hear_reply(void *context, const char *request) {
    telemetry *t = context;
    LOCK_SCOPE(&t->call.lock);
    t->call.reply_count += text_equal(request, latest_request(t).text);
    condition_signal(&t->call.answered);
}

void roll_call_open(telemetry *t) {
    t->call.requests = (peer_listener){REQUEST_TOPIC, hear_request, t};
    t->call.replies = (peer_listener){REPLY_TOPIC, hear_reply, t};
    peers_listen(t->nodes, &t->call.requests);
    peers_listen(t->nodes, &t->call.replies);
}

void roll_call_stop(telemetry *t) {
    peers_stop_listening(t->nodes, &t->call.requests);
    peers_stop_listening(t->nodes, &t->call.replies);
}

void roll_call_answer(telemetry *t) {
    mutex_lock(&t->call.lock);
    SCOPED(map_release) map owed = t->call.owed;
    t->call.owed = (map){0};
    mutex_unlock(&t->call.lock);

    store_recorded(t);
    MAP_EACH (request, &owed)
        peers_tell(t->nodes, REPLY_TOPIC, (const char *)request->key.ptr);
}

static request_name start_request(telemetry *t) {
    LOCK_SCOPE(&t->call.lock);
    t->call.request_number++;
    t->call.reply_count = 0;
    return latest_request(t);
}

static void ask_other_nodes(telemetry *t, size_t count) {
    int64_t deadline_ms = monotonic_ms() + REPLY_WAIT_MS;
    LOCK_SCOPE(&t->call.asking);
    peers_tell(t->nodes, REQUEST_TOPIC, start_request(t).text);
    LOCK_SCOPE(&t->call.lock);
    while (t->call.reply_count < count &&
           condition_wait_until(&t->call.answered, &t->call.lock, deadline_ms))
        continue;
}

void telemetry_flush(telemetry *t) {
    if (!t)
        return;
    store_recorded(t);
    size_t other_count = peers_count_others(t->nodes);
    if (other_count)
        ask_other_nodes(t, other_count);
}
