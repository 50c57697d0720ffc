#include "cli/progress.h"
#include "cli/report.h"
#include "cli/server_connection.h"

enum { POLL_MS = 20 };

static const flag wait_flags[] = {{"timeout", "SECONDS", "Give up after this long", "60"}, {0}};

// The address is looked up each time: a server that is starting has yet to write it down.
static status probe(const invocation *in, http_client *http, int64_t patience_ms, json_t *result,
                    error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *endpoint;
    TRY(server_find(in, &mem, &endpoint, err));
    http_request request = {
        .method = "GET",
        .url = arena_format(&mem, "%s/_calve/health", endpoint),
        .max_attempts = 1,
        .patience_ms = patience_ms,
    };
    SCOPED(http_response_release) http_response response = {0};
    TRY(http_send(http, &request, &response, err));
    doc_set_text(result, "endpoint", endpoint);
    return http_check(&response, err);
}

static status probe_until(const invocation *in, int64_t deadline_ms, json_t *result, error *err) {
    SCOPED(http_client_close) http_client *http = http_client_open(NULL);
    SCOPED(progress_end) progress *bar = progress_start("Waiting", PROGRESS_WAIT, 0);
    for (;;) {
        status answered = probe(in, http, deadline_ms - monotonic_ms() + SECOND_MS, result, err);
        if (succeeded(answered) || answered.code == ST_INVALID || monotonic_ms() >= deadline_ms)
            return answered;
        sleep_ms(POLL_MS);
    }
}

static status run_wait(invocation *in, error *err) {
    int64_t seconds = 0;
    TRY(flag_int(in, "timeout", 0, DAY_MS / SECOND_MS, &seconds, err));
    json_t *result = report_new(in);
    TRY(probe_until(in, monotonic_ms() + (seconds * SECOND_MS), result, err));
    report_as_json(in, result);
    return OK;
}

const command wait_command = {
    .name = "wait",
    .summary = "Wait until the server is up and healthy",
    .flags = FLAG_TABLES(wait_flags, report_flags, connection_flags),
    .examples = "calve serve & calve wait\n"
                "calve wait --endpoint http://calve:4566 --timeout 10\n",
    .run = run_wait,
};
