#include "base/random.h"
#include "cli/report.h"
#include "cli/row_input.h"
#include "cli/server_connection.h"
#include "format/json/framing.h"

#include <stdio.h>

// Well inside what one request takes.
enum { REQUEST_ROWS = 20000, REQUEST_BYTES = 2 << 20 };

typedef struct {
    server_connection server;
    const char *path;
    buffer body; // JSON Lines.
    size_t waiting_rows;
    int64_t stored_rows;
    int64_t malformed_rows;
} feeder;

// Each request has a key of its own, so that it can be sent again when its answer is lost.
static status send_rows(feeder *f, error *err) {
    SCOPED(arena_release) arena mem = {0};
    uuid_text key = uuid_random();
    server_request request = {
        .path = f->path,
        .body = buffer_view(&f->body),
        .idempotency_key = f->body.len ? key.text : NULL,
        .is_repeatable = true,
    };
    json_t *answer;
    TRY(server_call(&f->server, &request, &mem, &answer, err));
    f->stored_rows += doc_int(answer, "records", 0);
    f->malformed_rows += doc_int(answer, "malformed", 0);
    f->body.len = 0;
    f->waiting_rows = 0;
    return OK;
}

static status send_waiting(feeder *f, error *err) {
    return f->waiting_rows ? send_rows(f, err) : OK;
}

// A broken row goes alone, where it cannot swallow its neighbours.
static status add_row(feeder *f, slice row, bool is_sound, error *err) {
    if (!is_sound || f->body.len + row.len > REQUEST_BYTES || f->waiting_rows == REQUEST_ROWS)
        TRY(send_waiting(f, err));
    buffer_append(&f->body, row);
    buffer_append_byte(&f->body, '\n');
    f->waiting_rows++;
    return is_sound ? OK : send_waiting(f, err);
}

static status add_chunk(feeder *f, const json_chunk *chunk, error *err) {
    if (chunk->broken)
        return add_row(f, buffer_view(&chunk->text), false, err);
    framing rows = framing_of_chunk(chunk);
    while (framing_next(&rows)) {
        framed_row row = framing_take(&rows);
        TRY(add_row(f, row.raw, !row.problem && row.value.kind == JSON_VALUE_OBJECT, err));
    }
    return OK;
}

static status feed_chunks(feeder *f, row_input *input, json_chunk *chunk, error *err) {
    for (;;) {
        bool found;
        TRY(row_input_next(input, chunk, &found, err));
        if (!found)
            return send_waiting(f, err);
        TRY(add_chunk(f, chunk, err));
        if (!row_input_path(input)) // A pipe may say no more for hours.
            TRY(send_waiting(f, err));
    }
}

static status feed(feeder *f, const runtime *rt, const char *path, error *err) {
    SCOPED(row_input_close) row_input *input = NULL;
    TRY(row_input_open(rt, path, false, &input, err));
    json_chunk chunk = {0};
    status result = feed_chunks(f, input, &chunk, err);
    buffer_release(&chunk.text);
    return result;
}

static status feed_all(feeder *f, invocation *in, error *err) {
    text_vec paths;
    TRY(row_input_paths(in, &paths, err));
    TRY(send_rows(f, err)); // With no rows: a wrong name or key shows before any input is read.
    VEC_EACH (path, &paths)
        TRY(feed(f, in->rt, *path, err));
    return OK;
}

static status run_put(invocation *in, error *err) {
    const char *stream = in->operands.items[0];
    feeder f = {.path = server_path(&in->mem, "streams", stream, "/records")};
    TRY(server_connect(in, &f.server, err));
    status result = feed_all(&f, in, err);
    buffer_release(&f.body);
    if (failed(result) && f.stored_rows)
        error_prefix(err, "after storing %s", format_count(f.stored_rows, "record").text);
    TRY(result);
    json_t *counts = report_new(in);
    doc_set_int(counts, "records", f.stored_rows);
    doc_set_int(counts, "malformed", f.malformed_rows);
    report_line(in, counts, "Put %s in %s.", format_count(f.stored_rows, "record").text, stream);
    if (f.malformed_rows)
        fprintf(stderr, "calve put: %jd of them are not JSON objects; see `calve dlq`\n",
                (intmax_t)f.malformed_rows);
    return OK;
}

const command put_command = {
    .name = "put",
    .summary = "Put JSON rows from files or a pipe in a stream",
    .operands = "STREAM [FILE...]",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .flags = FLAG_TABLES(report_flags, connection_flags),
    .examples = "calve put clicks monday.jsonl tuesday.jsonl.gz\n"
                "tail -F app.log | calve put logs\n",
    .run = run_put,
};
