#include "query/engine.h"

#include "base/memory.h"
#include "query/sandbox.h"
#include "query/sql/macros.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WATCH_INTERVAL_MS = 50, PIECE_BYTES = 64 << 10, ANSWER_MAX_BYTES = 4 << 20 };

// DuckDB's own limit covers its buffers. The kernel's is for all else: stacks, strings, lists.
#define MEMORY_SLACK_BYTES GIB

struct engine {
    sandbox child;
    const query_gateway *gateway;
    engine_watch watch;
    buffer script;
    size_t sent_bytes;
    buffer complaint; // The start of what it wrote to standard error.
};

static const char settings[] = "SET autoinstall_known_extensions = false;\n"
                               "SET autoload_known_extensions = false;\n"
                               "SET allow_community_extensions = false;\n"
                               "SET allow_persistent_secrets = false;\n"
                               "SET temp_directory = '';\n"
                               "SET TimeZone = 'UTC';\n"
                               "SET integer_division = true;\n"
                               "SET default_null_order = 'nulls_last';\n"
                               "SET lambda_syntax = 'ENABLE_SINGLE_ARROW';\n"
                               "SET errors_as_json = true;\n"
                               // Otherwise s3://b/k?s3_endpoint=HOST chooses another host.
                               "SET s3_url_compatibility_mode = true;\n";

static void write_opening(engine *e, const char *directory, size_t memory_bytes) {
    SCOPED(arena_release) arena mem = {0};
    buffer *script = &e->script;
    buffer_append_text(script, ".mode trash\n");
    for (const char *const *name = TEXTS("httpfs", "avro", "iceberg"); *name; name++) {
        buffer_append_text(script, "LOAD ");
        sql_append_string(script, arena_format(&mem, "%s/%s.duckdb_extension", directory, *name));
        buffer_append_text(script, ";\n");
    }
    buffer_append_text(script, settings);
    buffer_format(script,
                  "SET memory_limit = '%zuB';\n"
                  "SET http_proxy = '127.0.0.1:%u';\n"
                  "SET allowed_directories = ['s3://', '%s/'];\n"
                  "SET allowed_paths = ['/dev/stdout'];\n"
                  "SET enable_external_access = false;\n"
                  "SET lock_configuration = true;\n",
                  memory_bytes, e->gateway->port, e->gateway->url);
    macros_append_helpers(script);
}

// If DuckDB has gone, its complaint will say why.
static void send_some(engine *e) {
    slice rest = slice_drop(buffer_view(&e->script), e->sent_bytes);
    ssize_t count = write(e->child.input, rest.ptr, rest.len);
    if (count >= 0)
        e->sent_bytes += (size_t)count;
    else if (errno != EAGAIN && errno != EINTR)
        e->sent_bytes = e->script.len;
}

status engine_open(const runtime *rt, const engine_options *options, const query_gateway *gateway,
                   engine **out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(memory_release) char *directory = realpath(options->directory, NULL);
    const char *program = arena_format(&mem, "%s/duckdb", directory ?: options->directory);
    file_info found;
    if (!directory || failed(fs_inspect(rt->fs, program, &found, err)))
        return fail(err, ST_UNAVAILABLE,
                    "queries need DuckDB, which is not in %s: on the server's machine, run "
                    "`calve-install-sql %s` (in a checkout, scripts/install-sql), or start the "
                    "server with --duckdb DIR",
                    options->directory, options->directory);
    SCOPED(engine_close) engine *e = NEW(engine);
    e->gateway = gateway;
    sandbox_options confined = {
        .arguments = TEXTS(program, "-no-init", "-batch", "-bail"),
        .directory = directory,
        .port = gateway->port,
        .memory_bytes =
            2 * options->memory_bytes + MEMORY_SLACK_BYTES + processor_count() * 16 * MIB,
    };
    TRY(sandbox_start(&confined, &e->child, err));
    write_opening(e, directory, options->memory_bytes);
    send_some(e);
    *out = e;
    e = NULL;
    return OK;
}

bool engine_is_alive(engine *e) {
    struct pollfd output = {e->child.output, POLLIN};
    return poll(&output, 1, 0) == 0;
}

void engine_close(engine **e) {
    if (!*e)
        return;
    sandbox_kill(&(*e)->child);
    buffer_release(&(*e)->script);
    buffer_release(&(*e)->complaint);
    memory_release(e);
}

buffer *engine_script(engine *e) {
    return &e->script;
}

static void append_option(buffer *script, const char *name, const char *value) {
    buffer_format(script, ", %s ", name);
    sql_append_string(script, value);
}

void engine_sign_in(engine *e, const access_keys *keys, const char *region, engine_watch watch) {
    e->watch = watch;
    buffer_format(
        &e->script,
        "CREATE SECRET (TYPE s3, ENDPOINT '127.0.0.1:%u', URL_STYLE 'path', USE_SSL false",
        e->gateway->port);
    append_option(&e->script, "REGION", region);
    append_option(&e->script, "KEY_ID", keys->access_key_id);
    append_option(&e->script, "SECRET", keys->secret_access_key);
    if (keys->session_token)
        append_option(&e->script, "SESSION_TOKEN", keys->session_token);
    buffer_append_text(&e->script, ");\n");
}

static void receive_some(int *end, buffer *into) {
    ssize_t count = read(*end, buffer_reserve(into, PIECE_BYTES), PIECE_BYTES);
    if (count > 0)
        into->len += (size_t)count;
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        sandbox_close_pipe(end);
}

// Waits a moment for DuckDB, and moves whatever can be moved.
static status exchange(engine *e, bool is_last, buffer *output, error *err) {
    TRY(e->watch.check(e->watch.context, err));
    bool has_input = e->sent_bytes < e->script.len;
    if (!has_input && is_last)
        sandbox_close_pipe(&e->child.input);
    struct pollfd pipes[] = {{has_input ? e->child.input : -1, POLLOUT},
                             {e->child.output, POLLIN},
                             {e->child.errors, POLLIN}};
    if (poll(pipes, COUNT_OF(pipes), WATCH_INTERVAL_MS) < 0 && errno != EINTR)
        return fail_errno(err, errno, "cannot wait for DuckDB");
    if (pipes[0].revents)
        send_some(e);
    if (pipes[1].revents)
        receive_some(&e->child.output, output);
    if (pipes[2].revents)
        receive_some(&e->child.errors, &e->complaint);
    e->complaint.len = slice_take(buffer_view(&e->complaint), PIECE_BYTES).len;
    return OK;
}

static bool has_ended(const engine *e) {
    return e->child.output < 0 && e->child.errors < 0;
}

// As JSON, an error comes without DuckDB's quotation of the translated statement.
static status report_complaint(engine *e, error *err) {
    SCOPED(arena_release) arena mem = {0};
    slice text = slice_trim(buffer_view(&e->complaint));
    slice object = slice_drop(text, slice_find_byte(text, '{'));
    json_t *report;
    if (failed(doc_parse(slice_cut(&object, '\n'), &mem, &report, err)))
        return fail_as(err, ST_INVALID, "Engine", "%.*s", SLICE_ARG(text));
    return fail_as(err, ST_INVALID, "Engine", "%s Error: %s",
                   doc_text_or(report, "exception_type", "Unknown"),
                   doc_text_or(report, "exception_message", ""));
}

static status collect_ending(engine *e, error *err) {
    int ending = sandbox_wait(&e->child);
    if (WIFSIGNALED(ending))
        return fail(err, ST_IO, "DuckDB was ended by signal %d", WTERMSIG(ending));
    if (WEXITSTATUS(ending) == 0)
        return OK;
    if (e->complaint.len)
        return report_complaint(e, err);
    return fail(err, ST_IO, "DuckDB could not be started: its exit code was %d",
                WEXITSTATUS(ending));
}

// COPY writes straight to the pipe, where the shell would gather and decorate the rows.
static void append_copy(engine *e, const char *query, const char *format) {
    buffer_format(&e->script, "COPY (%s) TO '/dev/stdout' (USE_TMP_FILE false, %s);\n", query,
                  format);
}

status engine_ask(engine *e, const char *query, arena *mem, json_t **out, error *err) {
    append_copy(e, query, "FORMAT json");
    SCOPED(buffer_release) buffer answer = {0};
    while (!slice_ends_with(buffer_view(&answer), SLICE("\n"))) {
        if (answer.len > ANSWER_MAX_BYTES)
            return fail(err, ST_LIMIT, "the description of the result's columns is too long");
        if (has_ended(e)) {
            TRY(collect_ending(e, err));
            return fail(err, ST_IO, "DuckDB ended without an answer");
        }
        TRY(exchange(e, false, &answer, err));
    }
    return doc_parse(buffer_view(&answer), mem, out, err);
}

static status run_to_end(engine *e, const byte_sink *to, error *err) {
    SCOPED(buffer_release) buffer piece = {0};
    while (!has_ended(e)) {
        TRY(exchange(e, true, &piece, err));
        if (piece.len)
            TRY(sink_write(to, buffer_view(&piece), err));
        piece.len = 0;
    }
    return collect_ending(e, err);
}

status engine_select(engine *e, const char *query, const byte_sink *to, error *err) {
    append_copy(e, query, "FORMAT csv, HEADER false, FORCE_QUOTE *");
    return run_to_end(e, to, err);
}

status engine_change(engine *e, const char *statement, int64_t *row_count, error *err) {
    buffer_format(&e->script, ".mode list\n.changes on\n%s;\n", statement);
    SCOPED(buffer_release) buffer answer = {0};
    byte_sink sink = sink_to_buffer(&answer);
    TRY(run_to_end(e, &sink, err));
    slice report = buffer_view(&answer); // "changes: 2   total_changes: 2"
    slice_cut(&report, ':');
    report = slice_trim(report);
    if (!slice_to_i64(slice_cut(&report, ' '), row_count))
        return fail(err, ST_UNKNOWN_OUTCOME, "DuckDB did not say how many rows it changed");
    return OK;
}
