#include "base/bytes.h"
#include "base/calendar.h"
#include "base/memory.h"
#include "base/random.h"
#include "cli/load.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "stream/put.h"

#include <inttypes.h>
#include <stdio.h>

#define INPUT_MAX_BYTES GIB
#define PUT_DATA_BYTES (4 * MIB) // With keys and a last record, still a size that streams accept.

enum { MAX_CONNECTIONS = 16, SAMPLE_EVENTS = 50000, STREAM_WAIT_SECONDS = 60 };

static const flag bench_flags[] = {
    {"stream", "NAME", "Put into this stream, for good; by default one is made and then deleted"},
    {"seconds", "N", "How long to run; by default 10"},
    {"once", NULL, "Send each record once, however long that takes"},
    {"rate", "N", "Records a second; by default as many as the server takes"},
    {"connections", "N", "Requests at a time, up to 16", "8"},
    {"batch", "N", "Records in each request, up to 500", "500"},
    {0},
};

static void write_sample_events(buffer *out) {
    static const char *const actions[] = {"view", "click", "scroll", "search", "purchase"};
    int64_t now_ms = system_time_ms();
    for (int i = 0; i < SAMPLE_EVENTS; i++) {
        uint64_t dice = random_u64();
        buffer_format(out,
                      "{\"event_time\":\"%s\",\"event_id\":\"%s\",\"user_id\":\"user-%" PRIu64
                      "\",\"action\":\"%s\",\"url\":\"https://shop.example/p/%" PRIu64
                      "\",\"latency_ms\":%" PRIu64 "}\n",
                      time_to_text(now_ms + i, TIME_RFC3339).text, uuid_random().text,
                      dice % 100003, actions[dice % COUNT_OF(actions)], dice % 5003, dice % 499);
    }
}

static status prepare_puts(invocation *in, const char *stream_name, load_plan *plan, error *err) {
    int64_t batch_records = 0;
    TRY(flag_int(in, "batch", 1, PUT_MAX_RECORDS, &batch_records, err));
    SCOPED(buffer_release) buffer text = {0};
    if (in->operands.len)
        TRY(fs_read_file(in->rt->fs, in->operands.items[0], INPUT_MAX_BYTES, &text, err));
    else
        write_sample_events(&text);

    SCOPED(vec_release) slice_vec records = {0};
    for (slice rest = buffer_view(&text); rest.len;) {
        records.len = 0;
        for (size_t bytes = 0;
             rest.len && records.len < (size_t)batch_records && bytes < PUT_DATA_BYTES;) {
            slice line = slice_cut(&rest, '\n');
            bytes += line.len;
            if (slice_trim(line).len)
                VEC_PUSH(&records, line);
        }
        if (records.len)
            load_add_put(plan, stream_name, &records, &in->mem);
    }
    return plan->puts.len ? OK : fail(err, ST_INVALID, "%s has no records", in->operands.items[0]);
}

static status read_plan(const invocation *in, load_plan *plan, error *err) {
    int64_t seconds = 10;
    int64_t connection_count = 0;
    TRY(flag_int(in, "seconds", 1, HOUR_MS / SECOND_MS, &seconds, err));
    TRY(flag_int(in, "connections", 1, MAX_CONNECTIONS, &connection_count, err));
    TRY(flag_int(in, "rate", 1, INT32_MAX, &plan->records_per_second, err));
    plan->duration_ms = seconds * SECOND_MS;
    plan->connection_count = (size_t)connection_count;
    plan->is_once = flag_is_set(in, "once");
    if (plan->is_once && flag_text(in, "seconds"))
        return fail(err, ST_INVALID, "give --once or --seconds, not both");
    return OK;
}

// Adds the stream's name to `input`, and takes over the reference to it.
static status call_stream(const server_connection *server, const char *operation, const char *name,
                          json_t *input, arena *mem, json_t **output, error *err) {
    doc_set(input, "StreamName", doc_string(slice_text(name)));
    server_request request = {
        .signing_name = "kinesis",
        .target = arena_format(mem, "Kinesis_20131202.%s", operation),
        .input = doc_keep(mem, input),
    };
    return server_call(server, &request, mem, output, err);
}

// A name that the server has accepted needs no escapes.
static status await_stream(const server_connection *server, const char *name, arena *mem,
                           error *err) {
    for (int waited = 0; waited < STREAM_WAIT_SECONDS; waited++) {
        json_t *answer;
        TRY(call_stream(server, "DescribeStreamSummary", name, json_object(), mem, &answer, err));
        const json_t *summary = doc_get(answer, "StreamDescriptionSummary");
        if (!text_equal(doc_text(summary, "StreamStatus"), "CREATING"))
            return OK;
        sleep_ms(SECOND_MS);
    }
    return fail(err, ST_UNAVAILABLE, "stream %s is still being created", name);
}

static double latency_ms(const load_result *result, size_t percentile) {
    size_t rank = ((result->latencies_ns.len * percentile) + 99) / 100;
    return rank ? (double)result->latencies_ns.items[rank - 1] / 1e6 : 0;
}

static const json_t *describe_result(invocation *in, const load_result *r) {
    json_t *result = report_new(in);
    doc_set_int(result, "startedMs", r->started_ms);
    doc_set(result, "seconds", json_real(r->seconds));
    doc_set_int(result, "puts", (int64_t)r->latencies_ns.len);
    doc_set_int(result, "records", r->stored_records);
    doc_set_int(result, "bytes", r->stored_bytes);
    doc_set_int(result, "throttledRecords", r->throttled_records);
    doc_set(result, "p50Ms", json_real(latency_ms(r, 50)));
    doc_set(result, "p99Ms", json_real(latency_ms(r, 99)));
    doc_set(result, "maxMs", json_real(latency_ms(r, 100)));
    return result;
}

static void print_text(const load_result *r) {
    double megabytes = (double)r->stored_bytes / 1e6;
    double per_second = r->seconds > 0 ? 1 / r->seconds : 0;
    printf("Stored     %" PRId64 " records, %.1f MB, in %.2f s\n", r->stored_records, megabytes,
           r->seconds);
    printf("Rate       %.0f records/s, %.1f MB/s\n", (double)r->stored_records * per_second,
           megabytes * per_second);
    printf("Latency    p50 %.1f ms, p99 %.1f ms, longest %.1f ms, of %zu puts\n", latency_ms(r, 50),
           latency_ms(r, 99), latency_ms(r, 100), r->latencies_ns.len);
    if (r->throttled_records)
        printf("Throttled  %" PRId64 " records\n", r->throttled_records);
}

static status measure(invocation *in, const server_connection *server, const char *stream_name,
                      load_plan *plan, error *err) {
    TRY(await_stream(server, stream_name, &in->mem, err));
    TRY(prepare_puts(in, stream_name, plan, err));
    load_result result;
    progress *bar = progress_start("Measuring", PROGRESS_WAIT, 0);
    status outcome = load_run(server, plan, &result, err);
    progress_end(&bar);
    if (succeeded(outcome) && !report_as_json(in, describe_result(in, &result)))
        print_text(&result);
    vec_release(&result.latencies_ns);
    return outcome;
}

static status measure_on_new_stream(invocation *in, const server_connection *server,
                                    load_plan *plan, error *err) {
    const char *name = arena_format(&in->mem, "calve-bench-%.8s", uuid_random().text);
    json_t *settings = json_pack("{si}", "ShardCount", 4);
    TRY(call_stream(server, "CreateStream", name, settings, &in->mem, NULL, err));
    status measured = measure(in, server, name, plan, err);
    error why;
    if (succeeded(call_stream(server, "DeleteStream", name, json_object(), &in->mem, NULL, &why)))
        return measured;
    if (succeeded(measured))
        *err = why;
    return fail(err, ST_UNAVAILABLE, "%s (stream %s is left for you to delete)", err->text, name);
}

static status run_bench(invocation *in, error *err) {
    load_plan plan = {0};
    TRY(read_plan(in, &plan, err));
    server_connection server;
    TRY(server_connect(in, &server, err));
    const char *stream_name = flag_text(in, "stream");
    return stream_name ? measure(in, &server, stream_name, &plan, err)
                       : measure_on_new_stream(in, &server, &plan, err);
}

const command bench_command = {
    .name = "bench",
    .summary = "Measure a server with signed puts of a file's lines, or of sample events",
    .operands = "[FILE]",
    .max_operands = 1,
    .flags = FLAG_TABLES(report_flags, bench_flags, connection_flags),
    .examples = "calve bench\n"
                "calve bench --rate 100000 --seconds 30\n"
                "calve bench events.jsonl --stream events --once\n",
    .run = run_bench,
};
