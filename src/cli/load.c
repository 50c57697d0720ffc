#include "cli/load.h"

#include "base/base64.h"
#include "base/bytes.h"
#include "base/encoding.h"
#include "base/memory.h"
#include "base/random.h"

#include <inttypes.h>
#include <signal.h>
#include <time.h>

#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS (SECOND_MS * MILLISECOND_NS)
#define POLL_NS (50 * MILLISECOND_NS) // How soon a waiting thread sees that the run has ended.

typedef struct {
    const server_connection *to;
    const load_plan *plan;
    int64_t started_ns;
    _Atomic bool is_stopping;
    _Atomic size_t running_count;

    mutex lock;
    size_t begun_puts;
    size_t begun_records;
    load_result *result;
    status outcome;
    error *err;
} load;

void load_add_put(load_plan *plan, const char *stream_name, const slice_vec *records, arena *mem) {
    load_put put = {.record_count = records->len};
    SCOPED(buffer_release) buffer body = {0};
    buffer_format(&body, "{\"StreamName\":\"%s\",\"Records\":[", stream_name);
    VEC_EACH (record, records) {
        buffer_format(&body, "%s{\"PartitionKey\":\"%08" PRIx32 "\",\"Data\":\"",
                      record == records->items ? "" : ",", (uint32_t)random_u64());
        base64_encode(&body, *record);
        buffer_append_text(&body, "\"}");
        put.data_bytes += record->len;
    }
    buffer_append_text(&body, "]}");
    put.body = arena_copy(mem, buffer_view(&body));

    digest hash = digest_of(DIGEST_SHA256, put.body);
    char *hex = ARENA_ARRAY(mem, char, (2 * SHA256_BYTES) + 1);
    hex_write(hex, digest_view(&hash));
    put.body_hash = hex;
    VEC_PUSH_IN(mem, &plan->puts, put);
}

// Null when the run is over.
static const load_put *take_put(load *l, int64_t *due_ns) {
    const load_plan *plan = l->plan;
    LOCK_SCOPE(&l->lock);
    int64_t now_ns = monotonic_ns();
    *due_ns = now_ns;
    if (plan->records_per_second) {
        double due_seconds = (double)l->begun_records / (double)plan->records_per_second;
        *due_ns = l->started_ns + (int64_t)(due_seconds * SECOND_NS);
    }
    int64_t elapsed_ms = (MAX(now_ns, *due_ns) - l->started_ns) / MILLISECOND_NS;
    if (plan->is_once ? l->begun_puts == plan->puts.len : elapsed_ms >= plan->duration_ms)
        return NULL;
    const load_put *put = &plan->puts.items[l->begun_puts++ % plan->puts.len];
    l->begun_records += put->record_count;
    return put;
}

// False if the run was stopped meanwhile.
static bool wait_until(const load *l, int64_t due_ns) {
    for (int64_t left_ns; !l->is_stopping && (left_ns = due_ns - monotonic_ns()) > 0;)
        nanosleep(&(struct timespec){.tv_nsec = MIN(left_ns, POLL_NS)}, NULL);
    return !l->is_stopping;
}

// Building a tree of every answer would cost more than sending the put.
static status count_refused(slice answer, int64_t *out, error *err) {
    *out = 0;
    if (slice_find(answer, SLICE("\"FailedRecordCount\":0")) != SLICE_NONE)
        return OK;
    SCOPED(arena_release) arena mem = {0};
    json_t *document;
    TRY(doc_parse(answer, &mem, &document, err));
    return doc_need_int(document, "FailedRecordCount", out, err);
}

static status send_put(const server_connection *to, const load_put *put, int64_t *refused_count,
                       error *err) {
    SCOPED(arena_release) arena mem = {0};
    http_request request = {
        .method = "POST",
        .url = arena_format(&mem, "%s/", to->endpoint),
        .body = put->body,
        .signing = {to->keys, to->region, "kinesis", put->body_hash},
        .max_attempts = 1,
    };
    VEC_PUSH_IN(&mem, &request.headers, (http_pair){"x-amz-target", "Kinesis_20131202.PutRecords"});
    VEC_PUSH_IN(&mem, &request.headers, (http_pair){"content-type", "application/x-amz-json-1.1"});
    SCOPED(http_response_release) http_response response = {0};
    TRY(http_send(to->http, &request, &response, err));
    if (!http_succeeded(&response) && http_is_throttling(&response)) {
        *refused_count = (int64_t)put->record_count;
        return OK;
    }
    TRY(http_check(&response, err));
    return count_refused(buffer_view(&response.body), refused_count, err);
}

static void note_answer(load *l, const load_put *put, int64_t due_ns, int64_t refused_count) {
    int64_t now_ns = monotonic_ns();
    int64_t sent_count = (int64_t)put->record_count;
    int64_t stored_count = sent_count - MIN(MAX(refused_count, 0), sent_count);
    LOCK_SCOPE(&l->lock);
    load_result *result = l->result;
    VEC_PUSH(&result->latencies_ns, now_ns - due_ns);
    result->seconds = MAX(result->seconds, (double)(now_ns - l->started_ns) / SECOND_NS);
    result->stored_records += stored_count;
    result->stored_bytes += (int64_t)put->data_bytes * stored_count / sent_count;
    result->throttled_records += sent_count - stored_count;
}

static void note_failure(load *l, status outcome, const error *err) {
    LOCK_SCOPE(&l->lock);
    if (succeeded(l->outcome)) {
        l->outcome = outcome;
        *l->err = *err;
    }
    l->is_stopping = true;
}

static void run_connection(void *argument) {
    load *l = argument;
    for (;;) {
        int64_t due_ns;
        const load_put *put = take_put(l, &due_ns);
        if (!put || !wait_until(l, due_ns))
            break;
        error err;
        int64_t refused_count;
        status sent = send_put(l->to, put, &refused_count, &err);
        if (failed(sent))
            note_failure(l, sent, &err);
        else
            note_answer(l, put, due_ns, refused_count);
    }
    l->running_count--;
}

static void watch_for_signals(load *l) {
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    while (l->running_count > 0 && !l->is_stopping) {
        if (sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = POLL_NS}) > 0)
            l->is_stopping = true;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int compare_latencies(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

status load_run(const server_connection *to, const load_plan *plan, load_result *out, error *err) {
    *out = (load_result){.started_ms = system_time_ms()};
    load l = {to, plan, monotonic_ns(), .result = out, .err = err};
    l.running_count = plan->connection_count;
    SCOPED(memory_release) thread *threads = NEW_ARRAY(thread, plan->connection_count);
    for (size_t i = 0; i < plan->connection_count; i++)
        thread_start(&threads[i], "load", run_connection, &l);
    watch_for_signals(&l);
    for (size_t i = 0; i < plan->connection_count; i++)
        thread_join(&threads[i]);
    VEC_SORT(&out->latencies_ns, compare_latencies);
    return l.outcome;
}
